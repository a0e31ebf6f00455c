package egress_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
)

// deafUpstream takes the place of every server. It neither reads nor closes.
func deafUpstream(g *guest) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(g.t, err)
	g.t.Cleanup(func() { _ = listener.Close() })
	config := g.Config()
	config.Dialer.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Addr().String())
	}
	g.restart(config)
	g.proxy.SetPatience(20 * time.Millisecond)
	g.proxy.SetPolicy(g.Policy("one.example.com"))
}

// clog writes until the proxy takes no more.
func clog(t *testing.T, conn net.Conn) {
	for block := make([]byte, 1<<20); ; {
		require.NoError(t, conn.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		if n, err := conn.Write(block); n == 0 {
			require.ErrorIs(t, err, os.ErrDeadlineExceeded)
			return
		}
	}
}

func TestAConnectionThatTheGuestHasLeftIsFreedWhateverItsUpstreamDoes(t *testing.T) {
	for name, use := range map[string]func(*guest) *net.TCPConn{
		"a stream": func(g *guest) *net.TCPConn {
			conn := g.dial("one.example.com:22")
			clog(t, conn)
			return conn
		},
		"a request": func(g *guest) *net.TCPConn {
			conn := g.dial("one.example.com:80")
			_, err := io.WriteString(conn, "PUT / HTTP/1.1\r\nHost: one.example.com\r\nContent-Length: 99999999999\r\n\r\n")
			require.NoError(t, err)
			clog(t, conn)
			return conn
		},
		"a half-closed stream": func(g *guest) *net.TCPConn {
			conn := g.dial("one.example.com:22")
			_, err := conn.Write([]byte{0})
			require.NoError(t, errors.Join(err, conn.CloseWrite()))
			return conn
		},
	} {
		g := newGuest(t)
		deafUpstream(g)
		conn := use(g)
		require.Eventually(t, func() bool { return g.proxy.SentBytes() > 0 }, patience, time.Millisecond, name)
		require.Never(t, func() bool { return g.proxy.Connections() < 2 }, 100*time.Millisecond, 10*time.Millisecond, name)
		require.NoError(t, errors.Join(conn.SetLinger(0), conn.Close()))
		require.Eventually(t, func() bool { return g.proxy.Connections() == 0 }, patience, time.Millisecond, name)
	}
}

func TestNoGuestThatStallsHoldsUpADetach(t *testing.T) {
	g := newGuestWithSecret(t)
	g.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for block, err := make([]byte, 1<<16), error(nil); err == nil; {
			_, err = w.Write(block)
		}
	})
	stalls := [][2]string{
		{"one.example.com:22", ""},
		{"one.example.com:80", "GET / HT"},
		{"one.example.com:80", "GET / HTTP/1.1\r\nHost: one."},
		{"one.example.com:80", "PUT / HTTP/1.1\r\nHost: one.example.com\r\nContent-Length: 9\r\n\r\nhalf"},
		{"one.example.com:80", "GET /endless HTTP/1.1\r\nHost: one.example.com\r\n\r\n"},
		{"one.example.com:80", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"},
		{"one.example.com:443", "\x16\x03\x01\x02\x00\x01\x00"},
		{"refused.example.com:443", ""},
		{egresstest.Address + ":53", "\x00\x20half"},
	}
	for _, stall := range stalls {
		_, err := io.WriteString(g.dial(stall[0]), stall[1])
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool { return len(g.Requests()) == 2 && g.proxy.Connections() >= len(stalls) }, patience, time.Millisecond)
	g.proxy.Detach()
	require.Eventually(t, func() bool { return g.proxy.Connections() == 0 }, patience, time.Millisecond)
}
