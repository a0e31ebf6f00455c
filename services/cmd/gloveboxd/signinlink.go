package main

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/setup"
)

// emailPattern is the API's.
var emailPattern = regexp.MustCompile(`^[!-?A-~]+@[!-?A-~]+$`)

func signInLinkCommand() *cobra.Command {
	var databaseURL, publicURL string
	var createAdmin bool
	var lifetime time.Duration
	command := &cobra.Command{
		Use:   "sign-in-link EMAIL",
		Short: "Print a link that signs a user in to the dashboard once",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			ctx, email := command.Context(), arguments[0]
			switch origin, err := url.Parse(strings.TrimSuffix(publicURL, "/")); {
			case err != nil || origin.Host == "" || origin.Scheme != "http" && origin.Scheme != "https" || origin.Path != "":
				return errors.New("--public-url must be only a scheme and a host, such as https://example.com")
			case len(email) > 254 || !emailPattern.MatchString(email):
				return fmt.Errorf("%q is not an email address in ASCII", email)
			case lifetime < time.Second || lifetime > 24*time.Hour:
				return errors.New("--lifetime must be from 1s to 24h")
			}
			pool, err := database.Open(ctx, databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			if err := database.CheckSchema(ctx, pool); err != nil {
				return err
			}
			if createAdmin {
				if isAdmin, err := setup.Admin(ctx, pool, email); err != nil {
					return err
				} else if !isAdmin {
					return fmt.Errorf("%s is a user already, and no admin; give another address, or have an admin make them one", email)
				}
			}
			link, err := setup.SignInLink(ctx, pool, email, lifetime)
			if errors.Is(err, setup.ErrNoUser) {
				return fmt.Errorf("%w; add --create-admin to make them a platform admin", err)
			} else if err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), link.URL(publicURL))
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&databaseURL, "database-url", "", "Postgres URL of the role that owns the database")
	flags.StringVar(&publicURL, "public-url", "http://127.0.0.1:8080", "where browsers reach a gateway")
	flags.BoolVar(&createAdmin, "create-admin", false, "make the user, as a platform admin, if there is none with that address")
	flags.DurationVar(&lifetime, "lifetime", time.Hour, "how long the link lasts")
	cobra.CheckErr(command.MarkFlagRequired("database-url"))
	return command
}
