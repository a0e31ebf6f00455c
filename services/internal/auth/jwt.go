package auth

import (
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	tokenIssuer  = "glovebox"
	tokenVersion = 1
)

// ErrTokenExpired refuses a token whose time has passed.
var ErrTokenExpired = problem.New(problem.Unauthenticated, "the token has expired; ask its maker for a new one")

var errBadToken = problem.New(problem.Unauthenticated,
	"the token is malformed, or this installation did not sign it; send it exactly as it was given")

// claims tell a token's holder what it allows. Gateways go by its row, which they find by the secret.
type claims struct {
	jwt.RegisteredClaims
	Version    int      `json:"ver"`
	Tenant     string   `json:"tenant"`
	Scopes     []Scope  `json:"scopes"`
	Sandboxes  []string `json:"sandboxes,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	Delegators []string `json:"delegators"`
	Secret     string   `json:"secret"`
}

// SignToken returns the JWT of a token's holder. The same arguments give the same JWT.
func SignToken(holder Principal, secret Secret, issued time.Time, keyID string, key ed25519.PrivateKey) (string, error) {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims{
		RegisteredClaims: jwt.RegisteredClaims{
			ID: holder.TokenIDs[len(holder.TokenIDs)-1], Issuer: tokenIssuer, Subject: holder.Actor,
			IssuedAt: jwt.NewNumericDate(issued),
			// Rounded up to a whole second. The row has the exact end.
			ExpiresAt: jwt.NewNumericDate(holder.ExpiresAt.Add(time.Second - 1)),
		},
		Version: tokenVersion, Tenant: holder.TenantID, Scopes: holder.Scopes, Sandboxes: holder.Sandboxes, Volumes: holder.Volumes,
		Delegators: holder.Delegators, Secret: secret.Text(""),
	})
	token.Header["kid"] = keyID
	return token.SignedString(key)
}

// VerifyToken returns the secret in a JWT, and the id of the key that signed it. publicKey returns nil for an unknown id.
func VerifyToken(text string, publicKey func(id string) (ed25519.PublicKey, error)) (secret Secret, keyID string, err error) {
	var found claims
	var lookupErr error
	_, err = jwt.ParseWithClaims(text, &found, func(token *jwt.Token) (any, error) {
		var key ed25519.PublicKey
		if keyID, _ = token.Header["kid"].(string); ids.Valid(keyID) {
			key, lookupErr = publicKey(keyID)
		}
		return key, lookupErr
	}, jwt.WithValidMethods([]string{jwt.SigningMethodEdDSA.Alg()}), jwt.WithIssuer(tokenIssuer),
		jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
	secret, wellFormed := ParseSecret("", found.Secret)
	switch {
	case lookupErr != nil:
		return Secret{}, "", lookupErr
	case errors.Is(err, jwt.ErrTokenExpired):
		return Secret{}, "", ErrTokenExpired
	case err == nil && found.Version > tokenVersion:
		return Secret{}, "", problem.New(problem.Unavailable, "the token is from a newer Glovebox than this gateway; try again, or ask the operator to upgrade it")
	case err != nil || !wellFormed || found.Version != tokenVersion:
		return Secret{}, "", errBadToken
	}
	return secret, keyID, nil
}
