package main

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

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
