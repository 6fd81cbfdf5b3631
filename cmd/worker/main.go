// Command worker delivers proposals to their hosts, and keeps their deadlines.
package main

import "github.com/tonetify/govern/internal/program/app"

func main() { app.Main("worker", (*app.App).RunWorker) }
