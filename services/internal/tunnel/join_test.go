package tunnel

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	briefPatience = 50 * time.Millisecond
	// longWait is only ever waited out by a failing test.
	longWait = time.Minute
)

func socketPair(t *testing.T) (near, far *Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	accepted, err := listener.Accept()
	require.NoError(t, err)
	near, far = &Conn{Conn: dialled}, &Conn{Conn: accepted}
	t.Cleanup(func() { near.Reset(); far.Reset() })
	return near, far
}

// clogged returns a tunnel that is full of what its client has sent, since its program has read nothing.
func clogged(t *testing.T) (client, program *Conn, sent int64, ended <-chan struct{}) {
	client, a := socketPair(t)
	program, b := socketPair(t)
	done := make(chan struct{})
	go func() {
		defer close(done)
		join(t.Context(), a, b, briefPatience)
	}()
	for block := make([]byte, 1<<20); ; {
		require.NoError(t, client.SetWriteDeadline(time.Now().Add(4*briefPatience)))
		n, err := client.Write(block)
		if sent += int64(n); n == 0 {
			require.ErrorIs(t, err, os.ErrDeadlineExceeded)
			require.NoError(t, program.SetDeadline(time.Now().Add(longWait)))
			return client, program, sent, done
		}
	}
}

func TestACloggedTunnelNoticesItsClientLeave(t *testing.T) {
	t.Parallel()
	client, program, _, ended := clogged(t)
	client.Reset()
	select {
	case <-ended:
	case <-time.After(longWait):
		require.Fail(t, "the tunnel is still held")
	}
	_, err := io.Copy(io.Discard, program)
	require.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestACloggedTunnelLosesNothingWhileItsClientStays(t *testing.T) {
	t.Parallel()
	client, program, sent, _ := clogged(t)
	require.NoError(t, client.CloseWrite())
	received, err := io.Copy(io.Discard, program)
	require.NoError(t, err)
	require.Equal(t, sent, received)
}
