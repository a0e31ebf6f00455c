// Command gloveboxd is every Glovebox service, and the tools that set them up.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			return readEnvironment(command.Flags())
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

// readEnvironment fills in the flags that the command line left out.
func readEnvironment(flags *pflag.FlagSet) error {
	var problems error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "GLOVEBOX_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return problems
}
