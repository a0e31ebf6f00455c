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
)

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

func encryptionCommand() *cobra.Command {
	command := &cobra.Command{Use: "encryption", Short: "Make and rotate the keys for secrets at rest", Args: cobra.NoArgs}
	command.AddCommand(&cobra.Command{
		Use:   "new-key",
		Short: "Print a new key",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), keyring.NewKey()) },
	}, rotateCommand())
	return command
}

func rotateCommand() *cobra.Command {
	var databaseURL string
	var source keyFlags
	command := &cobra.Command{
		Use:   "rotate",
		Short: "Bring every secret under the first key, and say which keys can go",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := command.Context(), command.OutOrStdout()
			pool, err := database.Open(ctx, databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			keys, err := source.load(ctx, pool)
			if err != nil {
				return err
			}
			moved, err := keys.Rotate(ctx, pool)
			if err != nil {
				return err
			}
			counts, err := keyring.Census(ctx, pool)
			if err != nil {
				return err
			}
			ids := keys.IDs()
			fmt.Fprintf(out, "Key 1 (%s) holds %d values, of which %d were moved now.\n", ids[0], counts[ids[0]], moved)
			for i, id := range ids {
				switch {
				case id == ids[0]:
				case counts[id] > 0:
					return fmt.Errorf("a service still encrypts with key %d (%s); restart it with key 1 first, and rotate again", i+1, id)
				default:
					fmt.Fprintf(out, "Key %d (%s) holds none. It can go once every gateway and scheduler has key 1 first; older backups still need it.\n", i+1, id)
				}
			}
			return nil
		},
	}
	command.Flags().StringVar(&databaseURL, "database-url", "", "Postgres URL")
	source.addTo(command.Flags())
	cobra.CheckErr(command.MarkFlagRequired("database-url"))
	return command
}
