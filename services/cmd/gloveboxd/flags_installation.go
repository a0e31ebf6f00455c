package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// installationFlags are the two secrets from which a gateway, a scheduler or a tool gets all others.
type installationFlags struct {
	databaseURL string
	keys        keyFlags
}

func (f *installationFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.databaseURL, "database-url", "", "Postgres URL of a role that owns the database and has CREATEROLE")
	f.keys.addTo(command.Flags())
	cobra.CheckErr(command.MarkFlagRequired("database-url"))
}

type installation struct {
	pool      *pgxpool.Pool
	keys      *keyring.Keyring
	authority *rpc.Authority
}

// open returns an installation that init has set up. The caller closes its pool.
func (f *installationFlags) open(ctx context.Context) (opened installation, err error) {
	if opened.pool, err = database.Open(ctx, f.databaseURL); err != nil {
		return installation{}, err
	}
	if err = database.CheckSchema(ctx, opened.pool); err == nil {
		opened.keys, err = f.keys.load(ctx, opened.pool)
	}
	if err == nil {
		opened.authority, err = membership.LoadAuthority(ctx, opened.pool, opened.keys)
	}
	if err != nil {
		opened.pool.Close()
		return installation{}, err
	}
	return opened, nil
}

const maxKeyFileBytes = 1 << 20

// keyFlags say where the operator's encryption keys are.
type keyFlags struct{ text, file string }

func (k *keyFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&k.file, "encryption-keys-file", "", "file with the keys for secrets at rest, of which the first encrypts")
	flags.StringVar(&k.text, "encryption-keys", "", "the same keys, apart by commas; prefer the variable")
}

// load returns the keys, if they open all that the database holds.
func (k *keyFlags) load(ctx context.Context, pool *pgxpool.Pool) (*keyring.Keyring, error) {
	text := k.text
	if (k.file == "") == (text == "") {
		return nil, errors.New("give either --encryption-keys-file or GLOVEBOX_ENCRYPTION_KEYS; `gloveboxd encryption new-key` makes a key")
	}
	if k.file != "" {
		file, err := os.Open(k.file)
		if err != nil {
			return nil, fmt.Errorf("read the encryption keys: %w", err)
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes))
		if err != nil {
			return nil, fmt.Errorf("read the encryption keys: %w", err)
		}
		text = string(content)
	}
	keys, err := keyring.Parse(text)
	if err != nil {
		return nil, err
	}
	return keys, keys.Check(ctx, pool)
}
