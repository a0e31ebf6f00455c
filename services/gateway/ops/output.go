package ops

import (
	"context"
	"io"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/runes"
)

const (
	// A stream that breaks more than maxBreaks times, never lasting for steadyStream, is given up.
	maxBreaks    = 5
	steadyStream = time.Second
)

// OutputKind is a kind of OutputEvent.
type OutputKind string

// The kinds of output events.
const (
	Stdout  OutputKind = "stdout"
	Stderr  OutputKind = "stderr"
	Lost    OutputKind = "lost"
	Rewound OutputKind = "rewound"
	Exited  OutputKind = "exit"
	// Acknowledge asks the reader to call AcknowledgeOutput.
	Acknowledge OutputKind = "acknowledge"
)

// OutputEvent is a step in a process's output.
type OutputEvent struct {
	Kind OutputKind
	// Cursor is where to go on after this event.
	Cursor    string
	Data      []byte
	LostBytes int64
	Exit      *guestv1.Exit
}

// OutputRequest says which output to read.
type OutputRequest struct {
	Process ProcessRef
	// Cursor is empty for the beginning.
	Cursor string
	// Follow waits for more output until the process ends.
	Follow bool
	// Text keeps events from splitting a UTF-8 character.
	Text bool
	// FromEnd, with no cursor, skips the output so far.
	FromEnd bool
	// Paced makes the process wait for this reader, where output would be dropped. It needs the scope to write.
	Paced bool
}

// Output is a process's output. It rides out restarts of the agent and rollbacks, but never resumes a sandbox that
// was paused under it.
type Output struct {
	service  *Service
	delivery delivery
	request  OutputRequest

	stream   *guestStream[guestv1.OutputResponse]
	openedAt time.Time
	breaks   int

	cursor outputCursor
	// afterGap marks the streams that may go on in the middle of a character.
	afterGap [2]bool
	ready    []OutputEvent
	ended    bool
}

// OpenOutput begins to read a process's output. The result lasts as long as ctx, and must be closed.
func (s *Service) OpenOutput(ctx context.Context, who auth.Principal, request OutputRequest) (*Output, error) {
	d := delivery{who: who, scope: auth.CommandsRead, sandboxID: request.Process.SandboxID, readOnly: true}
	if request.Paced {
		d.scope = auth.CommandsWrite
	}
	return s.openOutput(ctx, d, request)
}

// AttachTerminal is OpenOutput for a caller who will also type.
func (s *Service) AttachTerminal(ctx context.Context, who auth.Principal, terminal ProcessRef, cursor string) (*Output, error) {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: terminal.SandboxID, readOnly: true}
	process, err := s.getProcess(ctx, d, terminal.ID)
	if err != nil {
		return nil, err
	}
	if process.Terminal == nil {
		return nil, problem.New(problem.WrongState, "process %s has no terminal; read its output instead", terminal.ID)
	}
	return s.openOutput(ctx, d, OutputRequest{Process: terminal, Cursor: cursor, Follow: true})
}

// AcknowledgeOutput tells a process that waits for its reader that all before cursor has arrived.
func (s *Service) AcknowledgeOutput(ctx context.Context, who auth.Principal, process ProcessRef, cursor string) error {
	position, err := parseOutputCursor(cursor)
	if err != nil {
		return err
	}
	// Like the stream that it belongs to, it does not undo a pause.
	d := delivery{who: who, scope: auth.CommandsRead, sandboxID: process.SandboxID, readOnly: true, leavePaused: true}
	_, err = call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.AcknowledgeResponse, error) {
		return link.processes().Acknowledge(ctx, &guestv1.AcknowledgeRequest{Id: process.ID, Cursor: position.guest})
	})
	return err
}

func (s *Service) openOutput(ctx context.Context, d delivery, request OutputRequest) (*Output, error) {
	cursor, err := parseOutputCursor(request.Cursor)
	if err != nil {
		return nil, err
	}
	output := &Output{service: s, delivery: d, request: request, cursor: cursor}
	if err := output.open(ctx); err != nil {
		return nil, err
	}
	output.delivery.leavePaused = true
	return output, nil
}

func (o *Output) open(ctx context.Context) error {
	stream, err := openStream(ctx, o.service, o.delivery, o.service.config.AnswerTimeout,
		func(ctx context.Context, link *link) (*connect.ServerStreamForClient[guestv1.OutputResponse], error) {
			return link.processes().Output(ctx, &guestv1.OutputRequest{
				Id: o.request.Process.ID, Cursor: o.cursor.guest, Follow: o.request.Follow, FromEnd: o.request.FromEnd, Paced: o.request.Paced,
			})
		})
	if err != nil {
		return err
	}
	o.stream, o.openedAt = stream, time.Now()
	if o.cursor.guest == nil {
		o.cursor.guest = stream.Msg().Cursor
	}
	return nil
}

// Cursor returns where the output begins. After a call of Next, the events' own cursors apply.
func (o *Output) Cursor() string { return o.cursor.String() }

// Close ends the reading.
func (o *Output) Close() { o.stream.close() }

// Next returns the next event, or io.EOF after the last.
func (o *Output) Next(ctx context.Context) (OutputEvent, error) {
	for len(o.ready) == 0 {
		switch {
		case o.ended:
			return OutputEvent{}, io.EOF
		case o.receive():
			o.take(o.stream.Msg())
		case o.stream.Err() == nil && !o.request.Follow:
			o.ended = true
		default:
			if err := o.reopen(ctx); err != nil {
				return OutputEvent{}, err
			}
		}
	}
	event := o.ready[0]
	o.ready = o.ready[1:]
	return event, nil
}

// receive waits for ever only when following, since a process may well be silent.
func (o *Output) receive() bool {
	if !o.request.Follow {
		defer time.AfterFunc(o.service.config.AnswerTimeout, o.stream.cancel).Stop()
	}
	return o.stream.Receive()
}

func (o *Output) reopen(ctx context.Context) error {
	o.stream.close()
	if o.request.Follow && time.Since(o.openedAt) > steadyStream {
		o.breaks = 0
	}
	if o.breaks++; o.breaks > maxBreaks {
		return errMalformedAnswer
	}
	return o.open(ctx)
}

func (o *Output) take(message *guestv1.OutputResponse) {
	switch event := message.Event.(type) {
	case *guestv1.OutputResponse_Stdout:
		o.cursor.guest = message.Cursor
		o.takeData(stdout, event.Stdout)
	case *guestv1.OutputResponse_Stderr:
		o.cursor.guest = message.Cursor
		o.takeData(stderr, event.Stderr)
	case *guestv1.OutputResponse_LostBytes:
		lost := int64(min(event.LostBytes, math.MaxInt64/2)) + int64(len(o.cursor.held[stdout])+len(o.cursor.held[stderr]))
		o.cursor, o.afterGap = outputCursor{guest: message.Cursor}, [2]bool{true, true}
		o.add(OutputEvent{Kind: Lost, LostBytes: lost})
	case *guestv1.OutputResponse_Rewound:
		o.cursor, o.afterGap = outputCursor{guest: message.Cursor}, [2]bool{}
		o.add(OutputEvent{Kind: Rewound})
	case *guestv1.OutputResponse_Acknowledge:
		o.add(OutputEvent{Kind: Acknowledge})
	case *guestv1.OutputResponse_Exit:
		for stream, held := range o.cursor.held {
			o.cursor.held[stream] = nil
			o.addData(stream, held)
		}
		o.cursor.guest, o.ended = message.Cursor, true
		o.add(OutputEvent{Kind: Exited, Exit: event.Exit})
	}
}

func (o *Output) takeData(stream int, data []byte) {
	if held := o.cursor.held[stream]; len(held) > 0 {
		data, o.cursor.held[stream] = slices.Concat(held, data), nil
	}
	if o.request.Text {
		// The rest of a character whose start was lost belongs to the loss.
		for i := 1; o.afterGap[stream] && i < utf8.UTFMax && len(data) > 0 && !utf8.RuneStart(data[0]); i++ {
			data = data[1:]
		}
		o.afterGap[stream] = false
		data, o.cursor.held[stream] = runes.SplitUnfinished(data)
	}
	o.addData(stream, data)
}

func (o *Output) addData(stream int, data []byte) {
	if len(data) > 0 {
		o.add(OutputEvent{Kind: [...]OutputKind{Stdout, Stderr}[stream], Data: data})
	}
}

func (o *Output) add(event OutputEvent) {
	event.Cursor = o.cursor.String()
	o.ready = append(o.ready, event)
}
