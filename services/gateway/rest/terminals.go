package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const maxFrameBytes = 1 << 20

func (s *server) CreateTerminal(ctx context.Context, request api.CreateTerminalRequestObject) (api.CreateTerminalResponseObject, error) {
	body := request.Body
	process, err := s.ops.StartProcess(ctx, who(ctx), seed(ctx), request.Sandbox, &guestv1.StartRequest{
		Command: &guestv1.Command{
			Shell: body.Command, Argv: body.Argv, Cwd: body.Cwd, Env: body.Env, User: body.User,
			TimeoutMs: uint64(body.TimeoutSeconds) * 1000,
		},
		Terminal: &guestv1.TerminalSize{Cols: uint32(body.Cols), Rows: uint32(body.Rows)},
	})
	return api.CreateTerminal201JSONResponse(processOf(process)), err
}

func (s *server) AttachTerminal(ctx context.Context, request api.AttachTerminalRequestObject) (api.AttachTerminalResponseObject, error) {
	return streamed(func(w http.ResponseWriter) error {
		ctx, detach := context.WithCancelCause(ctx)
		defer detach(nil)
		process := ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process}
		output, err := s.ops.AttachTerminal(ctx, who(ctx), process, request.Params.Cursor)
		if err != nil {
			return err
		}
		defer output.Close()
		socket, err := accept(w, exchangeOf(ctx).request)
		if err != nil {
			return err
		}
		attached := &terminal{server: s, socket: socket, process: process}
		attached.serve(ctx, detach, output, func() { detach(attached.relayInput(ctx)) })
		return nil
	}), nil
}

// accept upgrades the connection, or returns a problem with nothing written.
func accept(w http.ResponseWriter, r *http.Request) (*websocket.Conn, error) {
	socket, err := websocket.Accept(upgradeOnly{w}, r, nil)
	if err != nil {
		return nil, invalid("connect with a WebSocket client: %s",
			strings.TrimPrefix(err.Error(), "failed to accept WebSocket connection: "))
	}
	socket.SetReadLimit(maxFrameBytes)
	return socket, nil
}

// upgradeOnly swallows the plain-text errors of the WebSocket library.
type upgradeOnly struct{ http.ResponseWriter }

func (w upgradeOnly) Unwrap() http.ResponseWriter    { return w.ResponseWriter }
func (w upgradeOnly) Write(data []byte) (int, error) { return len(data), nil }
func (w upgradeOnly) WriteHeader(status int) {
	if status == http.StatusSwitchingProtocols {
		w.ResponseWriter.WriteHeader(status)
	}
}

// terminal is one client's attachment. The library drops the connection when a read's or a write's context ends,
// so those contexts are kept apart from the attachment's, whose end must still be explained to the client.
type terminal struct {
	server  *server
	socket  *websocket.Conn
	process ops.ProcessRef
}

// serve relays the output until it or ctx ends, with other work beside it.
func (t *terminal) serve(ctx context.Context, detach context.CancelCauseFunc, output *ops.Output, beside ...func()) {
	var group sync.WaitGroup
	for _, work := range beside {
		group.Go(work)
	}
	group.Go(func() { t.server.ping(ctx, t.socket) })
	t.relayOutput(ctx, output)
	detach(nil)
	_ = t.socket.Close(websocket.StatusNormalClosure, "") // It closes the connection even if the client is gone.
	group.Wait()
}

func (t *terminal) relayOutput(ctx context.Context, output *ops.Output) {
	cursor := output.Cursor()
	for {
		event, err := output.Next(ctx)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			_ = t.send(ctx, nil, api.OutputEvent{Type: api.OutputEventTypeError, Cursor: cursor, Error: problemOf(ctx, err)})
			return
		}
		cursor = event.Cursor
		shown := outputEventOf(event)
		if event.Data != nil {
			shown.Type = api.OutputEventTypeCursor
		}
		if t.send(ctx, event.Data, shown) != nil {
			return
		}
	}
}

func (t *terminal) send(ctx context.Context, data []byte, event api.OutputEvent) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.server.config.IdleTimeout)
	defer cancel()
	if data != nil {
		if err := t.socket.Write(ctx, websocket.MessageBinary, data); err != nil {
			return err
		}
	}
	return wsjson.Write(ctx, t.socket, event)
}

func (t *terminal) relayInput(ctx context.Context) error {
	for {
		kind, data, err := t.socket.Read(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		if kind == websocket.MessageBinary {
			err = t.server.ops.WriteStdin(ctx, who(ctx), t.process, data, false)
		} else {
			err = t.resize(ctx, data)
		}
		// Typing into what has just ended is no fault, and the output will tell how it ended.
		if err != nil && !problem.Is(err, problem.WrongState) {
			return err
		}
	}
}

func (t *terminal) resize(ctx context.Context, frame []byte) error {
	spec := t.server.spec
	frame, err := spec.checkJSON("a text frame", frame, spec.schemas["TerminalResize"].Value)
	if err != nil {
		return err
	}
	var size api.TerminalResize
	if err := json.Unmarshal(frame, &size); err != nil {
		return err
	}
	return t.server.ops.ResizeTerminal(ctx, who(ctx), t.process, &guestv1.TerminalSize{Cols: uint32(size.Cols), Rows: uint32(size.Rows)})
}

// ping keeps proxies from closing a quiet connection, and lets TCP find a dead one. A missing pong proves nothing,
// since it may be queued behind input that the terminal has not taken yet.
func (s *server) ping(ctx context.Context, socket *websocket.Conn) {
	ticker := time.NewTicker(s.config.KeepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.IdleTimeout)
			_ = socket.Ping(wait)
			cancel()
		}
	}
}
