package sandbox

import (
	"context"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxPasses bounds the requests that are under way in one sandbox, tunnels included. Each holds two connections.
const maxPasses = 1024

// drainPatience is how long a change waits for the writes that are in its way.
const drainPatience = 2 * time.Second

var errTooManyRequests = problem.New(problem.SandboxLimit,
	"the sandbox has %d requests and streams under way, which is the most; end some, or try again when they have", maxPasses)

// gate admits requests to a guest. Its zero value holds them until it is opened or shut.
type gate struct {
	mutex sync.Mutex
	// Either guest is set, and the gate is open; or refusal, and it is shut; or neither, and requests wait.
	guest   *guestClient
	refusal error
	// exclusive refuses the requests that would change the sandbox.
	exclusive bool

	passes   map[*pass]struct{}
	lastUsed time.Time
	// changed is closed, and replaced, whenever any of the above changes.
	changed chan struct{}
}

// pass is one admitted request.
type pass struct {
	guest  *guestClient
	writes bool
	tunnel bool
	cancel context.CancelCauseFunc
}

// enter admits a request, which must use the returned context and then call leave.
func (g *gate) enter(ctx context.Context, writes bool) (context.Context, *pass, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for {
		switch {
		case g.refusal != nil:
			return nil, nil, g.refusal
		case g.exclusive && writes:
			return nil, nil, errInTransaction
		case len(g.passes) >= maxPasses:
			return nil, nil, errTooManyRequests
		case g.guest != nil:
			ctx, cancel := context.WithCancelCause(ctx)
			admitted := &pass{guest: g.guest, writes: writes, cancel: cancel}
			if g.passes == nil {
				g.passes = map[*pass]struct{}{}
			}
			g.passes[admitted] = struct{}{}
			return ctx, admitted, nil
		}
		if err := g.wait(ctx); err != nil {
			return nil, nil, err
		}
	}
}

// confirm must succeed before an admitted write is acknowledged. It waits while the gate is held, since the sandbox
// may then still go back to an image that lacks the write.
func (g *gate) confirm(ctx context.Context) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for g.guest == nil && g.refusal == nil {
		if err := g.wait(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (g *gate) leave(admitted *pass) {
	admitted.cancel(nil)
	g.set(func() { delete(g.passes, admitted) })
}

func (g *gate) open(guest *guestClient) { g.set(func() { g.guest, g.refusal = guest, nil }) }

// shut refuses new requests.
func (g *gate) shut(refusal error) { g.set(func() { g.guest, g.refusal = nil, refusal }) }

// hold makes new requests wait, and the answers to admitted writes.
func (g *gate) hold() { g.shut(nil) }

func (g *gate) setExclusive(exclusive bool) { g.set(func() { g.exclusive = exclusive }) }

// interrupt cuts the admitted requests short, telling them that the sandbox was, for example, "paused".
func (g *gate) interrupt(what string) {
	g.set(func() {
		for admitted := range g.passes {
			admitted.cancel(problem.New(problem.Interrupted, "the sandbox was %s before the request had ended", what))
		}
	})
}

// drainWriters waits a little for the admitted requests that change the sandbox, and reports whether they ended.
func (g *gate) drainWriters(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for {
		writing := false
		for admitted := range g.passes {
			writing = writing || admitted.writes
		}
		if !writing {
			return true
		}
		if g.wait(ctx) != nil {
			return false
		}
	}
}

// idle returns for how long the open gate has been unused.
func (g *gate) idle() time.Duration {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.guest == nil || g.exclusive || len(g.passes) > 0 {
		return 0
	}
	return time.Since(g.lastUsed)
}

func (g *gate) set(change func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	change()
	g.lastUsed = time.Now()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

// wait lets go of the mutex until the gate changes.
func (g *gate) wait(ctx context.Context) error {
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	changed := g.changed
	g.mutex.Unlock()
	defer g.mutex.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
