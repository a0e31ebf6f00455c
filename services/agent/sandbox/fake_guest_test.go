package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// daemon plays a guest's daemon on one connection, until the agent closes it. A nil one answers no dial.
type daemon func(conn net.Conn)

// answering reads a request, sends text, and then neither says more nor closes.
func answering(text string) daemon {
	return func(conn net.Conn) {
		from := bufio.NewReader(conn)
		if request, err := http.ReadRequest(from); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(conn, text)
		}
	}
}

// fakeDriver runs nothing.
type fakeDriver struct{ driver.Driver }

func (fakeDriver) Info() driver.Info {
	return driver.Info{Capabilities: []string{driver.MemorySnapshot}}
}

func (fakeDriver) Save(_ context.Context, _ driver.Machine, _ string, _ driver.SaveOptions, stopping func() error) (driver.Saved, error) {
	return driver.Saved{}, stopping()
}

func (fakeDriver) Continue(context.Context, driver.Machine) error { return nil }

// fakeGuest is a running sandbox that has only a folder and a daemon. It is for a synctest bubble, in which the real
// timeouts take no time, and which fails if a goroutine is left.
type fakeGuest struct {
	*sandbox
	t *testing.T
	// died is for the test to close.
	died chan struct{}
	// open counts the connections that the agent has yet to close.
	open atomic.Int32
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

func newFakeGuest(t *testing.T, serve daemon) *fakeGuest {
	dir := t.TempDir()
	m := &Manager{
		config: Config{DataDir: dir}, life: t.Context(), transacting: t.Context(), host: driver.Host{Templates: &cache.Templates{}},
		cgroups:   &cgroup.Parent{Dirs: map[string]string{"pids": filepath.Join(dir, "cgroups")}},
		sandboxes: map[string]*sandbox{}, deleted: map[string]burial{},
	}
	var err error
	g := &fakeGuest{t: t, died: make(chan struct{})}
	g.sandbox, err = m.findOrAdd(ids.New(), 1, record{
		State: running, Epoch: 1, Shape: image.Shape{Template: cache.EmptyTemplate, MemoryMiB: 64, DiskMiB: 64},
	})
	require.NoError(t, err)
	require.NoError(t, g.makeDir())
	g.machine = g.newMachine(fakeDriver{}, &network.Link{}, false)
	g.machine.watch, g.machine.unwatched = &launch.Watch{Exited: g.died}, make(chan struct{})
	g.machine.guest = newGuestClient(func(ctx context.Context) (net.Conn, error) {
		if serve == nil {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		near, far := net.Pipe()
		g.open.Add(1)
		go serve(far)
		return countedConn{near, sync.OnceFunc(func() { g.open.Add(-1) })}, nil
	}, time.Second)
	g.gate.open(g.machine.guest)
	return g
}

// remove requires that a delete is immediate, and that nothing is left.
func (g *fakeGuest) remove() {
	began := time.Now()
	_, err := g.manager.Delete(g.t.Context(), &agentv1.DeleteRequest{SandboxId: g.id})
	require.NoError(g.t, err)
	require.Less(g.t, time.Since(began), time.Second)
	time.Sleep(time.Second)
	require.Zero(g.t, g.open.Load(), "connections are left")
	var passes int
	g.gate.set(func() { passes = len(g.gate.passes) })
	require.Zero(g.t, passes)
	require.NoDirExists(g.t, g.dir)
	time.Sleep(guestTimeout) // A dial outlasts its request, since there is no link whose end would stop it.
}

// relay plays a gateway, which gives up after a time unless that is zero.
func (g *fakeGuest) relay(method, target string, body io.Reader, patience time.Duration) *httptest.ResponseRecorder {
	ctx, cancel := context.WithTimeout(g.t.Context(), cmp.Or(patience, math.MaxInt64/2))
	defer cancel()
	answer := httptest.NewRecorder()
	g.manager.Relay(answer, httptest.NewRequestWithContext(ctx, method, target, body), g.id, 1)
	return answer
}
