package keyring

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

func FuzzParse(f *testing.F) {
	first, second := strings.Repeat("0a", keyBytes), strings.Repeat("B1", keyBytes)
	fuzzseed.Add(f, first, "\uFEFF# keys\r\n"+first+", "+second+" # the old one\n")
	f.Fuzz(func(t *testing.T, text string) {
		ring, err := Parse(text)
		if err != nil {
			require.NotRegexp(t, `[[:xdigit:]]{8}`, err.Error(), "an error must not quote a key")
			return
		}
		require.LessOrEqual(t, len(ring.keys), len(text)/(2*keyBytes))
		opened, err := ring.Open(ring.Seal([]byte(text), "place"), "place")
		require.NoError(t, err)
		require.Equal(t, text, string(opened))
	})
}
