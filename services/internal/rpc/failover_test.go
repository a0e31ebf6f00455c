package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	patience = 2 * time.Minute
	tick     = 20 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeScheduler answers with its name and the request's body.
type fakeScheduler struct {
	net.Listener
	stop func()
	// While frozen is locked, the scheduler reads nothing, like a stopped process.
	frozen sync.RWMutex
	// work runs before each answer.
	work atomic.Pointer[func(life context.Context) error]
}

func (s *fakeScheduler) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	return freezingConn{conn, s}, err
}

type freezingConn struct {
	net.Conn
	scheduler *fakeScheduler
}

func (c freezingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.scheduler.frozen.RLock()
	defer c.scheduler.frozen.RUnlock()
	return n, err
}

func startScheduler(t *testing.T, authority *Authority, name, address string) *fakeScheduler {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	s := &fakeScheduler{Listener: listener}
	life, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- Serve(life, s, authority.Identity(Peer{Role: Scheduler}, time.Hour), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if work := s.work.Load(); work != nil {
				if err := (*work)(life); err != nil {
					problem.Write(w, r, err)
					return
				}
			}
			_, _ = io.WriteString(w, name+string(body))
		}))
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-ended)
	})
	t.Cleanup(s.stop)
	return s
}

func (s *fakeScheduler) does(work func(life context.Context) error) { s.work.Store(&work) }

type caller struct {
	t       *testing.T
	clients *Clients
}

func newCaller(t *testing.T, authority *Authority, schedulers ...string) caller {
	clients := NewClients(authority.Identity(Peer{Role: Gateway}, time.Hour), schedulers...)
	t.Cleanup(clients.Close)
	return caller{t, clients}
}

// twoSchedulers returns once calls go to both.
func twoSchedulers(t *testing.T) (a, b *fakeScheduler, c caller) {
	t.Parallel()
	authority, err := NewAuthority()
	require.NoError(t, err)
	a, b = startScheduler(t, authority, "a", "127.0.0.1:0"), startScheduler(t, authority, "b", "127.0.0.1:0")
	c = newCaller(t, authority, a.Addr().String(), " "+b.Addr().String())
	c.awaitBoth()
	return a, b, c
}

func (c caller) call() string {
	response, err := c.clients.For(Peer{Role: Scheduler}).Post(SchedulerURL+"/call", "text/plain", strings.NewReader("!"))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if err := problem.FromResponse(response); err != nil {
		return err.Error()
	}
	body, err := io.ReadAll(response.Body)
	assert.NoError(c.t, err)
	return string(body)
}

// twice makes one call for each scheduler's turn.
func (c caller) twice() []string { return []string{c.call(), c.call()} }

func (c caller) awaitBoth() {
	require.EventuallyWithT(c.t, func(t *assert.CollectT) { assert.ElementsMatch(t, []string{"a!", "b!"}, c.twice()) }, patience, tick)
}

func TestCallsPassOverADeadScheduler(t *testing.T) {
	a, b, c := twoSchedulers(t)
	a.does(func(context.Context) error { panic(http.ErrAbortHandler) })
	assert.Equal(t, []string{"b!", "b!"}, c.twice())
	a.stop()
	assert.Equal(t, []string{"b!", "b!"}, c.twice())
	b.stop()
	failure := c.call()
	assert.Contains(t, failure, a.Addr().String())
	assert.Contains(t, failure, b.Addr().String())
}

func TestCallsPassOverAHungSchedulerUntilItIsBack(t *testing.T) {
	a, _, c := twoSchedulers(t)
	a.frozen.Lock()
	assert.Equal(t, []string{"b!", "b!"}, c.twice())
	a.frozen.Unlock()
	c.awaitBoth()
}

func TestACallThatAStoppingSchedulerCutsShortGoesToAnother(t *testing.T) {
	a, _, c := twoSchedulers(t)
	a.does(func(context.Context) error { return problem.New(problem.Unavailable, "the host is down") })
	assert.ElementsMatch(t, []string{"the host is down", "b!"}, c.twice(), "a working scheduler's word is final")
	a.does(func(life context.Context) error {
		go a.stop()
		<-life.Done()
		return problem.New(problem.Unavailable, "cut short")
	})
	assert.Equal(t, []string{"b!", "b!"}, c.twice())
}

func TestASlowCallIsLeftToItsScheduler(t *testing.T) {
	a, _, c := twoSchedulers(t)
	a.does(func(context.Context) error {
		time.Sleep(probeInterval + probeTimeout + 10*tick)
		return nil
	})
	assert.ElementsMatch(t, []string{"a!", "b!"}, c.twice())
}

func TestOneNameStandsForSeveralSchedulers(t *testing.T) {
	t.Parallel()
	authority, err := NewAuthority()
	require.NoError(t, err)
	a := startScheduler(t, authority, "a", "127.0.0.2:0")
	_, port, err := net.SplitHostPort(a.Addr().String())
	require.NoError(t, err)
	b := startScheduler(t, authority, "b", "127.0.0.3:"+port)
	c := newCaller(t, authority, "schedulers.example.com:"+port)
	var found atomic.Pointer[[]string]
	c.clients.schedulers.lookup = func(context.Context, string) ([]string, error) {
		if addresses := found.Load(); addresses != nil {
			return *addresses, nil
		}
		return nil, errors.New("no such name")
	}
	assert.Contains(t, c.call(), "no such name")
	found.Store(&[]string{"127.0.0.2", "127.0.0.3"})
	c.awaitBoth()

	t.Log("Both are replaced by one at another address.")
	a.stop()
	b.stop()
	startScheduler(t, authority, "c", "127.0.0.4:"+port)
	found.Store(&[]string{"127.0.0.4"})
	require.Eventually(t, func() bool { return c.call() == "c!" }, patience, tick)
}

func TestSchedulersMustBeHostsAndPorts(t *testing.T) {
	assert.NoError(t, CheckSchedulers([]string{"example.com:1", " [::1]:7071"}))
	for _, bad := range [][]string{nil, {""}, {"example.com"}, {":7071"}, {"https://example.com:7071"}, {"example.com:1", "example.com:99999"}} {
		assert.Error(t, CheckSchedulers(bad), bad)
	}
}
