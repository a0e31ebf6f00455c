package compatibility

import (
	"crypto/ed25519"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/auth"
)

// The API makes no token that lasts long enough to be kept, so this one is signed directly, with a key of zeros.
const tokenFile = "fake-token.txt"

var (
	fakeKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	fakeSecret = auth.Secret{1}
)

func signFakeToken(t *testing.T) string {
	holder := auth.Principal{
		TenantID: "fake", Actor: "token:fake", TokenIDs: []string{"fake"}, Delegators: []string{"key:fake"}, Scopes: []auth.Scope{auth.All},
		ExpiresAt: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	token, err := auth.SignToken(holder, fakeSecret, time.Unix(0, 0), "fake", fakeKey)
	require.NoError(t, err)
	return token
}

func TestAReleasesTokenVerifies(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		secret, keyID, err := auth.VerifyToken(strings.TrimSpace(read(t, path.Join(release, tokenFile))), func(string) (ed25519.PublicKey, error) {
			return fakeKey.Public().(ed25519.PublicKey), nil
		})
		require.NoError(t, err)
		assert.Equal(t, []any{fakeSecret, "fake"}, []any{secret, keyID})
	})
}
