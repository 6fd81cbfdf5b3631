// Package migrations holds Govern's schema. River's own migrations run first.
package migrations

import "embed"

// Files are the goose migrations. One that has been released is never edited.
//
//go:embed *.sql
var Files embed.FS
