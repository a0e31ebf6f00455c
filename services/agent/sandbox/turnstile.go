package sandbox

import (
	"context"
	"sync"
	"time"
)

// longestTurn keeps a launch that waits, for a template or a slow guest, from holding up the others.
const longestTurn = 500 * time.Millisecond

// turnstile lets as many launches run at once as its capacity, in order of arrival. A crowd that shared the processors
// would all be done only at the end.
type turnstile chan struct{}

// enter waits for a turn. leave may be called more than once.
func (t turnstile) enter(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	leave = sync.OnceFunc(func() { <-t })
	time.AfterFunc(longestTurn, leave)
	return leave, nil
}
