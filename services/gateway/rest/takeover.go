package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// sizeInterval is how often a watched terminal is asked for its size, since a guest does not announce a change.
const sizeInterval = time.Second

func (s *server) GetTakeover(ctx context.Context, request api.GetTakeoverRequestObject) (api.GetTakeoverResponseObject, error) {
	held, err := s.ops.GetTakeover(ctx, who(ctx), request.Sandbox, time.Duration(request.Params.WaitSeconds)*time.Second)
	return api.GetTakeover200JSONResponse{Takeover: takeoverOf(held)}, err
}

func (s *server) TakeOver(ctx context.Context, request api.TakeOverRequestObject) (api.TakeOverResponseObject, error) {
	held, err := s.ops.TakeOver(ctx, who(ctx), request.Sandbox, request.Body.Reason, time.Duration(request.Body.LeaseSeconds)*time.Second)
	return api.TakeOver200JSONResponse{Takeover: takeoverOf(&held)}, err
}

func (s *server) HandBack(ctx context.Context, request api.HandBackRequestObject) (api.HandBackResponseObject, error) {
	return api.HandBack204Response{}, s.ops.HandBack(ctx, who(ctx), request.Sandbox)
}

func takeoverOf(held *db.Takeover) api.Takeover {
	if held == nil {
		return api.Takeover{}
	}
	return api.Takeover{Holder: "user:" + held.UserID, Reason: held.Reason, StartedAt: held.StartedAt.UTC(), ExpiresAt: held.ExpiresAt.UTC()}
}

func (write streamed) VisitWatchTerminalResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) WatchTerminal(ctx context.Context, request api.WatchTerminalRequestObject) (api.WatchTerminalResponseObject, error) {
	return streamed(func(w http.ResponseWriter) error {
		ctx, detach := context.WithCancelCause(ctx)
		defer detach(nil)
		process := ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process}
		size, err := s.ops.GetTerminalSize(ctx, who(ctx), process)
		if err != nil {
			return err
		}
		output, err := s.ops.WatchTerminal(ctx, who(ctx), process, request.Params.Cursor)
		if err != nil {
			return err
		}
		defer output.Close()
		socket, err := accept(w, exchangeOf(ctx).request)
		if err != nil {
			return err
		}
		watched := &terminal{server: s, socket: socket, process: process}
		watched.sendSize(ctx, size)
		watched.serve(ctx, detach, output, func() { detach(watched.refuseInput(ctx)) }, func() { watched.relaySize(ctx, size) })
		return nil
	}), nil
}

func (t *terminal) refuseInput(ctx context.Context) error {
	if _, _, err := t.socket.Read(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	return invalid("a terminal that is only watched takes no frames; attach to it to type or resize")
}

// relaySize passes over failures, which the output meets too and explains.
func (t *terminal) relaySize(ctx context.Context, shown *guestv1.TerminalSize) {
	ticker := time.NewTicker(sizeInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if size, err := t.server.ops.GetTerminalSize(ctx, who(ctx), t.process); err == nil && (size.Cols != shown.Cols || size.Rows != shown.Rows) {
			shown = size
			t.sendSize(ctx, size)
		}
	}
}

func (t *terminal) sendSize(ctx context.Context, size *guestv1.TerminalSize) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.server.config.IdleTimeout)
	defer cancel()
	// A failed write closes the socket, which ends its reader.
	_ = wsjson.Write(ctx, t.socket, api.TerminalResize{Type: api.TerminalResizeTypeResize, Cols: int(size.Cols), Rows: int(size.Rows)})
}
