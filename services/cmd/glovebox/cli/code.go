package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const maxCodeBytes = 4 << 20

var contexts = table[glovebox.CodeContext]{"ID LANGUAGE BUSY CREATED CWD", func(c glovebox.CodeContext) []any {
	return []any{c.ID, c.Language, c.Busy, c.CreatedAt, c.Cwd}
}}

// cell is one run of the command code.
type cell struct {
	request glovebox.CodeRequest
	// pictures is the folder that gets them, if any.
	pictures string
	saved    int
}

func codeCommand() *cobra.Command {
	var c cell
	var settings sandboxFlags
	var sandboxID string
	code := command("code [CODE]", "Run code, or standard input, in the interpreter", func(s *session, args []string) (err error) {
		if c.request.Code = optional(args, 0); len(args) == 0 {
			saved, err := readAll(s, os.Stdin, maxCodeBytes)
			if err != nil {
				return err
			}
			c.request.Code = textfile.Decode(saved)
		}
		if sandboxID != "" {
			if c.request.Env, err = settings.env.read(); err != nil {
				return err
			}
			return settings.env.blame(c.run(s, s.client.Sandbox(sandboxID), catchSignals()))
		}
		if settings.request.Template == "" && settings.request.Snapshot == "" {
			settings.request.Template = "code"
		}
		return withThrowaway(s, &settings, func(sandbox *glovebox.Sandbox, signals <-chan os.Signal) error { return c.run(s, sandbox, signals) })
	})
	code.Annotations = map[string]string{passesExit: "yes"}
	code.Example = "  glovebox code '6 * 7'\n  glovebox code --sandbox $id --output charts < analysis.py"
	flags := code.Flags()
	settings.register(code, throwawayLifetimeUsage)
	var ofNewSandbox []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if !strings.HasPrefix(flag.Name, "env") {
			ofNewSandbox = append(ofNewSandbox, flag.Name)
		}
	})
	flags.VarP(word(&sandboxID), "sandbox", "s", "a sandbox of the template code, which keeps the variables; without it, a throwaway one")
	for _, name := range ofNewSandbox {
		code.MarkFlagsMutuallyExclusive("sandbox", name)
	}
	flags.Var(word(&c.request.Language), "language", "python (the default), javascript, typescript or bash")
	flags.Var(word(&c.request.Context), "context", "a context other than the language's default one")
	flags.Var(seconds(&c.request.TimeoutSeconds), "timeout", "interrupt the code after this long (60s unless the operator says otherwise)")
	flags.VarP(word(&c.pictures), "output", "o", "a `folder` for pictures, as result-1.png and so on")
	completeFlags(code, "sandbox")
	return code
}

// run shows the cell's events. A first signal interrupts the cell, and a second leaves it.
func (c *cell) run(s *session, sandbox *glovebox.Sandbox, signals <-chan os.Signal) error {
	ctx, leave := context.WithCancel(context.WithoutCancel(s.ctx))
	defer leave()
	queued, ended := make(chan glovebox.CodeEvent, 1), make(chan error, 1)
	go func() { ended <- c.follow(ctx, s, sandbox, queued) }()
	for interruption := os.Signal(nil); ; {
		select {
		case err := <-ended:
			if interruption != nil && errors.Is(err, exitCode(exitInterrupted)) {
				return exitBy(interruption)
			}
			return err
		case caught := <-signals:
			if interruption != nil {
				return exitBy(caught)
			}
			interruption = caught
			go func() {
				event := <-queued
				if err := s.api.InterruptCodeContext(ctx, sandbox.ID, event.Context, glovebox.InterruptCodeRequest{Cell: event.Cell}); err != nil && ctx.Err() == nil {
					warn("could not interrupt the code: %v", err)
				}
			}()
		}
	}
}

func (c *cell) follow(ctx context.Context, s *session, sandbox *glovebox.Sandbox, queued chan<- glovebox.CodeEvent) error {
	for event, err := range sandbox.StreamCode(ctx, c.request) {
		if err != nil {
			return err
		}
		switch {
		case s.json:
			err = display.JSONLine(os.Stdout, event)
		case event.Type == glovebox.CodeEventTypeStdout:
			_, err = fmt.Print(event.Data)
		case event.Type == glovebox.CodeEventTypeStderr:
			_, err = fmt.Fprint(os.Stderr, event.Data)
		case event.Result.Text != "":
			_, err = fmt.Println(display.Text(event.Result.Text))
		}
		if err := errors.Join(err, c.savePicture(s, event.Result)); err != nil {
			return err
		}
		switch event.Type {
		case glovebox.CodeEventTypeQueued:
			select {
			case queued <- event:
			default:
			}
		case glovebox.CodeEventTypeEnd:
			return exitOfCell(event.Outcome)
		}
	}
	return errors.New("the code's output ended early")
}

func (c *cell) savePicture(s *session, result glovebox.CodeResult) error {
	for _, form := range []struct {
		extension string
		data      []byte
	}{{"png", result.PNG}, {"jpg", result.JPEG}, {"svg", []byte(result.SVG)}, {"pdf", result.PDF}} {
		switch {
		case len(form.data) == 0:
			continue
		case c.pictures != "":
			c.saved++
			name := filepath.Join(c.pictures, fmt.Sprintf("result-%d.%s", c.saved, form.extension))
			if err := saveFile(name, bytes.NewReader(form.data), 0o666); err != nil {
				return err
			}
			warn("saved %s", name)
		case !s.json:
			warn("the code showed a picture; --output saves it")
		}
		break
	}
	return nil
}

func exitOfCell(outcome glovebox.CodeOutcome) error {
	if outcome.Restarted {
		warn("the kernel had died, so the code ran without the earlier variables")
	}
	if outcome.Truncated {
		warn("output past the limits was dropped")
	}
	exit := glovebox.Exit{TimedOut: outcome.TimedOut, OOMKilled: outcome.OOMKilled}
	if fault := outcome.Error; fault != nil {
		exit.ExitCode = exitFailure
		fmt.Fprintln(os.Stderr, display.Text(cmp.Or(strings.TrimSpace(fault.Traceback), fault.Name+": "+fault.Value)))
	}
	if outcome.Interrupted {
		exit.ExitCode = exitInterrupted
	}
	return exitOf(exit)
}

func contextsCommand() *cobra.Command {
	var request glovebox.CreateCodeContextRequest
	create := command("create SANDBOX", "Start a kernel with variables of its own, and print its id", func(s *session, args []string) error {
		made, err := s.api.CreateCodeContext(s.ctx, args[0], request)
		if err != nil {
			return err
		}
		return s.print(made, made.ID)
	})
	create.Flags().Var(word(&request.Language), "language", "python (the default), javascript, typescript or bash")
	create.Flags().VarP(word(&request.Cwd), "cwd", "w", "the working directory")
	return group("contexts", "Manage the interpreter's contexts", create,
		command("ls SANDBOX", "List contexts", func(s *session, args []string) error {
			return contexts.list(s, s.api.ListCodeContexts(s.ctx, args[0], glovebox.ListCodeContextsParams{}))
		}),
		command("restart SANDBOX CONTEXT", "Give a context a new kernel", func(s *session, args []string) error {
			restarted, err := s.api.RestartCodeContext(s.ctx, args[0], args[1])
			return contexts.show(s, restarted, err)
		}),
		command("rm SANDBOX CONTEXT", "Delete a context", func(s *session, args []string) error {
			return s.api.DeleteCodeContext(s.ctx, args[0], args[1])
		}))
}
