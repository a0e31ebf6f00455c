package dev

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/keyring"
)

const encryptionKeysFile = "encryption-keys"

// ensureEncryptionKey makes the key for secrets at rest, unless the database holds some that need another.
func ensureEncryptionKey(ctx context.Context, pool *pgxpool.Pool, f *folder) error {
	path := f.path(encryptionKeysFile)
	text, err := os.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		text = []byte(keyring.NewKey() + "\n")
	} else if err != nil {
		return err
	}
	keys, err := keyring.Parse(string(text))
	if err == nil {
		err = keys.Check(ctx, pool)
	}
	switch {
	case missing && errors.Is(err, keyring.ErrMissingKey):
		return fmt.Errorf("%s is missing, and the stored secrets cannot be read without it: restore it, or choose another --data-dir", path)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case missing:
		return durable.WriteFile(path, text)
	}
	return nil
}
