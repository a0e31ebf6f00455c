package chunks

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzParseKey(f *testing.F) {
	key := Key{TenantID: "tenant", OwnerID: "owner", Epoch: 7, Index: sha256.Sum256(nil)}.String()
	fuzzseed.Add(f, key, strings.Replace(key, "v1/", "v2/", 1))
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseKey(text)
		if err != nil {
			require.True(t, problem.Is(err, problem.SnapshotIncompatible) && text != key, err)
			return
		}
		require.Equal(t, text, parsed.String())
		require.True(t, strings.HasPrefix(text, "v1/") && int64(parsed.Epoch) >= 0)
	})
}

func FuzzDecode(f *testing.F) {
	chunk := []byte(strings.Repeat("the contents of a chunk, ", 20))
	sound := encoder().EncodeAll(chunk, nil)
	fuzzseed.Add(f, sound, encoder().EncodeAll([]byte("another"), nil))
	f.Fuzz(func(t *testing.T, object []byte) {
		decoded, err := Decode(bytes.NewReader(object), sha256.Sum256(chunk), MaxBytes)
		if err == nil || bytes.Equal(object, sound) {
			require.Equal(t, chunk, decoded)
		} else {
			require.ErrorIs(t, err, ErrDamaged)
		}
	})
}

func TestAChunkPastItsLimitIsDamaged(t *testing.T) {
	large := make([]byte, MaxBytes+1)
	_, err := Decode(bytes.NewReader(encoder().EncodeAll(large, nil)), sha256.Sum256(large), MaxBytes)
	require.ErrorIs(t, err, ErrDamaged)
}
