package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

const (
	// maxInterrupts is the Ctrl-C at which a program that ignores them is killed.
	maxInterrupts = 3
	// signalPatience bounds the delivery of a signal, and the wait for the output of a program that one has ended.
	signalPatience = 5 * time.Second
)

// signalled is the cause of a context that a signal ended.
type signalled struct{ signal os.Signal }

func (s signalled) Error() string { return "ended by the signal " + s.signal.String() }

func (signalled) Unwrap() error { return context.Canceled }

// untilSignal is signal.NotifyContext, with a cause that says which signal came.
func untilSignal(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals) // A second Ctrl-C ends even a command that is stuck in a read or a write.
		select {
		case caught := <-signals:
			cancel(signalled{caught})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// catchSignals takes over, for good, the signals that would end this program before it has cleaned up.
func catchSignals() <-chan os.Signal {
	signal.Ignore(syscall.SIGPIPE) // A write to a closed pipe then fails, instead of ending the program.
	signals := make(chan os.Signal, maxInterrupts)
	for caught := range signalNames {
		if !signal.Ignored(caught) {
			signal.Notify(signals, caught)
		}
	}
	return signals
}

func exitBy(caught os.Signal) error {
	number, _ := caught.(syscall.Signal)
	return exitCode(128 + number)
}

// despiteSignal sees begin through a first signal, which it returns, since only the answer says what there is to end.
func despiteSignal(s *session, signals <-chan os.Signal, what string, begin func(context.Context) error) (interruption os.Signal, _ error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer cancel()
	begun := make(chan error, 1)
	go func() { begun <- begin(ctx) }()
	for {
		select {
		case err := <-begun:
			return interruption, err
		case caught := <-signals:
			if interruption != nil {
				cancel()
			} else {
				warn("waiting for the %s, to end it; interrupt again to leave it", what)
			}
			interruption = caught
		}
	}
}

// relaySignals returns what ended gives, unless a signal ends the wait first.
func relaySignals(ctx context.Context, process *glovebox.Process, signals <-chan os.Signal, ended <-chan error) error {
	interrupts, stuck := 0, make(chan os.Signal, 1)
	for watching := false; ; {
		select {
		case err := <-ended:
			return err
		case caught := <-stuck:
			return exitBy(caught)
		case caught := <-signals:
			if caught == os.Interrupt {
				interrupts++
			}
			if interrupts == maxInterrupts {
				return exitBy(caught)
			}
			if err := deliver(ctx, process, signalNames[caught]); err != nil && !errors.Is(err, glovebox.ErrWrongState) {
				warn("could not pass %s on: %v", signalNames[caught], err)
				return exitBy(caught)
			}
			if !watching {
				watching = true
				// Whoever reads our output may have stopped, and must not keep a signal from ending us.
				go func() {
					if exit, err := process.Wait(ctx); err == nil && exit.Signal != "" {
						time.AfterFunc(signalPatience, func() { stuck <- caught })
					}
				}()
			}
		}
	}
}

func deliver(ctx context.Context, process *glovebox.Process, name glovebox.Signal) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signalPatience)
	defer cancel()
	return process.Signal(ctx, name)
}
