package sandbox

import (
	"context"
	"errors"
	"net/http"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

// maxTunnels bounds the connections into one sandbox.
const maxTunnels = 256

// relayTunnel joins a gateway to a port in the sandbox. The sandbox counts as busy for as long as that lasts.
func (s *sandbox) relayTunnel(w http.ResponseWriter, r *http.Request) error {
	port, err := tunnel.ParsePort(r.URL.Query().Get("port"))
	if err != nil {
		return err
	}
	ctx, admitted, err := s.gate.enter(r.Context(), true)
	if err != nil {
		return err
	}
	defer s.gate.leave(admitted)
	if err := s.gate.makeTunnel(admitted); err != nil {
		return err
	}
	dialling, cancel := context.WithTimeout(ctx, guestTimeout)
	defer cancel()
	guest, err := tunnel.Dial(dialling, admitted.guest.RoundTrip, guestURL, port)
	if problem.Is(err, problem.PortClosed) || problem.Is(err, problem.SandboxLimit) {
		return err
	} else if err != nil {
		return interruption(ctx)
	}
	defer guest.Close()
	if gateway, err := tunnel.Accept(w); err == nil {
		tunnel.Join(ctx, gateway, guest)
	}
	return nil
}

// interruption explains why an admitted request got no answer.
func interruption(ctx context.Context) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	return problem.New(problem.Interrupted, "the sandbox stopped answering before the request had ended")
}

// makeTunnel marks a pass that can change the sandbox but may never end, so that it is cut and not waited for.
func (g *gate) makeTunnel(admitted *pass) (err error) {
	g.set(func() {
		open := 0
		for other := range g.passes {
			if other.tunnel {
				open++
			}
		}
		if open >= maxTunnels {
			err = problem.New(problem.SandboxLimit, "the sandbox has %d connections to its ports, which is the most; close some", open)
			return
		}
		admitted.writes, admitted.tunnel = false, true
	})
	return err
}

// cutTunnels is for a transaction, whose rollback would undo what a program had acknowledged through one.
func (g *gate) cutTunnels() {
	g.set(func() {
		for admitted := range g.passes {
			if admitted.tunnel {
				admitted.cancel(errInTransaction)
			}
		}
	})
}
