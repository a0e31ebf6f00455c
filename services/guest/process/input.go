package process

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// endOfTransmission is Ctrl-D.
const endOfTransmission = 4

// input is the daemon's end of a process's standard input.
type input struct {
	file     *os.File // Nil if the process reads /dev/null.
	terminal bool
	turn     chan struct{} // A lock that a cancelled caller can stop waiting for.
}

func newInput(streams *stdio) *input {
	return &input{file: streams.input, terminal: streams.terminal != nil, turn: make(chan struct{}, 1)}
}

// write sends data, then end-of-file if asked. It waits while the process does not read, until ctx ends.
func (in *input) write(ctx context.Context, data []byte, thenClose bool) error {
	if in.file == nil {
		return problem.New(problem.WrongState, "the process was started without standard input; start it with its input open")
	}
	select {
	case in.turn <- struct{}{}:
		defer func() { <-in.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if thenClose && in.terminal {
		// A terminal has no end to close. Ctrl-D means end-of-file only at the start of a line; elsewhere it sends the line.
		if len(data) > 0 && data[len(data)-1] != '\n' && data[len(data)-1] != '\r' {
			data = append(data, endOfTransmission)
		}
		data = append(data, endOfTransmission)
	}
	if len(data) > 0 {
		if err := in.send(ctx, data); err != nil {
			return err
		}
	}
	if thenClose {
		in.close()
	}
	return nil
}

func (in *input) send(ctx context.Context, data []byte) error {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = in.file.SetWriteDeadline(longAgo)
		close(interrupted)
	})
	_, err := in.file.Write(data)
	if !stop() {
		<-interrupted
		_ = in.file.SetWriteDeadline(time.Time{})
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ctx.Err()
	default:
		return problem.New(problem.WrongState, "the process's standard input is closed")
	}
}

// close also ends a write in progress. A terminal is left to its pump.
func (in *input) close() {
	if in.file != nil && !in.terminal {
		_ = in.file.Close()
	}
}
