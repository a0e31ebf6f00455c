// Package runes keeps text valid UTF-8.
package runes

import (
	"strings"
	"unicode/utf8"
)

// Storable replaces what Postgres refuses in text: invalid bytes, and NUL.
func Storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// SplitUnfinished splits off the bytes at the end that begin a character without finishing it.
func SplitUnfinished(data []byte) (whole, unfinished []byte) {
	for start := len(data) - 1; start >= 0 && start > len(data)-utf8.UTFMax; start-- {
		if utf8.RuneStart(data[start]) {
			if !utf8.FullRune(data[start:]) {
				return data[:start], data[start:]
			}
			break
		}
	}
	return data, nil
}
