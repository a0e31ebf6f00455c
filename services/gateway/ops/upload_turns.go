package ops

import (
	"context"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxUploadsAtOnce = 4
	uploadPatience   = time.Minute
)

// uploadTurns bounds each tenant's uploads, since a few compressed bytes take much memory and disk before they count.
type uploadTurns struct{ byTenant sync.Map }

func (u *uploadTurns) enter(ctx context.Context, tenantID string) (leave func(), err error) {
	found, _ := u.byTenant.LoadOrStore(tenantID, make(chan struct{}, maxUploadsAtOnce))
	turns := found.(chan struct{}) //nolint:forcetypeassert // The map holds nothing else.
	select {
	case turns <- struct{}{}:
		return func() { <-turns }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(uploadPatience):
		return nil, problem.New(problem.RateLimited, "%d uploads are under way already; send this one when they have ended", maxUploadsAtOnce)
	}
}
