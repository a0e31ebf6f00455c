// Package csvline writes CSV in which a user's text stays text when a spreadsheet opens it.
package csvline

import (
	"strings"
	"unicode"
)

// Of returns a line of RFC 4180. Every cell is quoted, and an apostrophe goes before whatever could begin a formula:
// at the start of a cell, and after a semicolon, at which spreadsheets of many locales split whatever the quotes.
func Of(cells ...string) string {
	var line strings.Builder
	for i, cell := range cells {
		if i > 0 {
			line.WriteByte(',')
		}
		line.WriteByte('"')
		begins := true
		for _, r := range cell {
			if begins && r != '{' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				line.WriteByte('\'')
			}
			if r == '"' {
				line.WriteByte('"')
			}
			line.WriteRune(r)
			begins = r == ';' || r == '\n' || r == '\r'
		}
		line.WriteByte('"')
	}
	return line.String() + "\r\n"
}
