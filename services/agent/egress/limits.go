package egress

import (
	"context"
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox/glovebox/services/internal/deadpeer"
)

const (
	// connectionsPerSecond and queriesPerSecond bound the work that one guest can cause the host. More must wait.
	connectionsPerSecond = 500
	queriesPerSecond     = 2000
	// spareConnections are beyond a sandbox's limit, for being told why they are refused.
	spareConnections = 64
	// multiplexing is how many requests, and connections to upstreams, a sandbox may have for each connection of its limit.
	multiplexing = 2

	chunkBytes      = 32 << 10
	burstsPerSecond = 20
	maxHeaderBytes  = 64 << 10

	dialTimeout = 20 * time.Second
	// greetingTimeout is how long a connection that must be read may stay silent. An emulated guest on a busy host can
	// take most of a minute to load its certificates.
	greetingTimeout = 2 * time.Minute
	// serverFirstTimeout is that for a refused one on a port where the client may be waiting for the server.
	serverFirstTimeout = time.Second
	idleTimeout        = 5 * time.Minute
)

// throttled is the guest's side of a connection, held to the sandbox's bandwidth in each direction.
type throttled struct {
	net.Conn
	ctx              context.Context
	upload, download *rate.Limiter
	guard            *deadpeer.Guard
}

// portion keeps a slow stream even, and each wait short enough for a new limit to be felt soon.
func portion(data []byte, limiter *rate.Limiter) []byte {
	return data[:min(len(data), chunkBytes, max(1, int(limiter.Limit()/4)))]
}

func (t throttled) Read(buffer []byte) (int, error) {
	n, err := t.Conn.Read(portion(buffer, t.upload))
	t.guard.Moved()
	if err := t.upload.WaitN(t.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}

func (t throttled) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		part := portion(data[written:], t.download)
		if err = t.download.WaitN(t.ctx, len(part)); err == nil {
			var n int
			n, err = t.Conn.Write(part)
			written += n
			t.guard.Moved()
		}
	}
	return written, err
}

func (t throttled) CloseWrite() error { return closeWrite(t.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// reset closes a connection so that its peer cannot take the end for a proper one.
func reset(conn net.Conn) {
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0) // It may be closed already.
	}
	_ = conn.Close()
}
