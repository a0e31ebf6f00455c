package daemon

import (
	"context"
	"fmt"
	"math"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	// inputChunkBytes keeps a large input well within what a guest takes in one message.
	inputChunkBytes = 1 << 20
	killPatience    = 5 * time.Second
)

type selector struct {
	Pid uint32
	Tag string
}

type selection struct{ Process selector }

// find returns the newest process that fits, since a pid may be used again, and notes it for the audit log.
func (q request) find(ctx context.Context, scope auth.Scope, wanted selector, running bool, details audit.Details) (*guestv1.Process, error) {
	name := fmt.Sprintf("the pid %d", wanted.Pid)
	if wanted.Tag != "" {
		name = fmt.Sprintf("the tag %.100q", wanted.Tag)
	}
	missing := problem.New(problem.ProcessNotFound, "no process with %s is running", name)
	if wanted == (selector{}) || wanted.Pid > math.MaxInt32 || len(wanted.Tag) > maxTagBytes {
		return nil, missing
	}
	found, err := q.gate.Ops.FindProcesses(ctx, q.Who, scope, q.SandboxID, &guestv1.ListRequest{Pid: int32(wanted.Pid), Label: wanted.Tag, Running: running})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, missing
	}
	process := found[len(found)-1]
	details["process"] = process.Id
	return process, nil
}

func (q request) ref(process *guestv1.Process) ops.ProcessRef {
	return ops.ProcessRef{SandboxID: q.SandboxID, ID: process.Id}
}

// control does something to a running process.
func (q request) control(ctx context.Context, name string, details audit.Details, wanted selector, work func(context.Context, *guestv1.Process) error) (empty, error) {
	return empty{}, q.do(ctx, auth.CommandsWrite, name, details, func(ctx context.Context) error {
		process, err := q.find(ctx, auth.CommandsWrite, wanted, true, details)
		if err != nil {
			return err
		}
		return work(ctx, process)
	})
}

type listedProcess struct {
	Config processConfig `json:"config"`
	Pid    uint32        `json:"pid"`
	Tag    string        `json:"tag,omitempty"`
}

type processList struct {
	Processes []listedProcess `json:"processes,omitempty"`
}

func (q request) listProcesses(ctx context.Context, _ *empty) (list processList, err error) {
	err = q.do(ctx, auth.CommandsRead, "process.list", nil, func(ctx context.Context) error {
		found, err := q.gate.Ops.FindProcesses(ctx, q.Who, auth.CommandsRead, q.SandboxID, &guestv1.ListRequest{Running: true, WithEnv: true})
		for _, process := range found {
			list.Processes = append(list.Processes, listedProcess{configOf(process.Command), uint32(process.Pid), process.Label})
		}
		return err
	})
	return list, err
}

type input struct{ Stdin, Pty []byte }

func (q request) write(ctx context.Context, process *guestv1.Process, in input) error {
	data := in.Stdin
	switch {
	case process.Terminal != nil && in.Stdin != nil:
		return invalid("the process has a terminal; send its input through pty")
	case process.Terminal == nil && in.Pty != nil:
		return invalid("the process has no terminal; send its input through commands")
	case process.Terminal != nil:
		data = in.Pty
	}
	// Even nothing is sent, so that a closed input is reported.
	for first := true; first || len(data) > 0; first = false {
		size := min(len(data), inputChunkBytes)
		if err := q.gate.Ops.WriteStdin(ctx, q.Who, q.ref(process), data[:size], false); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

type inputRequest struct {
	Process selector
	Input   input
}

func (q request) sendInput(ctx context.Context, in *inputRequest) (empty, error) {
	return q.control(ctx, "process.stdin", audit.Details{}, in.Process, func(ctx context.Context, process *guestv1.Process) error {
		return q.write(ctx, process, in.Input)
	})
}

type inputEvent struct {
	Start     *selection
	Data      *struct{ Input input }
	KeepAlive *empty
}

func (q request) streamInput(ctx context.Context, stream *connect.ClientStream[inputEvent]) error {
	if !stream.Receive() {
		return stream.Err()
	}
	if stream.Msg().Start == nil {
		return invalid("a stream of input begins with start")
	}
	_, err := q.control(ctx, "process.stdin", audit.Details{}, stream.Msg().Start.Process, func(ctx context.Context, process *guestv1.Process) error {
		for stream.Receive() {
			switch next := stream.Msg(); {
			case next.Start != nil:
				return invalid("a stream of input has one start; open another for the next process")
			case next.Data != nil:
				if err := q.write(ctx, process, next.Data.Input); err != nil {
					return err
				}
			}
		}
		return stream.Err()
	})
	return err
}

func (q request) closeStdin(ctx context.Context, in *selection) (empty, error) {
	return q.control(ctx, "process.stdin", audit.Details{"close": true}, in.Process, func(ctx context.Context, process *guestv1.Process) error {
		if process.Terminal != nil {
			return invalid("a terminal has no input to close; send it Ctrl-D")
		}
		return q.gate.Ops.WriteStdin(ctx, q.Who, q.ref(process), nil, true)
	})
}

type signalRequest struct {
	Process selector
	// Signal is a name or a number.
	Signal any
}

func (q request) sendSignal(ctx context.Context, in *signalRequest) (empty, error) {
	var signal string
	switch in.Signal {
	case "SIGNAL_SIGKILL", 9.0:
		signal = "SIGKILL"
	case "SIGNAL_SIGTERM", 15.0:
		signal = "SIGTERM"
	default:
		return empty{}, invalid("the signal must be SIGNAL_SIGKILL or SIGNAL_SIGTERM")
	}
	return q.control(ctx, "process.signal", audit.Details{"signal": signal}, in.Process, func(ctx context.Context, process *guestv1.Process) error {
		err := q.gate.Ops.SignalProcess(ctx, q.Who, q.ref(process), signal)
		if err == nil && signal == "SIGKILL" {
			// The client's next call should find it gone. The kill stands even if the wait fails.
			_, _ = q.gate.Ops.WaitForProcess(ctx, q.Who, q.ref(process), killPatience)
		}
		return err
	})
}

type resizeRequest struct {
	Process selector
	Pty     *terminal
}

func (q request) resize(ctx context.Context, in *resizeRequest) (empty, error) {
	return q.control(ctx, "terminal.resize", audit.Details{}, in.Process, func(ctx context.Context, process *guestv1.Process) error {
		return q.gate.Ops.ResizeTerminal(ctx, q.Who, q.ref(process), in.Pty.size())
	})
}
