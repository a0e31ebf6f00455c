package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

const throwawayLifetimeUsage = "how long the sandbox is kept if this program is killed (15m unless the operator says otherwise)"

func runCommand() *cobra.Command {
	var settings sandboxFlags
	var program programFlags
	run := command("run COMMAND [ARG...]", "Run one command in a throwaway sandbox", func(s *session, argv []string) error {
		return withThrowaway(s, &settings, func(sandbox *glovebox.Sandbox, signals <-chan os.Signal) error {
			return program.stream(s, sandbox, argv, signals)
		})
	})
	run.Example = "  glovebox run python3 -c 'print(6 * 7)'\n  glovebox run --allow api.example.com python3 - < script.py"
	settings.register(run, throwawayLifetimeUsage)
	program.register(run)
	return run
}

// withThrowaway makes a sandbox for work, keeps it alive meanwhile, and deletes it whatever happens.
func withThrowaway(s *session, settings *sandboxFlags, work func(*glovebox.Sandbox, <-chan os.Signal) error) (outcome error) {
	signals := catchSignals()
	sandbox, interruption, err := createDespite(s, settings, signals)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(s.ctx))
	go renew(ctx, sandbox)
	defer func() {
		stop()
		if err := sandbox.Delete(ctx); err != nil {
			warn("sandbox %s is left until its lifetime ends: %v", sandbox.ID, err)
			if outcome == nil {
				outcome = exitCode(exitOwnFailure)
			}
		}
	}()
	if interruption != nil {
		return exitBy(interruption)
	}
	return work(sandbox, signals)
}

// createDespite sees a create through a first signal, since only its answer says what there is to delete.
func createDespite(s *session, settings *sandboxFlags, signals <-chan os.Signal) (sandbox *glovebox.Sandbox, interruption os.Signal, err error) {
	lasting, created := *s, make(chan struct{})
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer cancel()
	lasting.ctx = ctx
	go func() {
		defer close(created)
		sandbox, err = settings.create(&lasting)
	}()
	for {
		select {
		case <-created:
			if errors.Is(err, context.Canceled) {
				warn("the sandbox may be left until its lifetime ends")
			}
			return sandbox, interruption, err
		case signal := <-signals:
			if interruption != nil {
				cancel()
			} else {
				fmt.Fprintln(os.Stderr, "glovebox: waiting for the sandbox, to delete it; interrupt again to leave it")
			}
			interruption = signal
		}
	}
}

func renew(ctx context.Context, sandbox *glovebox.Sandbox) {
	lifetime := sandbox.Info().TimeoutSeconds
	for ticks := time.Tick(time.Duration(lifetime) * time.Second / 4); ; {
		select {
		case <-ticks:
			// A later try may work. If none does, the work itself reports the sandbox's end.
			_ = sandbox.Update(ctx, glovebox.UpdateSandboxRequest{TimeoutSeconds: lifetime})
		case <-ctx.Done():
			return
		}
	}
}
