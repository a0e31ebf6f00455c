package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/setup"
)

type initFlags struct {
	installationFlags
	objects       objectstore.Config
	templateDir   string
	templates     []string
	admin         setup.AdminKey
	tokenFile     string
	tokenUses     int
	tokenLifetime time.Duration
}

func initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init",
		Short: "Set up an installation, or bring one up to this version",
		Long: "Set up an installation, or bring one up to this version: the schema, the certificate authority, the first admin\n" +
			"key and the shipped templates. It makes each named file that is missing. It can be repeated, and several can run\n" +
			"at once.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if f.tokenUses < 1 || f.tokenUses > 100_000 || f.tokenLifetime < time.Second {
				return errors.New("--join-token-uses must be from 1 to 100000, and --join-token-lifetime at least 1s")
			}
			ctx := command.Context()
			pool, err := database.Open(ctx, f.databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			return setup.Alone(ctx, pool, func() error { return f.run(ctx, pool, command.OutOrStdout()) })
		},
	}
	f.addTo(command)
	flags := command.Flags()
	addObjectStoreFlags(command, func(objects objectstore.Config) error {
		f.objects = objects
		_, err := objects.Open()
		return err
	})
	flags.StringVar(&f.templateDir, "runtime-dir", programDir(), "folder with the shipped templates")
	flags.StringSliceVar(&f.templates, "templates", setup.ShippedTemplates(), "shipped templates to import")
	flags.StringVar(&f.admin.File, "admin-key-file", "", "file with the first admin key (default: make one and print it)")
	flags.StringVar(&f.admin.Key, "admin-key", "", "the same key, gb_ and 40 hex digits; prefer the variable")
	flags.BoolVar(&f.admin.Another, "new-admin-key", false, "add an admin key although there has been one")
	flags.StringVar(&f.tokenFile, "join-token-file", "", "file to make with a join token for the first hosts")
	flags.IntVar(&f.tokenUses, "join-token-uses", 1, "how many hosts may join with that token")
	flags.DurationVar(&f.tokenLifetime, "join-token-lifetime", time.Hour, "how long that token lasts")
	return command
}

func (f *initFlags) run(ctx context.Context, pool *pgxpool.Pool, out io.Writer) error {
	authority, err := setup.Database(ctx, pool, func() (*keyring.Keyring, error) {
		if f.keys.file != "" && f.keys.text == "" {
			return setup.EncryptionKeys(ctx, pool, f.keys.file)
		}
		return f.keys.load(ctx, pool)
	})
	if err != nil {
		return err
	}
	if err := f.importTemplates(ctx, pool); err != nil {
		return err
	}
	if err := f.admin.Ensure(ctx, pool, out); err != nil {
		return err
	}
	if f.tokenFile != "" {
		if err := setup.JoinToken(ctx, pool, authority, f.tokenFile, f.tokenUses, f.tokenLifetime); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(out, "The installation is ready. Keep a copy of its encryption key: no backup can be used without it.")
	return err
}

func (f *initFlags) importTemplates(ctx context.Context, pool *pgxpool.Pool) (err error) {
	var scratch string
	if f.objects.S3() {
		if scratch, err = os.MkdirTemp("", "glovebox-init-"); err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
	}
	store, err := imagestore.Store{}.At(f.objects, scratch)
	if err != nil {
		return err
	}
	return setup.Templates(ctx, pool, store, f.templateDir, f.templates)
}
