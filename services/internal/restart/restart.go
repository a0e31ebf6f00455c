// Package restart tells a stop that a start will follow, for which sandboxes are left running, from one for good.
package restart

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Signal asks for such a stop. It is the RestartKillSignal of deploy/systemd/glovebox.service.
const Signal = syscall.SIGUSR1

var errAsked = errors.New("asked to stop for a restart")

// Notify returns a context that also ends on Signal.
func Notify(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, Signal)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(errAsked)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// Asked reports whether Signal is what ended ctx.
func Asked(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errAsked) }
