// Package version names the build that is running.
package version

// Version is what each program prints for --version. The Makefile sets it from
// git with -ldflags; a plain go build leaves "dev".
var Version = "dev"
