package membership

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

func FuzzParseToken(f *testing.F) {
	token := Token{Secret: [20]byte{1, 0xab}, Pin: [32]byte{2, 0xcd}}.Text()
	fuzzseed.Add(f, token, "\uFEFF"+token+"\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		bare := strings.TrimSpace(textfile.Decode([]byte(text)))
		if parsed, err := ParseToken(text); err == nil || bare == token {
			require.Equal(t, strings.ToLower(bare), parsed.Text())
		}
	})
}
