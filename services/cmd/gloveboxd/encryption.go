package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/keyring"
)

func encryptionCommand() *cobra.Command {
	return groupCommand("encryption", "Make and rotate the keys for secrets at rest", &cobra.Command{
		Use:   "new-key",
		Short: "Print a new key",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), keyring.NewKey()) },
	}, rotateCommand())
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
