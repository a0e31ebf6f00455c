// Package migrations holds the database schema. A released file is never edited: a change is a new file.
package migrations

import "embed"

// Files are goose migrations.
//
//go:embed *.sql
var Files embed.FS
