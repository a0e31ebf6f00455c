package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	poolInterval = time.Second
	// A pool waits between tries for twice as long after each failure, until a machine is taken or it has long been well.
	firstBackoff, longestBackoff = time.Second, 5 * time.Minute
)

var errStandbyDied = problem.New(problem.RuntimeFailed, "a machine stopped answering while it waited")

// Pool asks the host to keep machines waiting. A start of the same shape takes one.
type Pool struct {
	ID      string
	Shape   image.Shape
	Minimum int
}

// PoolStatus tells how a pool fares.
type PoolStatus struct {
	Pool
	Ready int
	// Taken counts the sandboxes that began in the pool since the manager was opened.
	Taken int64
	// Problem says why the pool is not being filled.
	Problem string
}

// pools is the host's pools. Its mutex guards all of them.
type pools struct {
	mutex sync.Mutex
	all   []*pool
	room  PoolRoom
	taken map[string]int64
	// filled yields when a pool has reached its minimum.
	filled chan struct{}
}

// pool never changes its shape. A new version of a template makes a new one.
type pool struct {
	Pool
	end  context.CancelFunc
	wake chan struct{}

	// ready is oldest first.
	ready   []*sandbox
	filling *sandbox

	problem string
	backoff time.Duration
	retryAt time.Time
}

// SetPools replaces the host's pools. The machines of one that is gone, or has another shape now, are removed.
func (m *Manager) SetPools(wanted []Pool, room PoolRoom) {
	m.pools.mutex.Lock()
	defer m.pools.mutex.Unlock()
	if m.life.Err() != nil {
		return
	}
	before := m.pools.all
	m.pools.all, m.pools.room = nil, room
	taken := map[string]int64{}
	for _, want := range wanted {
		taken[want.ID] = m.pools.taken[want.ID]
		if at := slices.IndexFunc(before, func(p *pool) bool { return p.ID == want.ID && p.Shape == want.Shape }); at >= 0 {
			p := before[at]
			if p.Minimum != want.Minimum {
				p.Minimum = want.Minimum
				nudge(p.wake)
			}
			m.pools.all, before = append(m.pools.all, p), slices.Delete(before, at, at+1)
			continue
		}
		ctx, end := context.WithCancel(m.life)
		p := &pool{Pool: want, end: end, wake: make(chan struct{}, 1)}
		m.pools.all = append(m.pools.all, p)
		m.background.Go(func() { m.keepPool(ctx, p) })
	}
	m.pools.taken = taken
	for _, p := range before {
		p.end()
	}
}

// Pools returns the state of the pools, in the order in which they were set.
func (m *Manager) Pools() []PoolStatus {
	m.pools.mutex.Lock()
	defer m.pools.mutex.Unlock()
	statuses := make([]PoolStatus, len(m.pools.all))
	for i, p := range m.pools.all {
		statuses[i] = PoolStatus{Pool: p.Pool, Taken: m.pools.taken[p.ID], Problem: p.problem}
		for _, standby := range p.ready {
			if standby.current().State == starting {
				statuses[i].Ready++
			}
		}
	}
	return statuses
}

// PoolFills yields after a pool has reached its minimum.
func (m *Manager) PoolFills() <-chan struct{} { return m.pools.filled }

// take removes a standby from its pool, for good.
func (ps *pools) take(shape image.Shape) (*pool, *sandbox) {
	ps.mutex.Lock()
	defer ps.mutex.Unlock()
	for _, p := range ps.all {
		if p.Shape != shape {
			continue
		}
		if at := slices.IndexFunc(p.ready, func(s *sandbox) bool { return s.current().State == starting }); at >= 0 {
			standby := p.ready[at]
			p.ready = slices.Delete(p.ready, at, at+1)
			return p, standby
		}
	}
	return nil, nil
}

func (ps *pools) noteTaken(p *pool, worked bool) {
	ps.mutex.Lock()
	defer ps.mutex.Unlock()
	if worked {
		ps.taken[p.ID]++
		p.backoff, p.retryAt = 0, time.Time{}
	}
	nudge(p.wake)
}

// fail needs the pools' mutex.
func (p *pool) fail(reason string) {
	if time.Since(p.retryAt) > 2*longestBackoff {
		p.backoff = 0
	}
	p.backoff = min(max(2*p.backoff, firstBackoff), longestBackoff)
	p.problem, p.retryAt = reason, time.Now().Add(p.backoff)
}

// keepPool keeps a pool at its minimum until ctx ends, and then empties it.
func (m *Manager) keepPool(ctx context.Context, p *pool) {
	for {
		ended := ctx.Err() != nil
		unwanted, short := m.pools.review(p, ended)
		for _, standby := range unwanted {
			standby.discard()
		}
		if ended {
			return
		} else if short && m.addStandby(ctx, p) {
			continue
		}
		select {
		case <-ctx.Done():
		case <-p.wake:
		case <-time.After(poolInterval):
		}
	}
}

// review takes the dead and the surplus out of a pool, and reports whether it is time to add one.
func (ps *pools) review(p *pool, ended bool) (unwanted []*sandbox, short bool) {
	ps.mutex.Lock()
	defer ps.mutex.Unlock()
	if ended {
		p.Minimum = 0
	}
	var kept []*sandbox
	for _, standby := range p.ready {
		if alive := standby.current().State == starting; alive && len(kept) < p.Minimum {
			kept = append(kept, standby)
			continue
		} else if !alive {
			p.fail(errStandbyDied.Detail)
		}
		unwanted = append(unwanted, standby)
	}
	if p.ready = kept; len(kept) == p.Minimum {
		p.problem = ""
	}
	return unwanted, len(kept) < p.Minimum && time.Now().After(p.retryAt)
}

// addStandby reports whether it did.
func (m *Manager) addStandby(ctx context.Context, p *pool) bool {
	m.awaitLull(ctx)
	standby := m.reserveStandby(p)
	if standby == nil {
		return false
	}
	err := standby.standBy(ctx)
	var reason string
	if err != nil && standby.ended() == nil {
		reason = standby.explain(ctx, "start a machine for the pool", err).Detail
	}

	m.pools.mutex.Lock()
	// One that had to give way is no longer the pool's.
	added := err == nil && p.filling == standby
	if p.filling = nil; added {
		p.ready, p.problem = append(p.ready, standby), ""
	} else if reason != "" {
		p.fail(reason)
	}
	if added && len(p.ready) == p.Minimum {
		nudge(m.pools.filled)
	}
	m.pools.mutex.Unlock()
	if !added {
		standby.discard()
	}
	return added
}

// checkStandbys keeps the standbys frozen, and finds those that died without their process ending.
func (m *Manager) checkStandbys() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-time.After(standbyCheckEach):
		}
		m.pools.mutex.Lock()
		for _, p := range m.pools.all {
			for _, standby := range p.ready {
				go standby.checkStandby() // Whoever ends the standby waits for it.
			}
		}
		m.pools.mutex.Unlock()
	}
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
