// Package textfile reads text as people save it.
package textfile

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Decode returns a file as UTF-8 with line feeds, however an editor saved it. Other bytes stay as they are.
func Decode(saved []byte) string {
	// Without a byte-order mark, UTF-16 shows by the zero beside its first character.
	switch start := saved[:min(len(saved), 2)]; {
	case bytes.Equal(start, []byte{0xFF, 0xFE}), bytes.IndexByte(start, 0) == 1:
		saved, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(saved) // It replaces what is bad.
	case bytes.Equal(start, []byte{0xFE, 0xFF}), bytes.IndexByte(start, 0) == 0:
		saved, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(saved)
	}
	text := strings.TrimLeft(string(saved), "\uFEFF")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n").Replace(text)
}
