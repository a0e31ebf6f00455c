package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// session is one run of a command.
type session struct {
	// ctx ends at Ctrl-C or SIGTERM.
	ctx         context.Context
	client      *glovebox.Client
	api         *glovebox.API
	json, quiet bool
}

// command makes a command whose usage line also fixes how many arguments it takes, and how they are completed.
// [NAME] is optional, and NAME... may be repeated.
func command(usage, short string, run func(s *session, args []string) error) *cobra.Command {
	places := strings.Fields(usage)[1:]
	return &cobra.Command{
		Use: usage, Short: short,
		Args:              func(_ *cobra.Command, args []string) error { return checkArguments(places, args) },
		ValidArgsFunction: completeArguments(places),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := untilSignal(command.Context())
			defer stop()
			s, err := newSession(ctx, command)
			if err == nil {
				err = run(s, args)
			}
			if caught, ok := errors.AsType[signalled](context.Cause(ctx)); ok && errors.Is(err, context.Canceled) {
				return exitBy(caught.signal)
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}

func checkArguments(places, args []string) error {
	if len(args) < len(places) && !strings.HasPrefix(places[len(args)], "[") {
		return fmt.Errorf("%s is missing", strings.TrimSuffix(places[len(args)], "..."))
	}
	for i, arg := range args[:min(len(args), len(places))] {
		// An unset variable in a script must not widen a list or pass for a default.
		if arg == "" && places[i] != "[ARG...]" {
			return fmt.Errorf("%s is empty", strings.Trim(places[i], "[.]"))
		}
	}
	if len(args) > len(places) && !repeats(places) {
		return fmt.Errorf("the argument %q is one too many", args[len(places)])
	}
	return nil
}

// optional returns an argument, or "" if it was left out.
func optional(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

func repeats(places []string) bool {
	return len(places) > 0 && strings.Contains(places[len(places)-1], "...")
}

// group makes a command that only holds others. Unlike cobra's default, it fails on an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

func newSession(ctx context.Context, command *cobra.Command) (*session, error) {
	s, flags := &session{ctx: ctx}, command.Root().PersistentFlags()
	// The root defines all three, so none of these fails.
	s.json, _ = flags.GetBool("json")
	s.quiet, _ = flags.GetBool("quiet")
	address, _ := flags.GetString("url")

	var options []glovebox.Option
	if flags.Changed("url") {
		options = append(options, glovebox.WithURL(address))
	}
	if key := os.Getenv("GLOVEBOX_ADMIN_KEY"); key != "" && strings.HasPrefix(command.CommandPath(), "glovebox admin ") {
		options = append(options, glovebox.WithAPIKey(key))
	}
	client, err := glovebox.NewClient(options...)
	if err != nil {
		return nil, err
	}
	s.client, s.api = client, client.API
	return s, nil
}

// forEach makes a command that does the same to each argument, and goes on after a failure.
func forEach(usage, short string, do func(s *session, name string) error) *cobra.Command {
	return command(usage, short, func(s *session, names []string) error {
		var outcome error
		done := []string{}
		for _, name := range names {
			switch err := do(s, name); {
			case err == nil:
				done = append(done, name)
			case s.ctx.Err() != nil:
				return err
			default:
				warn("%v", err)
				outcome = exitCode(exitFailure)
			}
		}
		if err := s.print(done, done...); err != nil {
			return err
		}
		return outcome
	})
}
