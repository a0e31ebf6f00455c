package sandbox

import (
	"context"
	"sync"
	"time"
)

// calls does the work for a key once, and gives the same result to every caller that names the key.
type calls[T any] struct {
	mutex sync.Mutex
	byKey map[string]*call[T]
}

type call[T any] struct {
	done   chan struct{}
	result T
	err    error
}

// do runs work unless it is running or was kept. keep says for how long to keep a result.
func (c *calls[T]) do(ctx context.Context, key string, work func() (T, error), keep func(error) time.Duration) (T, error) {
	c.mutex.Lock()
	if earlier, found := c.byKey[key]; found {
		c.mutex.Unlock()
		select {
		case <-earlier.done:
			return earlier.result, earlier.err
		case <-ctx.Done():
			var none T
			return none, context.Cause(ctx)
		}
	}
	if c.byKey == nil {
		c.byKey = map[string]*call[T]{}
	}
	this := &call[T]{done: make(chan struct{})}
	c.byKey[key] = this
	c.mutex.Unlock()

	this.result, this.err = work()
	forget := func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		delete(c.byKey, key)
	}
	if lifetime := keep(this.err); lifetime > 0 {
		time.AfterFunc(lifetime, forget)
	} else {
		forget()
	}
	close(this.done)
	return this.result, this.err
}

func keepForLateCalls(error) time.Duration { return lateCallWindow }
