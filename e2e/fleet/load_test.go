package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
)

// The load is light, and bounded in all that it holds. Its clients together want more than their quota.
const (
	steadyClients = 2
	steadyQuota   = 3
	sandboxesEach = 3
	snapshotsEach = 1
	shortestRest  = 200 * time.Millisecond
	longestRest   = 4 * time.Second
)

// startLoad keeps the steady clients busy until the test ends.
func (f *fleet) startLoad(t *testing.T) {
	f.steady = f.newLedger(t, "steady", steadyQuota)
	f.aimed = f.newLedger(t, "aimed", 10).newClient(rand.New(rand.NewPCG(*seed, 0)))
	ctx, stop := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	for i := range steadyClients {
		c := f.steady.newClient(rand.New(rand.NewPCG(*seed, uint64(1+i))))
		clients.Go(func() {
			for ctx.Err() == nil {
				// A slow machine gets fewer steps, so that the load never crowds out the scenarios.
				time.Sleep(min(shortestRest+2*c.step(), longestRest))
			}
		})
	}
	t.Cleanup(func() {
		stop()
		clients.Wait()
		t.Logf("the steady load's steps: %v", f.steady.steps)
	})
}

// move is a step that a client could take. Its subject is nil for a create.
type move struct {
	name    string
	subject *entry
	take    func() error
}

func (c *client) moves() (moves []move) {
	snapshots := len(slices.DeleteFunc(slices.Clone(c.entries), func(e *entry) bool { return !e.snapshot }))
	room := len(c.entries)-snapshots < sandboxesEach
	offer := func(possible bool, name string, subject *entry, take func(*entry) error) {
		if possible {
			moves = append(moves, move{name, subject, func() error { return take(subject) }})
		}
	}
	// Each new sandbox shows at once what it was born with.
	thenWrite := func(made *entry, err error) error {
		if err != nil {
			return err
		}
		return c.excuse(made, c.write(made))
	}
	create := func(from *entry) error { return thenWrite(c.create(from, nil)) }
	offer(room, "create", nil, create)
	for _, e := range c.entries {
		offer(e.running(), "write", e, c.write)
		offer(e.running(), "write", e, c.write)
		offer(e.running(), "pause", e, c.pause)
		offer(e.paused, "resume", e, c.resume)
		offer(!e.snapshot && snapshots < snapshotsEach, "snapshot", e, func(e *entry) error {
			_, err := c.snapshot(e)
			return err
		})
		offer(!e.snapshot && room, "fork", e, func(e *entry) error { return thenWrite(c.fork(e)) })
		offer(e.snapshot && room, "create from a snapshot", e, create)
		offer(e.snapshot || !room, "delete", e, c.delete)
	}
	return moves
}

// step returns how long it took.
func (c *client) step() time.Duration {
	c.quiet.RLock()
	defer c.quiet.RUnlock()
	moves := c.moves()
	next := moves[c.random.IntN(len(moves))]
	began := time.Now()
	err := next.take()
	if refused, full := refusedWith(err, "quota_exceeded"); full && refused.Quota.Used+refused.Quota.Requested > c.quota {
		next.name, err = "refused by the quota", nil
	}
	if err = c.excuse(next.subject, err); err != nil {
		err = fmt.Errorf("%s: %w", next.name, err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.steps[next.name]++
	c.faults = errors.Join(c.faults, err)
	return time.Since(began)
}
