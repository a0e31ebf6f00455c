package deadpeer

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const (
	briefSilence = time.Second
	patience     = time.Minute
)

// pair returns the two ends of a connection, of which the first is watched.
func pair(t *testing.T) (near, far *net.TCPConn) {
	t.Helper()
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	accepted, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), accepted.Close() })
	watch(dialled, briefSilence)
	require.NoError(t, dialled.SetDeadline(time.Now().Add(patience)))
	return dialled.(*net.TCPConn), accepted.(*net.TCPConn)
}

// deafen drops every packet that comes for the connection.
func deafen(t *testing.T, conn *net.TCPConn) {
	t.Helper()
	socket, err := conn.SyscallConn()
	require.NoError(t, err)
	dropAll := &unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	require.NoError(t, socket.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, dropAll)
	}))
	require.NoError(t, err)
}

func TestASilentPeerIsNoticed(t *testing.T) {
	for name, request := range map[string]string{"while idle": "", "after a request": "hello"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			near, far := pair(t)
			deafen(t, far)
			_, err := io.WriteString(near, request)
			require.NoError(t, err)
			_, err = near.Read(make([]byte, 1))
			require.Error(t, err)
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		})
	}
}

func TestAPeerThatDoesNotReadIsKept(t *testing.T) {
	t.Parallel()
	near, far := pair(t)
	const size = 64 << 20
	written := make(chan error, 1)
	go func() {
		_, err := near.Write(make([]byte, size))
		written <- err
	}()
	select {
	case err := <-written:
		require.Fail(t, "the write did not wait for the reader", "%v", err)
	case <-time.After(4 * briefSilence):
	}
	_, err := io.CopyN(io.Discard, far, size)
	require.NoError(t, err)
	require.NoError(t, <-written)
}
