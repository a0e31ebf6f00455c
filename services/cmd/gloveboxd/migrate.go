package main

import (
	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/database"
)

func migrateCommand() *cobra.Command {
	var databaseURL string
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to date",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			pool, err := database.Open(command.Context(), databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			if err := database.Migrate(command.Context(), pool); err != nil {
				return err
			}
			command.Println("The database is up to date.")
			return nil
		},
	}
	command.Flags().StringVar(&databaseURL, "database-url", "", "Postgres URL of a role that owns the database")
	cobra.CheckErr(command.MarkFlagRequired("database-url"))
	return command
}
