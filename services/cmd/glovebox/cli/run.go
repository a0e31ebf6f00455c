package cli

import (
	"context"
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
	var sandbox *glovebox.Sandbox
	interruption, err := despiteSignal(s, signals, "sandbox", func(ctx context.Context) (err error) {
		sandbox, err = settings.create(ctx, s.client)
		return err
	})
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
