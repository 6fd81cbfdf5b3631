// Command api serves Govern's HTTP API and its console.
package main

import "github.com/tonetify/govern/internal/program/app"

func main() { app.Main("api", (*app.App).RunAPI) }
