package glovebox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/coder/websocket"
)

// Terminal is an attachment to a process's terminal. One goroutine must keep reading it, and others may write and
// resize. Read rides out broken connections and pauses, and ends with io.EOF when the process has.
type Terminal struct {
	// Process lives on when the terminal is closed.
	Process *Process

	ctx    context.Context
	detach context.CancelFunc

	// These are Read's.
	resumer *resumer
	cursor  string
	unread  []byte
	ended   error

	mutex  sync.Mutex
	socket *websocket.Conn
	size   *TerminalResize
	exit   *Exit
}

// Terminal starts a terminal, by default with a login shell, and attaches to it for as long as ctx lasts.
func (s *Sandbox) Terminal(ctx context.Context, request CreateTerminalRequest, options ...CallOption) (*Terminal, error) {
	info, err := s.api.CreateTerminal(ctx, s.ID, request, options...)
	if err != nil {
		return nil, err
	}
	return s.Process(info.ID).Terminal(ctx)
}

// Terminal attaches to the process's terminal for as long as ctx lasts. What it has kept is replayed first.
func (p *Process) Terminal(ctx context.Context) (*Terminal, error) {
	t := &Terminal{Process: p, resumer: p.resumer()}
	t.ctx, t.detach = context.WithCancel(ctx)
	if err := t.connect(); err != nil {
		t.detach()
		return nil, err
	}
	context.AfterFunc(t.ctx, func() { _ = t.current().CloseNow() })
	return t, nil
}

func (t *Terminal) connect() error {
	p := t.Process
	socket, err := p.api.AttachTerminal(t.ctx, p.sandbox, p.ID, AttachTerminalParams{Cursor: t.cursor})
	if err != nil {
		return err
	}
	t.mutex.Lock()
	t.socket = socket
	size := t.size
	t.mutex.Unlock()
	if size != nil {
		_ = t.Resize(size.Cols, size.Rows) // The next read finds a broken connection too.
	}
	return nil
}

func (t *Terminal) current() *websocket.Conn {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.socket
}

// Read returns what the terminal shows.
func (t *Terminal) Read(buffer []byte) (int, error) {
	for len(t.unread) == 0 {
		if t.ended != nil {
			return 0, t.ended
		}
		err := t.receive()
		if err != nil {
			_ = t.current().CloseNow()
		}
		for err != nil && t.ended == nil {
			if t.ended = t.resumer.await(t.ctx, err); t.ended == nil {
				err = t.connect()
			}
		}
	}
	n := copy(buffer, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// receive reads up to the next event. Output counts only once its cursor has come, or a break would show it twice.
func (t *Terminal) receive() error {
	var output []byte
	for socket := t.current(); ; {
		kind, frame, err := socket.Read(t.ctx)
		if err != nil {
			return broken(err)
		}
		if kind == websocket.MessageBinary {
			output = append(output, frame...)
			continue
		}
		var event OutputEvent
		if err := json.Unmarshal(frame, &event); err != nil {
			return fmt.Errorf("read an event: %w", err)
		}
		if event.Type == OutputEventTypeError {
			return &Error{Problem: event.Error}
		}
		if event.Cursor == "" {
			continue
		}
		t.resumer.progress()
		t.cursor, t.unread = event.Cursor, output
		if event.Exit != nil {
			t.mutex.Lock()
			t.exit, t.ended = event.Exit, io.EOF
			t.mutex.Unlock()
			_ = socket.CloseNow()
		}
		return nil
	}
}

// Write types. While the connection is down it fails with ErrConnection, and what was typed is not kept.
func (t *Terminal) Write(keys []byte) (written int, err error) {
	for frame := range slices.Chunk(keys, maxFrameBytes) {
		if err := t.send(websocket.MessageBinary, frame); err != nil {
			return written, err
		}
		written += len(frame)
	}
	return written, nil
}

// Resize changes the terminal's size. If the connection is down, the size is sent once it is back.
func (t *Terminal) Resize(cols, rows int) error {
	size := &TerminalResize{Type: TerminalResizeTypeResize, Cols: cols, Rows: rows}
	t.mutex.Lock()
	t.size = size
	t.mutex.Unlock()
	frame, err := json.Marshal(size)
	if err == nil {
		err = t.send(websocket.MessageText, frame)
	}
	if errors.Is(err, ErrConnection) {
		return nil
	}
	return err
}

func (t *Terminal) send(kind websocket.MessageType, frame []byte) error {
	err := t.current().Write(t.ctx, kind, frame)
	if err != nil && t.ctx.Err() == nil {
		return broken(err)
	}
	return t.ctx.Err()
}

// Exit returns how the process ended, once Read has returned io.EOF.
func (t *Terminal) Exit() *Exit {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.exit
}

// Close detaches, and leaves the process running.
func (t *Terminal) Close() error {
	t.detach()
	return nil
}
