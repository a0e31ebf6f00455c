// Package membership says which machines belong to an installation.
//
// The certificate authority is in Postgres, under the operator's encryption key. Gateways and schedulers hold that key,
// and so sign their own certificates. A host makes a key and two passwords, and trades a join token for a certificate,
// a Postgres role and a Redis user. Its id is derived from its key, so no token can make one host into another.
package membership

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

const authorityPlace = "authority"

// EnsureAuthority makes the installation's authority if it has none, and lets its hosts read their assignments.
func EnsureAuthority(ctx context.Context, pool *pgxpool.Pool, keys *keyring.Keyring) (*rpc.Authority, error) {
	fresh, err := rpc.NewAuthority()
	if err != nil {
		return nil, err
	}
	key, err := fresh.MarshalKey()
	if err != nil {
		return nil, err
	}
	_, err = pool.Exec(ctx, `INSERT INTO authority (certificate, private_key) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		fresh.Certificate(), keys.Seal(key, authorityPlace))
	if err != nil {
		return nil, fmt.Errorf("store the certificate authority: %w", err)
	}
	authority, err := LoadAuthority(ctx, pool, keys)
	if err != nil {
		return nil, err
	}
	return authority, changeRoles(ctx, pool, func(tx pgx.Tx) error { return ensureGroup(ctx, tx, groupOf(authority)) })
}

// LoadAuthority returns the installation's authority.
func LoadAuthority(ctx context.Context, pool *pgxpool.Pool, keys *keyring.Keyring) (*rpc.Authority, error) {
	var certificate, sealed []byte
	err := pool.QueryRow(ctx, `SELECT certificate, private_key FROM authority`).Scan(&certificate, &sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errors.New("this installation has no certificate authority yet; run `gloveboxd init`")
	} else if err != nil {
		return nil, err
	}
	key, err := keys.Open(sealed, authorityPlace)
	if err != nil {
		return nil, fmt.Errorf("open the certificate authority: %w", err)
	}
	return rpc.ParseAuthority(certificate, key)
}
