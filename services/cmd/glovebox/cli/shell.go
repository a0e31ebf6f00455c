package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

const (
	controlC        = 3
	maxTerminalSize = 1000
)

func shellCommand() *cobra.Command {
	var request glovebox.CreateTerminalRequest
	var env envFlags
	shell := command("shell SANDBOX [COMMAND] [ARG...]", "Open a terminal in a sandbox", func(s *session, args []string) (err error) {
		if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
			return errors.New("shell needs a terminal; for pipes and scripts use exec")
		}
		if request.Env, err = env.read(); err != nil {
			return err
		}
		if len(args) > 1 {
			request.Argv = args[1:]
		}
		return env.blame(runShell(s, s.client.Sandbox(args[0]), request))
	})
	shell.Annotations = map[string]string{passesExit: "yes"}
	shell.Flags().VarP(word(&request.Cwd), "cwd", "w", "the working directory")
	shell.Flags().VarP(word(&request.User), "user", "u", "the account, such as root")
	env.register(shell)
	flagsAfterSandbox(shell)
	return shell
}

func runShell(s *session, sandbox *glovebox.Sandbox, request glovebox.CreateTerminalRequest) error {
	signals, resized := catchSignals(), sizeChanges()
	request.Cols, request.Rows = terminalSize()
	terminal, err := sandbox.Terminal(s.ctx, request)
	if err != nil {
		return err
	}
	defer terminal.Close()
	defer func() {
		if terminal.Exit() == nil {
			_ = deliver(s.ctx, terminal.Process, "SIGHUP") // It may be out of reach, which is why we leave.
		}
	}()
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
	defer heedEscapes()()

	shown, left := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := io.Copy(os.Stdout, terminal)
		shown <- err
	}()
	go func() { left <- typeInto(terminal) }()
	for cols, rows := request.Cols, request.Rows; ; {
		select {
		case err := <-shown:
			if err != nil {
				return err
			}
			return exitOf(*terminal.Exit())
		case err := <-left:
			return err
		case caught := <-signals:
			return exitBy(caught)
		case <-resized:
			if nowCols, nowRows := terminalSize(); nowCols != cols || nowRows != rows {
				cols, rows = nowCols, nowRows
				_ = terminal.Resize(cols, rows) // The output tells of a failure.
			}
		}
	}
}

// typeInto passes keys on. While the sandbox is paused or out of reach they are dropped, and Ctrl-C leaves.
func typeInto(terminal *glovebox.Terminal) error {
	for keys := make([]byte, 32<<10); ; {
		n, err := os.Stdin.Read(keys)
		if errors.Is(err, io.EOF) {
			return errors.New("the terminal was closed")
		} else if err != nil {
			return err
		}
		if _, err := terminal.Write(keys[:n]); err != nil && bytes.IndexByte(keys[:n], controlC) >= 0 {
			return context.Canceled
		}
	}
}

func terminalSize() (cols, rows int) {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || cols < 1 || rows < 1 {
		return 80, 24
	}
	return min(cols, maxTerminalSize), min(rows, maxTerminalSize)
}
