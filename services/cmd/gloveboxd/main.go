// Command gloveboxd is every Glovebox service, and the tools that set them up.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gloveboxd:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gloveboxd",
		Short: "Isolated Linux machines for AI agents, through a REST API",
		Long: "Isolated Linux machines for AI agents, through a REST API.\n\n" +
			"Every flag can also be set in the environment, which keeps secrets off the command line:\n" +
			"--database-url is GLOVEBOX_DATABASE_URL.",
		Version:           version.String(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			return errors.Join(readEnvironment(command.Flags()), checkNumbers(command.Flags()))
		},
	}
	root.AddCommand(
		observed(agentCommand()),
		auditCommand(),
		checkCommand(),
		devCommand(),
		doctorCommand(),
		encryptionCommand(),
		observed(gatewayCommand()),
		initCommand(),
		migrateCommand(),
		observed(schedulerCommand()),
		signInLinkCommand(),
	)
	return root
}

// groupCommand only holds others. By itself, cobra would answer a mistyped one with help and success.
func groupCommand(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	group.AddCommand(commands...)
	return group
}
