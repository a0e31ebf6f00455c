package auth

import (
	"crypto/ed25519"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const fuzzKeyID = "signer"

var fuzzKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func verify(text string) (Secret, error) {
	secret, _, err := VerifyToken(text, func(id string) (key ed25519.PublicKey, _ error) {
		if id == fuzzKeyID {
			key = fuzzKey.Public().(ed25519.PublicKey)
		}
		return key, nil
	})
	return secret, err
}

func FuzzCredential(f *testing.F) {
	secret := Secret{1, 2, 0xab}
	token, err := SignToken(Principal{TokenIDs: []string{"id"}, ExpiresAt: time.Unix(1<<36, 0)}, secret, time.Unix(1, 0), fuzzKeyID, fuzzKey)
	require.NoError(f, err)
	signed := token[:strings.LastIndex(token, ".")+1]
	fuzzseed.Add(f, token, signed, secret.Key(), KeyForE2B(secret.Key()))
	f.Fuzz(func(t *testing.T, text string) {
		inKey, keyErr := ParseKey(text)
		inToken, tokenErr := verify(text)
		switch {
		case keyErr == nil:
			require.Contains(t, []string{inKey.Key(), KeyForE2B(inKey.Key())}, strings.ToLower(text))
		case tokenErr == nil:
			require.True(t, inToken == secret && strings.HasPrefix(text, signed) && text != signed)
		default:
			require.True(t, problem.Is(keyErr, problem.Unauthenticated) && problem.Is(tokenErr, problem.Unauthenticated) && text != token, tokenErr)
			return
		}
		require.True(t, LooksLikeCredential(text), "it would be passed on to a sandbox")
	})
}

func TestATokenOfANewerVersionIsNotCalledMalformed(t *testing.T) {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"iss": tokenIssuer, "exp": 1 << 36, "ver": tokenVersion + 1})
	token.Header["kid"] = fuzzKeyID
	text, err := token.SignedString(fuzzKey)
	require.NoError(t, err)
	_, err = verify(text)
	require.ErrorContains(t, err, "from a newer Glovebox")
}
