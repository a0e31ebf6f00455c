package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	bash = "/bin/bash"

	maxArguments     = 4096
	maxArgumentBytes = 128<<10 - 1
	maxTagBytes      = 256
	// readerPatience is how long a new process waits for the stream of its output to begin, should it print much.
	readerPatience = 10 * time.Second
)

// The arguments with which clients start bash for a command, and for a terminal.
var (
	commandArguments  = []string{"-l", "-c"}
	terminalArguments = []string{"-i", "-l"}
)

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type terminal struct {
	Size struct{ Cols, Rows uint32 }
}

func (t *terminal) size() *guestv1.TerminalSize {
	if t == nil {
		return nil
	}
	return &guestv1.TerminalSize{Cols: t.Size.Cols, Rows: t.Size.Rows}
}

type startRequest struct {
	Process processConfig
	Pty     *terminal
	Tag     string
	// Stdin is open unless it says otherwise.
	Stdin *bool
}

type processEvent struct {
	Event processEventKinds `json:"event"`
}

type processEventKinds struct {
	Start     *processStart `json:"start,omitempty"`
	Data      *processData  `json:"data,omitempty"`
	End       *processEnd   `json:"end,omitempty"`
	KeepAlive *empty        `json:"keepalive,omitempty"`
}

func (processEvent) keepAlive() processEvent {
	return processEvent{processEventKinds{KeepAlive: &empty{}}}
}

type processStart struct {
	Pid uint32 `json:"pid"`
}

type processData struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Pty    []byte `json:"pty,omitempty"`
}

type processEnd struct {
	ExitCode int32  `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

// commandOf unwraps the clients' own bash, so that command rules and the audit log see what the native API would show them.
func commandOf(config processConfig, inTerminal bool) (*guestv1.Command, error) {
	switch tooLong := func(argument string) bool { return len(argument) > maxArgumentBytes }; {
	case config.Cmd == "":
		return nil, invalid("there is nothing to run; give process.cmd")
	case len(config.Args) > maxArguments || tooLong(config.Cmd) || slices.ContainsFunc(config.Args, tooLong):
		return nil, invalid("a command has at most %d arguments of %d bytes; pass more in a file or on standard input", maxArguments, maxArgumentBytes)
	}
	command := &guestv1.Command{Cwd: fromHome(config.Cwd)}
	switch last := len(config.Args) - 1; {
	case config.Cmd == bash && last >= 0 && slices.Equal(config.Args[:last], commandArguments) && config.Args[last] != "":
		command.Shell, command.Login = config.Args[last], true
	case config.Cmd == bash && inTerminal && slices.Equal(config.Args, terminalArguments):
		command.Login = true
	default:
		command.Argv = append([]string{config.Cmd}, config.Args...)
	}
	return command, nil
}

// configOf undoes commandOf, and also describes what the native API started.
func configOf(command *guestv1.Command) processConfig {
	config := processConfig{Cmd: bash, Args: terminalArguments, Envs: command.GetEnv(), Cwd: command.GetCwd()}
	delete(config.Envs, edge.SandboxVariable)
	switch argv := command.GetArgv(); {
	case len(argv) > 0:
		config.Cmd, config.Args = argv[0], argv[1:]
	case command.GetShell() == "":
	case command.GetLogin():
		config.Args = append(slices.Clone(commandArguments), command.GetShell())
	default:
		config.Args = []string{"-c", command.GetShell()}
	}
	return config
}

// start runs a process, which its timeout kills and the client's leaving does not.
func (q request) start(ctx context.Context, in *startRequest, send func(processEvent) error) error {
	command, err := commandOf(in.Process, in.Pty != nil)
	if err != nil {
		return err
	}
	if len(in.Tag) > maxTagBytes {
		return invalid("a tag has at most %d bytes", maxTagBytes)
	}
	if command.Env, err = q.Variables(in.Process.Envs); err != nil {
		return err
	}
	command.User, command.TimeoutMs = q.user, uint64(q.rpc.timeout.Milliseconds())
	recorded := action("process.start", audit.Details{"command": command.Shell, "user": q.user, "cwd": command.Cwd})
	if command.Argv != nil {
		recorded.Details["argv"] = command.Argv
	}
	if in.Pty != nil {
		recorded.Name = "terminal.create"
	}
	return q.stream(ctx, auth.CommandsWrite, recorded, func(ctx context.Context) (func() error, error) {
		process, err := q.gate.Ops.StartProcess(ctx, q.Who, ops.NewSeed(), q.SandboxID, &guestv1.StartRequest{
			Command: command, OpenStdin: in.Pty == nil && (in.Stdin == nil || *in.Stdin), Terminal: in.Pty.size(),
			Label: in.Tag, ExpectReaderMs: uint64(readerPatience.Milliseconds()),
		})
		if err != nil {
			return nil, err
		}
		recorded.Details["process"], recorded.Details["user"] = process.Id, process.GetCommand().GetUser()
		return func() error { return q.relay(ctx, process, false, recorded.Details, send) }, nil
	})
}

// connect follows a process from now on.
func (q request) connect(ctx context.Context, in *selection, send func(processEvent) error) error {
	recorded := action("process.output", audit.Details{})
	return q.stream(ctx, auth.CommandsRead, recorded, func(ctx context.Context) (func() error, error) {
		process, err := q.find(ctx, auth.CommandsRead, in.Process, false, recorded.Details)
		return func() error { return q.relay(ctx, process, true, recorded.Details, send) }, err
	})
}

// stream records an action that succeeds once open has, since a stream ends when either side likes.
func (q request) stream(ctx context.Context, scope auth.Scope, recorded *audit.Action, open func(context.Context) (rest func() error, _ error)) error {
	var cut error
	err := q.gate.DoStream(ctx, q.Caller, scope, recorded, func(ctx context.Context) error {
		rest, err := open(ctx)
		if err != nil {
			return err
		}
		if cut = rest(); cut != nil && ctx.Err() != nil {
			cut = context.Cause(ctx)
		}
		return nil
	})
	return cmp.Or(err, cut)
}

func (q request) relay(ctx context.Context, process *guestv1.Process, fromEnd bool, details audit.Details, send func(processEvent) error) error {
	output, err := q.gate.Ops.OpenOutput(ctx, q.Who, ops.OutputRequest{
		Process: q.ref(process), Follow: true, FromEnd: fromEnd, Paced: q.Who.Require(auth.CommandsWrite) == nil,
	})
	if err != nil {
		return err
	}
	defer output.Close()
	err = send(processEvent{processEventKinds{Start: &processStart{uint32(process.Pid)}}})
	for err == nil {
		var next ops.OutputEvent
		if next, err = output.Next(ctx); err != nil {
			break
		}
		switch next.Kind {
		case ops.Stdout, ops.Stderr:
			err = send(processEvent{processEventKinds{Data: dataOf(next, process.Terminal != nil)}})
		case ops.Acknowledge:
			// The native API started the process, and its own reader decides when it goes on.
		case ops.Lost:
			return connect.NewError(connect.CodeDataLoss, fmt.Errorf("%d bytes of output were dropped; the process goes on, so connect to it again", next.LostBytes))
		case ops.Rewound:
			return problem.New(problem.Interrupted, "the sandbox was rolled back; list its processes, and connect again")
		case ops.Exited:
			if details["exit_code"] = next.Exit.GetCode(); next.Exit.GetTimedOut() {
				return errDeadline
			}
			return send(processEvent{processEventKinds{End: endOf(next.Exit)}})
		}
	}
	return err
}

func dataOf(output ops.OutputEvent, inTerminal bool) *processData {
	switch {
	case inTerminal:
		return &processData{Pty: output.Data}
	case output.Kind == ops.Stderr:
		return &processData{Stderr: output.Data}
	default:
		return &processData{Stdout: output.Data}
	}
}

func endOf(exit *guestv1.Exit) *processEnd {
	end := &processEnd{ExitCode: exit.GetCode(), Exited: true, Status: fmt.Sprintf("exit status %d", exit.GetCode())}
	if exit.GetSignal() != "" {
		end = &processEnd{ExitCode: -1, Status: "signal: " + syscall.Signal(exit.GetCode()-128).String()}
	}
	if end.ExitCode != 0 {
		if end.Error = end.Status; exit.GetOomKilled() {
			end.Error += " (the sandbox ran out of memory)"
		}
	}
	return end
}
