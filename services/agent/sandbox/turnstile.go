package sandbox

import (
	"context"
	"sync"
	"time"
)

// A launch that waits, for a template or a slow guest, must not hold up the others. But one that is merely short of
// processors keeps its turn, since each that was let in beside it would be slower still.
const (
	turnCheckEach = 500 * time.Millisecond
	turnChecks    = 10
	// A launch waits if it uses less processor time than leastWork between two checks, and is slow once it has used mostWork.
	leastWork, mostWork = 5 * time.Millisecond, time.Second
)

// turnstile lets as many launches run at once as its capacity, in order of arrival. A crowd that shared the processors
// would all be done only at the end.
type turnstile chan struct{}

// enter waits for a turn. worked tells the launch's processor time. leave may be called more than once.
func (t turnstile) enter(ctx context.Context, worked func() (time.Duration, error)) (leave func(), err error) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	left := make(chan struct{})
	leave = sync.OnceFunc(func() {
		close(left)
		<-t
	})
	go func() {
		defer leave()
		var before time.Duration
		for range turnChecks {
			select {
			case <-left:
				return
			case <-time.After(turnCheckEach):
			}
			work, err := worked()
			if err != nil || work-before < leastWork || work >= mostWork {
				return
			}
			before = work
		}
	}()
	return leave, nil
}
