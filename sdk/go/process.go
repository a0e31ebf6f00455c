package glovebox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Process is a command that runs in the background. It lives on when the client goes away.
type Process struct {
	ID string

	api     *API
	sandbox string
}

// Start starts a command in the background. To give it input, set OpenStdin. To lose none of its output however
// slowly that is read, set WaitForReader.
func (s *Sandbox) Start(ctx context.Context, request StartProcessRequest, options ...CallOption) (*Process, error) {
	info, err := s.api.StartProcess(ctx, s.ID, request, options...)
	if err != nil {
		return nil, err
	}
	return s.Process(info.ID), nil
}

// Process returns a handle for a process that was started before, without asking the server.
func (s *Sandbox) Process(id string) *Process { return &Process{ID: id, api: s.api, sandbox: s.ID} }

// Info reads the process's state.
func (p *Process) Info(ctx context.Context) (*ProcessInfo, error) {
	return p.api.GetProcess(ctx, p.sandbox, p.ID)
}

// Output goes through the output from its beginning to the event "exit". Data has the exact bytes. The stream rides
// out broken connections, and waits while the sandbox is paused.
func (p *Process) Output(ctx context.Context) iter.Seq2[OutputEvent, error] {
	return func(yield func(OutputEvent, error) bool) {
		for event, err := range p.api.StreamOutput(ctx, p.sandbox, p.ID, StreamOutputParams{Encoding: EncodingBase64}) {
			if event.Type == OutputEventTypeAcknowledge {
				if err = p.acknowledge(ctx, event.Cursor); err == nil {
					continue
				}
			}
			if err == nil && (event.Type == OutputEventTypeStdout || event.Type == OutputEventTypeStderr) {
				var data []byte
				data, err = base64.StdEncoding.DecodeString(event.Data)
				event.Data = string(data)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func (p *Process) acknowledge(ctx context.Context, cursor string) error {
	for again := p.resumer(); ; {
		err := p.api.AcknowledgeOutput(ctx, p.sandbox, p.ID, AcknowledgeRequest{Cursor: cursor})
		// After a rollback the process may be gone, and the stream says so in its turn.
		if err == nil || errors.Is(err, ErrProcessNotFound) {
			return nil
		}
		if err := again.await(ctx, err); err != nil {
			return err
		}
	}
}

// Attach feeds the process stdin, copies its output, and returns how it ended. Any of the three may be nil. A read of
// stdin may still be waiting when it returns. If output was dropped, the exit comes with ErrOutputLost.
func (p *Process) Attach(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (*Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if stdin != nil {
		go func() {
			// A process may end, or close its input, without having read it all.
			if err := p.feed(ctx, stdin); err != nil && !errors.Is(err, ErrWrongState) {
				stop(fmt.Errorf("send the input: %w", err))
			}
		}()
	}
	var lost int64
	writers := map[OutputEventType]io.Writer{OutputEventTypeStdout: stdout, OutputEventTypeStderr: stderr}
	for event, err := range p.Output(ctx) {
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, err
		case writers[event.Type] != nil:
			if _, err := io.WriteString(writers[event.Type], event.Data); err != nil {
				return nil, err
			}
		case event.Type == OutputEventTypeLost:
			lost += event.LostBytes
		case event.Type == OutputEventTypeRewound:
			return nil, ErrRewound
		case event.Exit != nil && lost > 0:
			return event.Exit, fmt.Errorf("%w: %d bytes left the sandbox's buffer before they were read", ErrOutputLost, lost)
		case event.Exit != nil:
			return event.Exit, nil
		}
	}
	return nil, errors.New("the output ended without an exit")
}

// Signal sends a signal, such as "SIGTERM", to the process's group.
func (p *Process) Signal(ctx context.Context, signal Signal) error {
	return p.api.SignalProcess(ctx, p.sandbox, p.ID, SignalRequest{Signal: signal})
}

// Wait returns how the process ended. It goes on waiting while the sandbox is paused.
func (p *Process) Wait(ctx context.Context) (*Exit, error) {
	for again := p.resumer(); ; {
		info, err := p.api.WaitForProcess(ctx, p.sandbox, p.ID, WaitRequest{})
		switch {
		case err != nil:
			if err := again.await(ctx, err); err != nil {
				return nil, err
			}
		case info.Exit != nil:
			return info.Exit, nil
		default:
			again.progress()
		}
	}
}

func (p *Process) resumer() *resumer { return &resumer{api: p.api, sandbox: p.sandbox} }
