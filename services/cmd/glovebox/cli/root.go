// Package cli has the commands of the command line. They reach Glovebox through the Go SDK alone.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
	"github.com/glovebox/glovebox/services/internal/version"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitTimedOut    = 124
	exitOwnFailure  = 125
	exitInterrupted = 130

	// passesExit annotates a command whose exit code is that of a program, so that its own failures need another.
	passesExit = "passes-exit"
)

// exitCode ends the program with nothing more to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// failure is an error of a command that began. Any other is one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Main runs the command line, and returns the exit code.
func Main() int {
	command, err := rootCommand().ExecuteC()
	if code, decided := errors.AsType[exitCode](err); decided || err == nil {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	code := exitFailure
	if _, began := errors.AsType[failure](err); began {
		warn("%v", err)
	} else {
		code = exitUsage
		fmt.Fprintf(os.Stderr, "glovebox: %s\nSee '%s --help'.\n", display.Text(err.Error()), command.CommandPath())
	}
	if command.Annotations[passesExit] != "" {
		return exitOwnFailure
	}
	return code
}

func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "glovebox:", display.Line(fmt.Sprintf(format, args...)))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "glovebox",
		Short: "Isolated Linux machines for AI agents",
		Long: "Isolated Linux machines for AI agents.\n\n" +
			"Set GLOVEBOX_URL and GLOVEBOX_API_KEY. The commands below admin use GLOVEBOX_ADMIN_KEY.",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	flags := root.PersistentFlags()
	flags.String("url", "", "the installation's address, in place of GLOVEBOX_URL")
	flags.Bool("json", false, "print JSON, for scripts")
	flags.BoolP("quiet", "q", false, "print only ids, and no progress")

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Work in a sandbox", runCommand(), execCommand(), shellCommand(), codeCommand(), copyCommand(), forwardCommand(), mcpCommand())
	section("Sandboxes", createCommand(), listCommand(), inspectCommand(), updateCommand(), forkCommand(), snapshotCommand(),
		rollbackCommand(), pauseCommand(), resumeCommand(), removeCommand())
	section("Manage", snapshotsCommand(), volumesCommand(), contextsCommand(), templatesCommand(), secretsCommand(), policiesCommand(),
		approvalsCommand(), tokensCommand(), auditCommand(tenantLog), quotaCommand(), adminCommand())
	return root
}
