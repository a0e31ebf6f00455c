package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

const (
	eventsInterval    = 500 * time.Millisecond
	longestEventRetry = 30 * time.Second
)

type pruneEventsJob struct{}

func (pruneEventsJob) Kind() string { return "prune_events" }

func (s *Scheduler) pruneEvents(ctx context.Context) error {
	retention := audit.Retention{Days: s.config.AuditRetentionDays, AwaitExport: telemetry.Exports("LOGS")}
	if err := errors.Join(webhooks.Prune(ctx, s.pool), audit.Prune(ctx, s.pool, retention)); err != nil && ctx.Err() == nil {
		slog.ErrorContext(ctx, "old events could not be removed", "error", err)
	}
	return nil
}

// startEvents seals audit events and passes them on, and returns a function that stops it and waits. Every replica
// does this, not River's leader alone, so that followers and webhooks do not wait for an election.
func (s *Scheduler) startEvents(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	if telemetry.Exports("LOGS") {
		exporter, err := audit.NewExporter(ctx, s.pool)
		if err != nil {
			cancel()
			return nil, fmt.Errorf("set up the export of audit events: %w", err)
		}
		group.Go(func() {
			keepUp(ctx, "export audit events", longestEventRetry, exporter.Export)
			_ = exporter.Close(ctx) // It has nothing left to send.
		})
	}
	group.Go(func() {
		keepUp(ctx, "seal audit events", time.Second, func(ctx context.Context) (bool, error) { return audit.SealAll(ctx, s.pool) })
	})
	group.Go(func() { keepUp(ctx, "dispatch webhooks", time.Second, webhooks.NewQueue(s.pool).Dispatch) })
	group.Go(func() {
		keepUp(ctx, "expire approvals", time.Second, func(ctx context.Context) (bool, error) { return approvals.Sweep(ctx, s.pool) })
	})
	return func() {
		cancel()
		group.Wait()
	}, nil
}

// keepUp repeats step until ctx ends: at once while it has more to do, and ever more slowly while it fails.
func keepUp(ctx context.Context, what string, longestRetry time.Duration, step func(context.Context) (more bool, err error)) {
	var complained time.Time
	for delay := time.Duration(0); clock.Sleep(ctx, delay) == nil; {
		switch more, err := step(ctx); {
		case err != nil:
			if ctx.Err() == nil && time.Since(complained) > time.Minute {
				complained = time.Now()
				slog.WarnContext(ctx, "could not "+what+"; trying again", "error", err)
			}
			delay = min(max(2*delay, eventsInterval), longestRetry)
		case more:
			delay = 0
		default:
			delay = eventsInterval
		}
	}
}
