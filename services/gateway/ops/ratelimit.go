package ops

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
)

const (
	limitedTenants = 100_000
	// redisRest is for how long a Redis that has failed is left alone, so that few requests wait for it.
	redisRest = time.Second
)

// rateLimiter holds each tenant to a rate, with a burst of one second's worth. Gateways share the count through
// Redis, and without it each keeps its own.
type rateLimiter struct {
	// shared is nil if the gateway has no Redis.
	shared  *redis_rate.Limiter
	timeout time.Duration
	// failedAt is nil while Redis answers.
	failedAt atomic.Pointer[time.Time]

	mutex sync.Mutex
	own   *simplelru.LRU[string, *rate.Limiter]
}

func newRateLimiter(config Config) *rateLimiter {
	limiter := &rateLimiter{timeout: config.RedisTimeout}
	limiter.own, _ = simplelru.NewLRU[string, *rate.Limiter](limitedTenants, nil) // It fails only for a size below 1.
	if config.Redis != nil {
		limiter.shared = redis_rate.NewLimiter(config.Redis.WithTimeout(config.RedisTimeout))
	}
	return limiter
}

// admit counts a request. Zero is no limit, and costs nothing.
func (l *rateLimiter) admit(ctx context.Context, tenantID string, perSecond int64) error {
	if perSecond == 0 {
		return nil
	}
	allowed, answered := l.askRedis(ctx, tenantID, int(perSecond))
	if !answered {
		allowed = l.askOwn(tenantID, int(perSecond))
	}
	if allowed {
		return nil
	}
	refusal := problem.New(problem.RateLimited,
		"the quota %s has a limit of %d with %[2]d used; wait as Retry-After says, or ask a platform admin to raise it",
		quota.Rate, perSecond)
	refusal.Quota = &problem.Quota{Name: quota.Rate, Limit: perSecond, Used: perSecond, Requested: 1}
	return refusal
}

func (l *rateLimiter) askRedis(ctx context.Context, tenantID string, perSecond int) (allowed, answered bool) {
	// After a rest, one request tries again for all.
	failed := l.failedAt.Load()
	if l.shared == nil || failed != nil && (time.Since(*failed) < redisRest || !l.failedAt.CompareAndSwap(failed, new(time.Now()))) {
		return false, false
	}
	// A caller who hangs up must not pass for an outage.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.timeout)
	defer cancel()
	result, err := l.shared.Allow(ctx, tenantID, redis_rate.PerSecond(perSecond))
	if err != nil {
		if l.failedAt.Swap(new(time.Now())) == nil {
			slog.WarnContext(ctx, "Redis does not answer, so this gateway limits rates by itself", "error", err)
		}
		return false, false
	}
	if failed != nil {
		l.failedAt.Store(nil)
		slog.InfoContext(ctx, "Redis answers again")
	}
	return result.Allowed > 0, true
}

func (l *rateLimiter) askOwn(tenantID string, perSecond int) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	bucket, found := l.own.Get(tenantID)
	if !found || bucket.Burst() != perSecond {
		bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		l.own.Add(tenantID, bucket)
	}
	return bucket.Allow()
}
