package conformance

import (
	"bytes"
	"crypto/rand"
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

// The ports of echoServer, each on one address alone.
const (
	loopbackPort = 7001 + iota
	loopback6Port
	linkPort
)

// echoServer answers a connection, once it has ended, with all that it sent.
const echoServer = `exec python3 -S -c '
import selectors, socket
events = selectors.DefaultSelector()
for family, address in (socket.AF_INET, ("127.0.0.1", 7001)), (socket.AF_INET6, ("::1", 7002)), (socket.AF_INET, ("` + guestlink.GuestIP + `", 7003)):
    events.register(socket.create_server(address, family=family, backlog=512), selectors.EVENT_READ)
while True:
    for key, _ in events.select():
        if key.data is None:
            events.register(key.fileobj.accept()[0], selectors.EVENT_READ, bytearray())
        elif block := key.fileobj.recv(65536):
            key.data.extend(block)
        else:
            events.unregister(key.fileobj)
            with key.fileobj as peer:
                peer.sendall(key.data)
'`

func (b *box) tryTunnel(t *testing.T, port int) (*tunnel.Conn, error) {
	conn, err := tunnel.Dial(t.Context(), b.client.Do, guestURL, port)
	if err == nil {
		t.Cleanup(conn.Reset)
		err = conn.SetDeadline(time.Now().Add(patience))
	}
	return conn, err
}

func (b *box) tunnel(t *testing.T, port int) *tunnel.Conn {
	t.Helper()
	conn, err := b.tryTunnel(t, port)
	require.NoError(t, err)
	return conn
}

func requireEcho(t *testing.T, conn *tunnel.Conn, size int) {
	t.Helper()
	sent := make([]byte, size)
	_, _ = rand.Read(sent)
	_, err := conn.Write(sent)
	require.NoError(t, err)
	require.NoError(t, conn.CloseWrite())
	got, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sent, got), "%d bytes came back of %d", len(got), size)
}

func requireCut(t *testing.T, conn *tunnel.Conn) {
	t.Helper()
	_, err := io.ReadAll(conn)
	require.ErrorContains(t, err, "reset", "a cut must not look like an end")
}

func TestTunnels(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime, func(spec *agentv1.Spec) { spec.IdleTimeoutSeconds = 1 })
		serve := func() { b.startJob(t, echoServer); b.waitUntil(t, "(: </dev/tcp/"+guestlink.GuestIP+"/7003)") }
		serve()
		for _, port := range []int{loopbackPort, loopback6Port, linkPort} {
			requireEcho(t, b.tunnel(t, port), 1<<20)
		}
		daemon, _ := strconv.Atoi(guestlink.Port)
		for port, code := range map[int]problem.Code{7999: problem.PortClosed, daemon: problem.InvalidRequest, daemon + 1<<16: problem.InvalidRequest} {
			_, err := b.tryTunnel(t, port)
			requireProblem(t, code, err)
		}

		// An open one keeps the sandbox busy, and outlives a snapshot.
		idle := func() bool { return host.Sandboxes()[b.id].Idle }
		held := b.tunnel(t, loopbackPort)
		assert.Never(t, idle, 1500*time.Millisecond, 50*time.Millisecond)
		b.snapshot(t)
		requireEcho(t, held, 10)
		require.Eventually(t, idle, patience, 20*time.Millisecond)

		held = b.tunnel(t, loopbackPort)
		_, err := b.transactions.Transact(t.Context(), &agentv1.TransactRequest{Exec: execRequest("true")})
		require.NoError(t, err)
		requireCut(t, held)

		held = b.tunnel(t, loopbackPort)
		b.pause(t)
		requireCut(t, held)
		_, err = b.tryTunnel(t, loopbackPort)
		requireProblem(t, problem.SandboxPaused, err)
		if b.resume(t); !savesMemory(runtime) {
			serve()
		}
		require.Eventually(t, idle, patience, 20*time.Millisecond, "a tunnel that was cut still counts")
		held = b.tunnel(t, loopbackPort)

		// The bound is the agent's, so one runtime shows it.
		if runtime.Isolation == driver.UserspaceKernel {
			for range 255 {
				b.tunnel(t, loopbackPort)
			}
			_, err = b.tryTunnel(t, loopbackPort)
			requireProblem(t, problem.SandboxLimit, err)
			b.run(t, "true")
		}
		b.delete(t)
		requireCut(t, held)
	})
}
