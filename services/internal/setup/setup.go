// Package setup makes what an installation needs before its services start. Every step makes only what is missing, so
// a first run, a later one and one after a crash are the same.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// Alone runs steps while no other setup of the same database runs.
func Alone(ctx context.Context, pool *pgxpool.Pool, steps func() error) error {
	// The lock ends with this connection, which leaves all of the pool's to the steps.
	connection, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer connection.Close(context.WithoutCancel(ctx))
	if _, err := connection.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended('glovebox setup', 0))`); err != nil {
		return fmt.Errorf("wait for another setup to end: %w", err)
	}
	return steps()
}

// Database brings the schema up to date and returns the certificate authority. keys is asked once the schema is there.
func Database(ctx context.Context, pool *pgxpool.Pool, keys func() (*keyring.Keyring, error)) (*rpc.Authority, error) {
	if err := database.Migrate(ctx, pool); err != nil {
		return nil, err
	}
	if err := database.CheckSchema(ctx, pool); err != nil {
		return nil, err
	}
	ring, err := keys()
	if err != nil {
		return nil, err
	}
	return membership.EnsureAuthority(ctx, pool, ring)
}

// EncryptionKeys reads the keys in a file. It makes the file first, unless the database holds secrets that need another.
func EncryptionKeys(ctx context.Context, pool *pgxpool.Pool, path string) (*keyring.Keyring, error) {
	text, err := readOrMake(path, func() (string, error) {
		sealed, err := keyring.Census(ctx, pool)
		if len(sealed) > 0 {
			err = fmt.Errorf("%s is missing, and the stored secrets cannot be read without it: restore it", path)
		}
		return keyring.NewKey(), err
	})
	if err != nil {
		return nil, err
	}
	keys, err := keyring.Parse(text)
	if err == nil {
		err = keys.Check(ctx, pool)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// readOrMake returns a secret once it is safely in its file, so that the database never knows one that a crash has lost.
func readOrMake(path string, secret func() (string, error)) (string, error) {
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(text), err
	}
	fresh, err := secret()
	if err != nil {
		return "", err
	}
	if err := durable.CreateFile(path, []byte(fresh+"\n")); err != nil {
		return "", fmt.Errorf("make %s: %w", path, err)
	}
	text, err = os.ReadFile(path)
	return string(text), err
}
