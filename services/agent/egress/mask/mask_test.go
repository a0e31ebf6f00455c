package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

const secret = `sk-a/b+c="d<é> 0123456789`

var masker = New(FormsOf(secret), FormsOf("0123456789-overlapping"))

func TestEachFormIsHidden(t *testing.T) {
	for _, form := range []string{
		secret, secret + "-overlapping", hex.EncodeToString([]byte(secret)), strings.ToUpper(secret),
		`sk-a%2Fb%2Bc%3D%22d%3C%C3%A9%3E+0123456789`, `sk-a/b%2bc%3d%22d%3c%c3%a9%3e%200123456789`,
		`sk-a/b+c=\"d<é> 0123456789`, `sk-a\/b+c=\"d<\u00e9> 0123456789`, `sk-a/b+c=\"d\u003cé\u003e 0123456789`,
		`sk-a/b+c=&quot;d&lt;é&gt; 0123456789`,
	} {
		require.Equal(t, "("+strings.Repeat("*", len(form))+")", masker.String("("+form+")"), form)
	}
	for _, before := range []string{"", "a", "ab"} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			require.Regexp(t, `^.{0,3}\*+.{0,7}$`, masker.String(alphabet.EncodeToString([]byte(before+secret+"z"))))
		}
	}
	require.Equal(t, secret[1:9], masker.String(secret[1:9]))
}

func TestAnyChunkingGivesTheSameResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{secret, secret[:7], secret[7:], "-overlapping", "\n", "text", strings.Repeat("x", 300), hex.EncodeToString([]byte(secret))}
	for range 300 {
		var text string
		for range 12 {
			text += pieces[random.IntN(len(pieces))]
		}
		var got []byte
		s := stream{Masker: masker}
		for rest := []byte(text); len(rest) > 0; {
			n := min(len(rest), 1+random.IntN(40))
			if got, rest = append(got, s.feed(rest[:n])...), rest[n:]; random.IntN(3) == 0 {
				got = append(got, s.relent()...)
			}
		}
		require.Equal(t, masker.String(text), string(append(got, s.end()...)))
	}
}

func TestChunksDoNotBetrayAGuess(t *testing.T) {
	passed := func(guess string) int {
		return len((&stream{Masker: masker}).feed([]byte(strings.Repeat("x", 500) + guess)))
	}
	require.Equal(t, passed("sk-z"), passed("sk-a"))
}

func TestHalfASecretIsDroppedWhenTheSourceFails(t *testing.T) {
	got, err := io.ReadAll(masker.Reader(io.MultiReader(strings.NewReader("line\n"+secret[:12]), iotest.ErrReader(errors.ErrUnsupported))))
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.Equal(t, "line\n", string(got))
}

func TestAHeaderNamedAfterASecretIsDropped(t *testing.T) {
	header := http.Header{"X-0123456789-Overlapping": {"a"}, "Other": {"b"}}
	masker.header(header)
	require.Equal(t, http.Header{"Other": {"b"}}, header)
}

func TestFramesThatCannotBeReadEndTheSocket(t *testing.T) {
	for _, first := range [][]byte{{0xc1, 1, 'a'}, {0x81, 0x81, 1, 2, 3, 4, 'a'}, {0x89, 126, 1, 0}} {
		got, err := io.ReadAll(masker.Frames(bytes.NewReader(first)))
		require.ErrorIs(t, err, ErrEncoding)
		require.Empty(t, got)
	}
}
