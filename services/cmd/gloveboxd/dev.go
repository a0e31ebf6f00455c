package main

import (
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
			ctx, stop := outlastTerminal(command.Context())
			defer stop()
			config.Out = command.OutOrStdout()
			return dev.Run(ctx, config)
		},
	}
	command.Flags().StringVar(&config.DataDir, "data-dir", ".glovebox", "folder for everything that is stored")
	command.Flags().StringVar(&config.Listen, "listen", "127.0.0.1:8080", "address of the API")
	command.Flags().StringSliceVar(&config.MoreTemplates, "templates", setup.ShippedTemplates(), "shipped templates to import; base always is")
	command.Flags().BoolVar(&config.AllowEmulation, "allow-emulation", true, "offer qemu without KVM, which is not a security boundary")
	return command
}
