package glovebox

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
)

const (
	// maxSilence is four missed keep-alives.
	maxSilence    = time.Minute
	maxEventBytes = 64 << 20
)

// envelope is what the events of all streams have in common.
type envelope struct {
	Type   string          `json:"type"`
	Cursor string          `json:"cursor"`
	Error  json.RawMessage `json:"error"`
}

// failure returns the problem with which the server ends a stream, if this event is that.
func (e envelope) failure() error {
	refusal := &Error{}
	if e.Type != "error" || json.Unmarshal(e.Error, &refusal.Problem) != nil || refusal.Code == "" {
		return nil
	}
	return refusal
}

// events goes through a stream of one JSON event a line, without its keep-alives. If the operation takes a cursor, a
// broken stream is picked up after the last whole event. An error is the last element.
func events[Event any](ctx context.Context, a *API, c call) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		follow, _ := c.query["follow"].(*bool)
		stream := eventStream{api: a, call: c, endsEarly: follow != nil && !*follow}
		if c.keyed {
			// The key names the work whose events these are, so every connection has the same.
			stream.call.options = append([]CallOption{IdempotencyKey(rand.Text())}, c.options...)
		}
		err := stream.run(ctx, func(line []byte) (bool, error) {
			var event Event
			if err := json.Unmarshal(line, &event); err != nil {
				return false, fmt.Errorf("read an event: %w", err)
			}
			return yield(event, nil), nil
		})
		if err != nil {
			yield(*new(Event), err)
		}
	}
}

type eventStream struct {
	api  *API
	call call
	// endsEarly means that the stream stops at the end of what there is so far, with no last event.
	endsEarly bool
	// opened means that a request has been accepted, and refused that the latest was not.
	opened, refused bool
	resumer         resumer
}

func (s *eventStream) run(ctx context.Context, deliver func(line []byte) (more bool, err error)) error {
	s.resumer = resumer{api: s.api}
	if !s.endsEarly {
		s.resumer.sandbox = s.call.sandbox()
	}
	_, resumable := s.call.query["cursor"]
	for {
		err := s.read(ctx, deliver)
		if err == nil || !resumable || !s.opened && !errors.Is(err, ErrSandboxPaused) {
			return err
		}
		if err := s.await(ctx, err); err != nil {
			return err
		}
	}
}

// await returns nil once it is time to connect again, or else why there is no point.
func (s *eventStream) await(ctx context.Context, cause error) error {
	switch {
	case !s.call.keyed || !errors.Is(cause, ErrInterrupted) || s.api.retries <= 0:
		return s.resumer.await(ctx, cause)
	case s.call.query["cursor"] == "":
		return cause // A repeat may start the work, which a rollback may have let run once already.
	case s.refused:
		return cause // The sandbox no longer knows the work.
	default:
		return s.resumer.awaitResume(ctx, nil) // A pause interrupts a cell, and a repeat could undo it.
	}
}

// read delivers the events of one connection.
func (s *eventStream) read(ctx context.Context, deliver func(line []byte) (more bool, err error)) error {
	body, err := download(ctx, s.api, s.call)
	if s.refused = err != nil; s.refused {
		return err
	}
	defer body.Close()
	s.opened = true

	lines := bufio.NewScanner(watchedBody{body})
	lines.Buffer(nil, maxEventBytes)
	lines.Split(wholeLines)
	for lines.Scan() {
		var event envelope
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return fmt.Errorf("read an event: %w", err)
		}
		if _, resumable := s.call.query["cursor"]; resumable && event.Cursor != "" {
			s.call = s.call.with("cursor", event.Cursor)
		}
		if err := event.failure(); err != nil {
			return err
		}
		s.resumer.progress()
		if event.Type == "keepalive" {
			continue
		}
		if more, err := deliver(lines.Bytes()); !more || event.Type == "exit" || event.Type == "end" {
			return err
		}
	}
	if lines.Err() != nil || s.endsEarly {
		return lines.Err()
	}
	return broken(io.ErrUnexpectedEOF)
}

// wholeLines is bufio.ScanLines, but takes no rest without a line's end for a line.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	advance, line, err := bufio.ScanLines(data, false)
	if advance == 0 && atEOF && len(data) > 0 {
		err = broken(io.ErrUnexpectedEOF)
	}
	return advance, line, err
}

// watchedBody breaks a connection that has died without a word. The time that the caller takes does not count.
type watchedBody struct{ io.ReadCloser }

func (b watchedBody) Read(buffer []byte) (int, error) {
	defer time.AfterFunc(maxSilence, func() { b.Close() }).Stop()
	return b.ReadCloser.Read(buffer)
}
