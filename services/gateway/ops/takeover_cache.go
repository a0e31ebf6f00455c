package ops

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	takeoverNotice = "takeovers:"
	takeoverRetry  = 250 * time.Millisecond
)

// takeoverView is every takeover of the installation, which are few since each needs a person. It never changes.
type takeoverView struct {
	held map[routeKey]db.Takeover
	// readAt is before the read began.
	readAt   time.Time
	replaced chan struct{}
}

// of returns nil if nobody has control.
func (v *takeoverView) of(tenantID, sandboxID string) *db.Takeover {
	if held, found := v.held[routeKey{tenantID, sandboxID}]; found && time.Now().Before(held.ExpiresAt) {
		return new(held)
	}
	return nil
}

// feeder is an open request that a takeover would end.
type feeder struct {
	who       auth.Principal
	sandboxID string
	end       context.CancelCauseFunc
}

func (f *feeder) heed(view *takeoverView) {
	if held := view.of(f.who.TenantID, f.sandboxID); bars(held, f.who) {
		f.end(takenOver(*held))
	}
}

type takeoverCache struct {
	view atomic.Pointer[takeoverView]
	// reading is held while the table is read, and stale holds a wish that it be read again.
	reading, stale chan struct{}
	feeders        sync.Map
}

func newTakeoverCache() *takeoverCache {
	c := &takeoverCache{reading: make(chan struct{}, 1), stale: make(chan struct{}, 1)}
	c.view.Store(&takeoverView{replaced: make(chan struct{})})
	return c
}

// heed takes any notice of the channel access_changed.
func (c *takeoverCache) heed(notice string) {
	if notice == takeoverNotice {
		select {
		case c.stale <- struct{}{}:
		default:
		}
	}
}

// UntilTakenOver returns a context that ends, with a problem as its cause, once a takeover bars the caller.
func (s *Service) UntilTakenOver(ctx context.Context, who auth.Principal, sandboxID string) (guarded context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	open := &feeder{who, sandboxID, end}
	if who.Reaches(sandboxID) {
		s.takeovers.feeders.Store(open, nil)
		open.heed(s.takeovers.view.Load())
	}
	return ctx, func() {
		s.takeovers.feeders.Delete(open)
		end(nil)
	}
}

// readTakeovers sees to it that the view is no older than since.
func (s *Service) readTakeovers(ctx context.Context, since time.Time) error {
	c := s.takeovers
	if c.view.Load().readAt.After(since) {
		return nil
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.view.Load().readAt.After(since) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, bookkeepingTimeout)
	defer cancel()
	view := &takeoverView{held: map[routeKey]db.Takeover{}, readAt: time.Now(), replaced: make(chan struct{})}
	rows, err := s.queries.ListTakeovers(ctx)
	if err != nil {
		return databaseError(ctx, err)
	}
	for _, row := range rows {
		view.held[routeKey{row.TenantID, row.SandboxID}] = row
	}
	close(c.view.Swap(view).replaced)
	if len(rows) > 0 {
		for key := range c.feeders.Range {
			if open, ok := key.(*feeder); ok {
				open.heed(view)
			}
		}
	}
	return nil
}

// followTakeovers keeps the view fresh, and removes the takeovers whose lease has run out, which records their end.
func (s *Service) followTakeovers(ctx context.Context) {
	for {
		next := time.Now().Add(s.config.CredentialLifetime / 3)
		if s.readTakeovers(ctx, time.Now()) != nil {
			next = time.Now().Add(time.Second) // It has logged why.
		}
		var due bool
		for _, held := range s.takeovers.view.Load().held {
			next, due = earlier(next, held.ExpiresAt), due || time.Now().After(held.ExpiresAt)
		}
		if due {
			if err := s.queries.EndExpiredTakeovers(ctx); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "could not remove the takeovers that have expired", "error", err)
			}
		}
		select {
		case <-s.takeovers.stale:
		case <-time.After(max(time.Until(next), takeoverRetry)):
		case <-ctx.Done():
			return
		}
	}
}
