package ops

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// countingContext counts the functions that wait for its end.
type countingContext struct {
	context.Context //nolint:containedctx // It is a context.
	waiting         atomic.Int32
}

// Value hides the inner context, with which package context would register directly.
func (*countingContext) Value(any) any { return nil }

func (c *countingContext) AfterFunc(f func()) func() bool {
	c.waiting.Add(1)
	return context.AfterFunc(c.Context, f)
}

func TestRenewalsLeaveNothingOnARequestsContext(t *testing.T) {
	inner, end := context.WithCancel(t.Context())
	request := &countingContext{Context: inner}
	stale, spoil := context.WithCancel(t.Context())
	spoil()
	renewals := 0
	followVerdicts(request, &verdict{fresh: stale}, func(last *verdict) *verdict {
		if renewals++; renewals == 100 {
			end()
			return nil
		}
		return last
	})
	<-inner.Done()
	assert.LessOrEqual(t, request.waiting.Load(), int32(1))
}
