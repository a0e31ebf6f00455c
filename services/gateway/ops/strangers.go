package ops

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	rememberedSources = 10_000
	// allSources is how many sources' allowances all of them have together.
	allSources = 10
	// costlyShare divides the allowance for a check that costs far more than a query.
	costlyShare = 10
	// failureRest holds the checks that wait and then fail to 1,000 a second.
	failureRest = time.Millisecond
	// costlyWait bounds a line that a flood could make minutes long.
	costlyWait = 10 * time.Second
)

var errCrowded = problem.New(problem.Unavailable, "too many credentials are being checked; try again shortly")

// strangers paces the work that is done before a caller is known. Each kind has its own line, so that a slow check
// keeps no quick one waiting.
type strangers struct{ lookups, probes, passwords, providers, signatures *turnstile }

func newStrangers(perSecond int) strangers {
	costly := func() *turnstile {
		gate := newTurnstile(max(perSecond/costlyShare, 1))
		gate.longestWait = costlyWait
		return gate
	}
	return strangers{
		lookups: newTurnstile(perSecond), probes: newTurnstile(perSecond),
		passwords: costly(), providers: costly(), signatures: costly(),
	}
}

// LookUpForStranger runs an adapter's own query for a request whose caller is not yet known.
func (s *Service) LookUpForStranger(ctx context.Context, query func() error) error {
	return s.strangers.lookups.pass(ctx, query)
}

// turnstile lets each source begin so many checks in a second, and makes the rest run one at a time. It refuses none
// outright, since a good credential cannot be told from a bad one beforehand, and both may come through one proxy.
type turnstile struct {
	perSecond int
	bySource  *lru.Cache[string, *rate.Limiter]
	all       *rate.Limiter
	turn      chan struct{}
	// longestWait is 0 where checks are so quick that the limit on connections bounds the wait.
	longestWait time.Duration
}

func newTurnstile(perSecond int) *turnstile {
	bySource, _ := lru.New[string, *rate.Limiter](rememberedSources) // It fails only for a size below 1.
	all := allSources * perSecond
	return &turnstile{perSecond: perSecond, bySource: bySource, all: rate.NewLimiter(rate.Limit(all), all), turn: make(chan struct{}, 1)}
}

func (t *turnstile) pass(ctx context.Context, check func() error) error {
	if request := arrivalOf(ctx); request == nil || t.allows(request.source) {
		return check()
	}
	var tooLong <-chan time.Time
	if t.longestWait > 0 {
		tooLong = time.After(t.longestWait)
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-tooLong:
		return errCrowded
	case <-ctx.Done():
		return ctx.Err()
	}
	err := check()
	if err != nil {
		time.Sleep(failureRest)
	}
	return err
}

func (t *turnstile) allows(source string) bool {
	own, found := t.bySource.Get(source)
	if !found {
		own = rate.NewLimiter(rate.Limit(t.perSecond), t.perSecond)
		if earlier, raced, _ := t.bySource.PeekOrAdd(source, own); raced {
			own = earlier
		}
	}
	return own.Allow() && t.all.Allow()
}
