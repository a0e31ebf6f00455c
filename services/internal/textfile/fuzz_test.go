package textfile

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

func FuzzDecode(f *testing.F) {
	fuzzseed.Add(f, "FROM base\r\nRUN é😀\r\n", "a\rb\r", "\uFEFFKEY=value\n")
	f.Fuzz(func(t *testing.T, text string) {
		plain := Decode([]byte(text))
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return
		}
		ends := strings.NewReplacer("\r", "", "\n", "")
		require.Equal(t, ends.Replace(strings.TrimLeft(text, "\uFEFF")), ends.Replace(plain))
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			saved, err := binary.Append(nil, order, utf16.Encode([]rune("\uFEFF"+text)))
			require.NoError(t, err)
			require.Equal(t, plain, Decode(saved))
		}
	})
}
