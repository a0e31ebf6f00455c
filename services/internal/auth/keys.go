// Package auth says who a caller is and what they may do: credentials, scopes, roles and delegation.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	keyPrefix = "gb_"
	// Older E2B clients refuse a key with any other prefix.
	e2bKeyPrefix = "e2b_"
	secretBytes  = 20
)

// Secret is the random part of an API key, a token, a session's cookie or an invitation.
type Secret [secretBytes]byte

// NewSecret returns a random secret.
func NewSecret() (secret Secret) {
	_, _ = rand.Read(secret[:]) // It never fails.
	return secret
}

// ParseSecret undoes Text.
func ParseSecret(prefix, text string) (secret Secret, ok bool) {
	digits, found := strings.CutPrefix(text, prefix)
	decoded, err := hex.DecodeString(digits)
	if !found || err != nil || len(decoded) != secretBytes {
		return Secret{}, false
	}
	return Secret(decoded), true
}

// ParseKey returns the secret in an API key.
func ParseKey(key string) (Secret, error) {
	for _, prefix := range []string{keyPrefix, e2bKeyPrefix} {
		if secret, ok := ParseSecret(prefix, key); ok {
			return secret, nil
		}
	}
	return Secret{}, problem.New(problem.Unauthenticated,
		"the API key is malformed: a key is %q and %d hex digits", keyPrefix, 2*secretBytes)
}

// KeyForE2B returns the same key in the form that every E2B client takes.
func KeyForE2B(key string) string { return e2bKeyPrefix + strings.TrimPrefix(key, keyPrefix) }

// Text returns the secret in hex, after a prefix that tells its kind.
func (s Secret) Text(prefix string) string { return prefix + hex.EncodeToString(s[:]) }

// Key returns the API key that holds the secret.
func (s Secret) Key() string { return s.Text(keyPrefix) }

// Hash returns all that is stored of the secret.
func (s Secret) Hash() []byte {
	hash := sha256.Sum256(s[:])
	return hash[:]
}

// Derive returns a new secret that only the holder of both s and seed can compute. A repeated request thus gets the
// same key again although the key is stored nowhere.
func (s Secret) Derive(seed string) Secret {
	mac := hmac.New(sha256.New, s[:])
	mac.Write([]byte(seed))
	return Secret(mac.Sum(nil))
}

// CreateKey makes an API key for whoever holds the database, with no check of a caller. It is a platform admin's if
// tenantID is empty. Nil scopes mean all.
func CreateKey(ctx context.Context, pool *pgxpool.Pool, tenantID, name string, scopes []string) (id, key string, err error) {
	if scopes == nil {
		scopes = []string{string(All)}
	}
	id, secret := ids.New(), NewSecret()
	_, err = pool.Exec(ctx, `INSERT INTO api_keys (id, tenant_id, name, hash, scopes) VALUES ($1, nullif($2, ''), $3, $4, $5)`,
		id, tenantID, name, secret.Hash(), scopes)
	if err != nil {
		return "", "", err
	}
	return id, secret.Key(), nil
}
