// Package auth says who a caller is and what they may do: tenants, API keys and scopes.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	keyPrefix = "gb_"
	// Older E2B clients refuse a key with any other prefix.
	e2bKeyPrefix = "e2b_"
	secretBytes  = 20

	foreignKeyViolation = "23503"
)

// Secret is the random part of an API key.
type Secret [secretBytes]byte

// ParseKey returns the secret in an API key.
func ParseKey(key string) (Secret, error) {
	digits, found := strings.CutPrefix(key, keyPrefix)
	if !found {
		digits, found = strings.CutPrefix(key, e2bKeyPrefix)
	}
	decoded, err := hex.DecodeString(digits)
	if !found || err != nil || len(decoded) != secretBytes {
		return Secret{}, problem.New(problem.Unauthenticated,
			"the API key is malformed: a key is %q and %d hex digits", keyPrefix, 2*secretBytes)
	}
	return Secret(decoded), nil
}

// Key returns the API key that holds the secret.
func (s Secret) Key() string { return keyPrefix + hex.EncodeToString(s[:]) }

// Hash returns all that is stored of the secret.
func (s Secret) Hash() [sha256.Size]byte { return sha256.Sum256(s[:]) }

// Derive returns a new secret that only the holder of both s and seed can compute. A repeated request thus gets the
// same key again although the key is stored nowhere.
func (s Secret) Derive(seed string) Secret {
	mac := hmac.New(sha256.New, s[:])
	mac.Write([]byte(seed))
	return Secret(mac.Sum(nil))
}

// NewKey describes a key to store.
type NewKey struct {
	ID string
	// TenantID is empty for a platform admin's key.
	TenantID string
	Name     string
	// Scopes is nil for all.
	Scopes []string
	Secret Secret
}

// CreateKey makes an API key, for a platform admin if tenantID is empty. Nil scopes mean all.
func CreateKey(ctx context.Context, pool *pgxpool.Pool, tenantID, name string, scopes []string) (id, key string, err error) {
	made := NewKey{ID: ids.New(), TenantID: tenantID, Name: name, Scopes: scopes}
	_, _ = rand.Read(made.Secret[:]) // It never fails.
	if err := StoreKey(ctx, pool, made); err != nil {
		return "", "", err
	}
	return made.ID, made.Secret.Key(), nil
}

// StoreKey stores a key's hash. It does nothing if the key is there already.
func StoreKey(ctx context.Context, pool *pgxpool.Pool, key NewKey) error {
	if key.Scopes == nil {
		key.Scopes = []string{string(All)}
	}
	for _, scope := range key.Scopes {
		if Scope(scope) != All && !slices.Contains(TenantScopes, Scope(scope)) {
			return problem.New(problem.InvalidRequest, "there is no scope %q; choose from %v", scope, TenantScopes)
		}
	}
	hash := key.Secret.Hash()
	_, err := pool.Exec(ctx, `INSERT INTO api_keys (id, tenant_id, name, hash, scopes)
		VALUES ($1, nullif($2, ''), $3, $4, $5) ON CONFLICT DO NOTHING`,
		key.ID, key.TenantID, key.Name, hash[:], key.Scopes)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == foreignKeyViolation {
		return problem.New(problem.NotFound, "there is no tenant %s; list the tenants to find its id", key.TenantID)
	}
	return err
}

// Lookup returns the holder of a key that has not been revoked.
func Lookup(ctx context.Context, pool *pgxpool.Pool, secret Secret) (Principal, error) {
	var id string
	var principal Principal
	hash := secret.Hash()
	err := pool.QueryRow(ctx, `SELECT id, coalesce(tenant_id, ''), scopes FROM api_keys
		WHERE hash = $1 AND revoked_at IS NULL`, hash[:]).Scan(&id, &principal.TenantID, &principal.Scopes)
	if errors.Is(err, pgx.ErrNoRows) {
		return Principal{}, problem.New(problem.Unauthenticated, "the API key is unknown or revoked; ask an admin for a new one")
	}
	if err != nil {
		return Principal{}, fmt.Errorf("look up an API key: %w", err)
	}
	principal.Actor = "key:" + id
	return principal, nil
}
