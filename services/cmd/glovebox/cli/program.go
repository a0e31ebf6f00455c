package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

// maxCapturedBytes bounds each stream that is gathered for --json.
const maxCapturedBytes = 16 << 20

// programFlags say how a program runs in a sandbox.
type programFlags struct {
	request              glovebox.StartProcessRequest
	interactive, noInput bool
}

func (p *programFlags) register(command *cobra.Command) {
	command.Annotations = map[string]string{passesExit: "yes"}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.VarP(word(&p.request.Cwd), "cwd", "w", "the working directory")
	flags.VarP(word(&p.request.User), "user", "u", "the account, such as root")
	flags.Var(seconds(&p.request.TimeoutSeconds), "timeout", "kill the command after this long")
	flags.BoolVarP(&p.interactive, "interactive", "i", false, "pass input on even from a terminal")
	flags.BoolVarP(&p.noInput, "no-input", "n", false, "pass no input on")
	command.MarkFlagsMutuallyExclusive("interactive", "no-input")
}

func (p *programFlags) input() io.Reader {
	if p.noInput || isTerminal(os.Stdin) && !p.interactive {
		return nil
	}
	return os.Stdin
}

// stream runs a program as if it were local: with its input, output, signals and exit code.
func (p *programFlags) stream(s *session, sandbox *glovebox.Sandbox, argv []string, signals <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer cancel()
	request, stdin := p.request, p.input()
	request.Argv, request.OpenStdin, request.WaitForReader = argv, stdin != nil, true
	var process *glovebox.Process
	interruption, err := despiteSignal(s, signals, "process", func(ctx context.Context) (err error) {
		process, err = sandbox.Start(ctx, request)
		return err
	})
	if err != nil {
		return err
	}
	if interruption != nil {
		return cmp.Or(deliver(ctx, process, "SIGKILL"), exitBy(interruption))
	}
	var stdout, stderr io.Writer = os.Stdout, os.Stderr
	var captured [2]capture
	if s.json {
		stdout, stderr = &captured[0], &captured[1]
	}

	var exit *glovebox.Exit
	ended := make(chan error, 1)
	go func() {
		var err error
		exit, err = process.Attach(ctx, stdin, stdout, stderr)
		ended <- err
	}()
	if err := relaySignals(ctx, process, signals, ended); err != nil {
		// With nobody to read it, it would wait for ever.
		_ = deliver(ctx, process, "SIGKILL")
		if errors.Is(err, syscall.EPIPE) {
			return exitBy(syscall.SIGPIPE)
		}
		return err
	}
	if s.json {
		err := display.JSON(os.Stdout, glovebox.ExecResult{
			ExitCode: exit.ExitCode, Signal: exit.Signal, TimedOut: exit.TimedOut, OOMKilled: exit.OOMKilled, DurationMS: exit.DurationMS,
			Stdout: string(captured[0].data), Stderr: string(captured[1].data), Truncated: captured[0].truncated || captured[1].truncated,
		})
		if err != nil {
			return err
		}
	}
	return exitOf(*exit)
}

func exitOf(exit glovebox.Exit) error {
	switch {
	case exit.TimedOut:
		warn("the command timed out")
		return exitCode(exitTimedOut)
	case exit.OOMKilled:
		warn("a process was killed for passing the sandbox's memory limit")
	}
	switch {
	case exit.ExitCode == 0:
		return nil
	case exit.ExitCode < 0 || exit.ExitCode > 255:
		return exitCode(255) // The system would keep only the low byte, which may be 0.
	default:
		return exitCode(exit.ExitCode)
	}
}

// capture keeps the start of a stream.
type capture struct {
	data      []byte
	truncated bool
}

func (c *capture) Write(data []byte) (int, error) {
	kept := min(len(data), maxCapturedBytes-len(c.data))
	c.data, c.truncated = append(c.data, data[:kept]...), c.truncated || kept < len(data)
	return len(data), nil
}
