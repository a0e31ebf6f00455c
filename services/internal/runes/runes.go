// Package runes cuts UTF-8 text without splitting a character.
package runes

import "unicode/utf8"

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
