package volume

import (
	"context"
	"sync"
	"time"
)

const (
	// longestWait is how long a mount keeps its sandbox's turn while it waits for its guest, or for a sync.
	longestWait = 2 * time.Millisecond
	// So many saves run on a host at once, and as many fetches. Each takes tens of megabytes.
	transfersPerHost, transfersPerTenant = 4, 2
)

// byOwner keeps a value for each owner while anyone uses it.
type byOwner[T any] struct {
	mutex  sync.Mutex
	values map[string]T
	users  map[string]int
}

// join returns the owner's value, which is fresh if it had none.
func (b *byOwner[T]) join(owner string, fresh T) (value T, leave func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.values == nil {
		b.values, b.users = map[string]T{}, map[string]int{}
	}
	if b.users[owner]++; b.users[owner] == 1 {
		b.values[owner] = fresh
	}
	return b.values[owner], func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if b.users[owner]--; b.users[owner] == 0 {
			delete(b.values, owner)
			delete(b.users, owner)
		}
	}
}

// share is what all of one sandbox's mounts have of the agent: one core, and the memory that a single mount could fill.
type share struct {
	// turn guards the rest. It is taken before a volume's mutex and only by these mounts, so no other sandbox waits for it.
	turn chan struct{}
	// openFiles is the sum of the mounts' own.
	openFiles int
	listing   listing
	listedBy  *Mount
}

func (s *share) takeTurn() { s.turn <- struct{}{} }
func (s *share) endTurn()  { <-s.turn }

// endTurnAfter ends the turn when wait returns, or sooner if it blocks. Ending it first would let a guest keep a core
// busy for each mount with calls that never block.
func (s *share) endTurnAfter(wait func() error) error {
	lapse := time.AfterFunc(longestWait, s.endTurn)
	err := wait()
	if lapse.Stop() {
		s.endTurn()
	}
	return err
}

// slots bounds saves, or fetches, so that one tenant leaves room for others.
type slots struct {
	host    chan struct{}
	tenants byOwner[chan struct{}]
}

func newSlots() *slots { return &slots{host: make(chan struct{}, transfersPerHost)} }

// run waits for a slot, and runs work in it.
func (s *slots) run(ctx context.Context, tenantID string, work func() error) error {
	own, leave := s.tenants.join(tenantID, make(chan struct{}, transfersPerTenant))
	defer leave()
	for _, taken := range []chan struct{}{own, s.host} {
		select {
		case taken <- struct{}{}:
			defer func() { <-taken }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return work()
}
