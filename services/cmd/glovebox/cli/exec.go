package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

// maxWholeInput is what fits into one request as base64.
const maxWholeInput = 6 << 20

func execCommand() *cobra.Command {
	var program programFlags
	var env envFlags
	var detach bool
	var whole glovebox.ExecRequest
	exec := command("exec SANDBOX COMMAND [ARG...]", "Run a command in a sandbox", func(s *session, args []string) (err error) {
		if program.request.Env, err = env.read(); err != nil {
			return err
		}
		sandbox, argv := s.client.Sandbox(args[0]), args[1:]
		switch {
		case detach:
			err = program.detach(s, sandbox, argv)
		case whole.Transactional || whole.DryRun:
			whole.Argv = argv
			err = program.transact(s, sandbox, whole)
		default:
			err = program.stream(s, sandbox, argv, catchSignals())
		}
		return env.blame(err)
	})
	program.register(exec)
	env.register(exec)
	exec.Flags().BoolVarP(&detach, "detach", "d", false, "leave it running, and print its id")
	exec.Flags().BoolVar(&whole.Transactional, "transactional", false, "undo all that it did if it fails; its output comes at its end")
	exec.Flags().BoolVar(&whole.DryRun, "dry-run", false, "always undo it, and list the files that it changed")
	exec.Flags().Lookup("timeout").Usage += " (with --transactional or --dry-run, 60s unless the operator says otherwise)"
	exec.MarkFlagsMutuallyExclusive("detach", "transactional", "dry-run")
	flagsAfterSandbox(exec)
	return exec
}

// flagsAfterSandbox lets flags stand on both sides of the first argument, and leaves the rest to the program.
func flagsAfterSandbox(command *cobra.Command) {
	check, run := command.Args, command.RunE
	var rest []string
	command.Flags().SetInterspersed(false)
	command.Args = func(command *cobra.Command, args []string) error {
		if rest = args; len(args) > 1 && command.ArgsLenAtDash() < 0 {
			if err := command.Flags().Parse(args[1:]); err != nil {
				return err
			}
			rest = append([]string{args[0]}, command.Flags().Args()...)
		}
		if help, _ := command.Flags().GetBool("help"); help {
			return pflag.ErrHelp
		}
		return check(command, rest)
	}
	command.RunE = func(command *cobra.Command, _ []string) error { return run(command, rest) }
}

func (p *programFlags) detach(s *session, sandbox *glovebox.Sandbox, argv []string) error {
	request := p.request
	request.Argv = argv
	info, err := s.api.StartProcess(s.ctx, sandbox.ID, request)
	if err != nil {
		return err
	}
	return s.print(info, info.ID)
}

func (p *programFlags) transact(s *session, sandbox *glovebox.Sandbox, request glovebox.ExecRequest) error {
	if err := overlay(&request, p.request); err != nil {
		return err
	}
	if stdin := p.input(); stdin != nil {
		input, err := readAll(s, stdin, maxWholeInput)
		if err != nil {
			return err
		}
		request.Stdin = base64.StdEncoding.EncodeToString(input)
	}
	request.Encoding = glovebox.EncodingBase64
	result, err := sandbox.Exec(s.ctx, request)
	if err != nil {
		// A transaction has the sandbox to itself, so no signal can reach its command.
		if s.ctx.Err() != nil && request.DryRun {
			warn("a command that has begun runs to its end or its timeout, and is then undone")
		} else if s.ctx.Err() != nil {
			warn("a command that has begun runs to its end or its timeout, and its changes are kept if it succeeds")
		}
		return err
	}
	stdout, stdoutErr := base64.StdEncoding.DecodeString(result.Stdout)
	stderr, stderrErr := base64.StdEncoding.DecodeString(result.Stderr)
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return err
	}
	result.Stdout, result.Stderr = string(stdout), string(stderr)
	if s.json {
		err = display.JSON(os.Stdout, result)
	} else {
		err = reportTransaction(result)
	}
	if err != nil {
		return err
	}
	return exitOf(glovebox.Exit{ExitCode: result.ExitCode, TimedOut: result.TimedOut, OOMKilled: result.OOMKilled})
}

func reportTransaction(result *glovebox.ExecResult) error {
	fmt.Fprint(os.Stderr, result.Stderr)
	for _, change := range result.Changes {
		warn("%s %s", change.Kind, change.Path)
	}
	if result.ChangesTruncated {
		warn("more files changed than are listed")
	}
	if result.Truncated {
		warn("only the start of the output is shown")
	}
	if result.RolledBack {
		warn("the command was undone")
	}
	_, err := fmt.Print(result.Stdout)
	return err
}

// readAll reads input that goes into one request. Unlike a plain read, it gives way to Ctrl-C.
func readAll(s *session, source io.Reader, limit int64) ([]byte, error) {
	var data []byte
	read := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(source, limit+1))
		read <- err
	}()
	select {
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	case err := <-read:
		if int64(len(data)) > limit {
			return nil, fmt.Errorf("the input is larger than %s, which is the most here", display.Bytes(limit))
		}
		return data, err
	}
}
