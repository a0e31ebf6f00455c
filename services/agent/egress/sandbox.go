package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox/glovebox/services/internal/deadpeer"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// Sandbox is one sandbox's proxy. It outlasts pauses, and costs no goroutine while it is not attached.
type Sandbox struct {
	config Config
	id     string
	names  *nameTable
	vault  *vault
	tally  *tally
	// patience is that of each connection's guard.
	patience time.Duration

	upload, download *rate.Limiter
	queries          *rate.Limiter
	sent             atomic.Int64
	// streams counts the HTTP/2 requests that are being answered, refused ones included.
	streams atomic.Int64

	// mutex makes a decision and a change of policy exclude each other, so that no connection slips between them.
	mutex       sync.Mutex
	rules       *rules
	spent       *spentGrants
	expiry      *time.Timer
	connections map[*connection]struct{}
	// admitted counts connections that are not being refused.
	admitted, upstreams, exchanges int
	detach                         func()
}

// NewSandbox returns a proxy that allows nothing yet. It keeps in dir what must outlast the agent.
func NewSandbox(config Config, id, dir string) *Sandbox {
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	config.MaxBytesPerSecond = cmp.Or(config.MaxBytesPerSecond, DefaultMaxBytesPerSecond)
	s := &Sandbox{
		config: config, id: id, patience: deadpeer.Patience,
		names:       newNameTable(dir),
		vault:       &vault{sandboxID: id, fetch: config.Secrets},
		tally:       &tally{sandboxID: id, record: config.Record},
		upload:      rate.NewLimiter(rate.Inf, chunkBytes),
		download:    rate.NewLimiter(rate.Inf, chunkBytes),
		queries:     rate.NewLimiter(queriesPerSecond, queriesPerSecond),
		spent:       newSpentGrants(dir),
		connections: map[*connection]struct{}{},
	}
	s.SetPolicy(nil)
	return s
}

// SetPolicy puts a policy in force unless it is older than the present one, and ends the connections that it does not allow.
func (s *Sandbox) SetPolicy(policy *agentv1.Policy) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.rules == nil || policy.GetVersion() >= s.rules.policy.GetVersion() {
		s.enforce(policy)
	}
}

func (s *Sandbox) enforce(policy *agentv1.Policy) {
	s.rules = compile(policy, s.config, time.Now())
	for _, limiter := range []*rate.Limiter{s.upload, s.download} {
		limiter.SetLimit(rate.Limit(s.rules.bytesPerSecond))
		limiter.SetBurst(max(chunkBytes, int(s.rules.bytesPerSecond/burstsPerSecond)))
	}
	for c := range s.connections {
		if !c.justified() {
			c.end()
		}
	}
	s.tally.askAfresh()
	s.watchExpiry()
}

// watchExpiry keeps a timer only while the sandbox is attached.
func (s *Sandbox) watchExpiry() {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if next := s.rules.nextExpiry; s.detach != nil && !next.IsZero() {
		s.expiry = time.AfterFunc(time.Until(next), func() {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.enforce(s.rules.policy)
		})
	}
}

// Attach serves a link's sockets until Detach, which closes them. The sandbox must not be attached already.
func (s *Sandbox) Attach(streams net.Listener, queries *net.UDPConn) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.detach = func() {
		cancel()
		_, _ = streams.Close(), queries.Close()
		s.Disconnect()
		serving.Wait()
	}
	s.enforce(s.rules.policy) // Grants may have expired meanwhile.
	serving.Go(func() { s.serveQueries(ctx, queries) })
	serving.Go(func() { s.accept(ctx, streams, &serving) })
}

// Attached reports whether the sandbox is between Attach and Detach.
func (s *Sandbox) Attached() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.detach != nil
}

// Detach ends every connection, records what has only been counted so far, and forgets the secrets.
func (s *Sandbox) Detach() {
	s.mutex.Lock()
	detach := s.detach
	s.detach = nil
	s.watchExpiry()
	s.mutex.Unlock()
	if detach != nil {
		detach()
		s.tally.flush()
		s.vault.forget()
		s.names.unload()
	}
}

// Disconnect resets every connection. A guest that is saved after that does not wait on them when it is restored.
func (s *Sandbox) Disconnect() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for c := range s.connections {
		c.end()
	}
}

// SentBytes returns how much has been written to upstreams since NewSandbox.
func (s *Sandbox) SentBytes() int64 { return s.sent.Load() }

func (s *Sandbox) currentRules() *rules {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.rules
}

func (s *Sandbox) accept(ctx context.Context, streams net.Listener, serving *sync.WaitGroup) {
	for pace := rate.NewLimiter(connectionsPerSecond, connectionsPerSecond); pace.Wait(ctx) == nil; {
		guest, err := streams.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // The host is out of descriptors.
			continue
		}
		c := s.newConnection(ctx, guest)
		if !s.add(c) {
			c.end()
			c.report(nil, refusedForLimit(c.target))
			continue
		}
		serving.Go(func() {
			defer s.remove(c)
			c.serve()
		})
	}
}

func (s *Sandbox) add(c *connection) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c.ctx.Err() != nil || len(s.connections) >= s.rules.maxConnections+spareConnections {
		return false
	}
	s.connections[c] = struct{}{}
	openConnections.Add(c.ctx, 1)
	return true
}

func (s *Sandbox) remove(c *connection) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c.close()
	if c.admitted {
		s.admitted--
	}
	delete(s.connections, c)
	openConnections.Add(c.ctx, -1)
}
