package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/dev"
	"github.com/glovebox/glovebox/services/internal/setup"
)

func devCommand() *cobra.Command {
	var config dev.Config
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole installation on this machine",
		Long: "Run a whole installation on this machine: Postgres, Redis, gateway, scheduler and agent, with all that they\n" +
			"store in one folder. It needs root. GLOVEBOX_* variables reach the three services.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// Ctrl-C also ends a program that the output is piped to, which must not cut the stop short.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx := command.Context()
			// A closed terminal stops the stack cleanly, except under nohup.
			if !signal.Ignored(syscall.SIGHUP) {
				hangup, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
				defer stop()
				ctx = hangup
			}
			config.Out = command.OutOrStdout()
			return dev.Run(ctx, config)
		},
	}
	command.Flags().StringVar(&config.DataDir, "data-dir", ".glovebox", "folder for everything that is stored")
	command.Flags().StringVar(&config.Listen, "listen", "127.0.0.1:8080", "address of the API")
	command.Flags().StringSliceVar(&config.MoreTemplates, "templates", setup.ShippedTemplates(), "shipped templates to import; base always is")
	return command
}
