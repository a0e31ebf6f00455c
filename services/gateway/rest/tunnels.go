package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const tunnelBlockBytes = 32 << 10

var (
	errTunnelDone = errors.New("both directions have ended")
	errTunnelCut  = problem.New(problem.Interrupted, "the connection was cut")
)

func (write streamed) VisitOpenTunnelResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) OpenTunnel(ctx context.Context, request api.OpenTunnelRequestObject) (api.OpenTunnelResponseObject, error) {
	return streamed(func(w http.ResponseWriter) error {
		ctx, release := s.ops.UntilTakenOver(ctx, who(ctx), request.Sandbox)
		defer release()
		port, err := s.ops.DialPort(ctx, who(ctx), ops.PortRef{SandboxID: request.Sandbox, Port: request.Port})
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		socket, err := accept(w, exchangeOf(ctx).request)
		if err != nil {
			port.Reset()
			return err
		}
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		t := &socketTunnel{socket: socket, port: port, end: end}

		// The library drops the connection when a read's or a write's context ends, and the client would not learn why.
		lasting := context.WithoutCancel(ctx)
		var group sync.WaitGroup
		group.Go(func() { end(t.toPort(lasting)) })
		group.Go(func() { t.toClient(lasting) })
		group.Go(func() { s.ping(ctx, socket) })
		<-ctx.Done()
		if cause := context.Cause(ctx); errors.Is(cause, errTunnelDone) {
			_, _ = port.Close(), socket.Close(websocket.StatusNormalClosure, "")
		} else {
			port.Reset()
			_ = socket.Close(websocket.StatusGoingAway, problemOf(ctx, cause).Code)
		}
		group.Wait()
		return nil
	}), nil
}

// socketTunnel joins a WebSocket to a port. An empty frame ends a direction.
type socketTunnel struct {
	socket *websocket.Conn
	port   *ops.PortConn
	end    context.CancelCauseFunc
	ended  atomic.Int32
}

func (t *socketTunnel) directionEnded() {
	if t.ended.Add(1) == 2 {
		t.end(errTunnelDone)
	}
}

// toPort goes on reading after the client's end, to answer pings and to notice when the client leaves.
func (t *socketTunnel) toPort(ctx context.Context) error {
	block := make([]byte, tunnelBlockBytes)
	for open := true; ; {
		kind, frame, err := t.socket.Reader(ctx)
		if err != nil {
			return errTunnelCut
		}
		if kind != websocket.MessageBinary || !open {
			return invalid("a tunnel takes binary frames, up to an empty one")
		}
		written, err := io.CopyBuffer(t.port, frame, block)
		if err != nil {
			return errTunnelCut
		}
		if open = written > 0; !open {
			_ = t.port.CloseWrite() // The other direction finds out if it is gone.
			t.directionEnded()
		}
	}
}

func (t *socketTunnel) toClient(ctx context.Context) {
	for block := make([]byte, tunnelBlockBytes); ; {
		n, err := t.port.Read(block)
		switch {
		case n > 0 && t.socket.Write(ctx, websocket.MessageBinary, block[:n]) != nil:
		case err == nil:
			continue
		case errors.Is(err, io.EOF) && t.socket.Write(ctx, websocket.MessageBinary, nil) == nil:
			t.directionEnded()
			return
		}
		t.end(errTunnelCut)
		return
	}
}
