package code

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const maxQueuedCells = 64

// codeContext is a queue of cells, and the kernel that runs them. It outlives its kernels.
type codeContext struct {
	service           *Service
	id, language, cwd string
	createdAt         time.Time

	// starting is held from a kernel's launch until it is ready.
	starting sync.Mutex

	mu      sync.Mutex
	kernel  *kernel
	queue   []*cell // The first has its turn.
	deleted bool
}

func (c *codeContext) describe() *guestv1.CodeContext {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &guestv1.CodeContext{Id: c.id, Cwd: c.cwd, Busy: len(c.queue) > 0, CreatedAt: timestamppb.New(c.createdAt)}
}

func (c *codeContext) currentKernel() *kernel {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kernel
}

// ready returns a kernel that is ready, and whether it replaces one that died with variables of which nobody was told.
func (c *codeContext) ready(warm bool) (_ *kernel, lostState bool, err error) {
	c.starting.Lock()
	defer c.starting.Unlock()
	previous := c.currentKernel()
	if previous.alive() {
		return previous, false, nil
	}
	if previous != nil {
		previous.kill("")
		lostState = !previous.wasKilled()
	}
	next, err := c.service.launchKernel(c.language, c.cwd, warm)
	if err != nil {
		return nil, lostState, err
	}
	c.mu.Lock()
	deleted := c.deleted
	c.kernel = next
	c.mu.Unlock()
	if deleted {
		next.kill(wasDeleted)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := next.awaitReady(c.service.processes.After(ctx, startPatience)); err != nil {
		c.forget(next)
		return nil, lostState, err
	}
	return next, lostState, nil
}

// forget drops a dead kernel whose end has been reported.
func (c *codeContext) forget(dead *kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kernel == dead {
		c.kernel = nil
	}
}

// Why the daemon kills a kernel at a caller's word.
const (
	wasRestarted = "its context was restarted"
	wasDeleted   = "its context was deleted"
)

func (c *codeContext) restart() error {
	if previous := c.currentKernel(); previous != nil {
		previous.kill(wasRestarted)
	}
	_, _, err := c.ready(false)
	return err
}

func (c *codeContext) delete() {
	c.mu.Lock()
	c.deleted = true
	last, cells := c.kernel, slices.Clone(c.queue)
	c.mu.Unlock()
	for _, queued := range cells {
		queued.interrupt()
	}
	if last != nil {
		last.kill(wasDeleted)
	}
}

func (c *codeContext) enqueue(next *cell) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) >= maxQueuedCells {
		return problem.New(problem.SandboxLimit, "context %s has %d cells waiting; let them end, or use another context", c.id, maxQueuedCells)
	}
	if c.queue = append(c.queue, next); len(c.queue) == 1 {
		close(next.turn)
	}
	return nil
}

func (c *codeContext) dequeue(done *cell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.Index(c.queue, done)
	if c.queue = slices.Delete(c.queue, at, at+1); at == 0 && len(c.queue) > 0 {
		close(c.queue[0].turn)
	}
}

// find returns a cell that is yet to end, or with no id the one that has its turn. It may return nil.
func (c *codeContext) find(cellID string) *cell {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, queued := range c.queue {
		if cellID == "" || queued.id == cellID {
			return queued
		}
	}
	return nil
}
