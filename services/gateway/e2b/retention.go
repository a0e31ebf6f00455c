package e2b

import (
	"context"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	minRetentionSeconds = 3600
	maxRetentionSeconds = 100 * 365 * 24 * 3600
	retentionInterval   = 5 * time.Second
	retentionActor      = "system"
)

func checkRetention(seconds *int64) error {
	if seconds != nil && (*seconds < minRetentionSeconds || *seconds > maxRetentionSeconds) {
		return invalid("pausedRetentionSeconds is %d; give a value from %d to %d", *seconds, minRetentionSeconds, int64(maxRetentionSeconds))
	}
	return nil
}

func (c *call) setRetention() (any, error) {
	var asked struct {
		Seconds *int64 `json:"pausedRetentionSeconds"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	} else if err := checkRetention(asked.Seconds); err != nil {
		return nil, err
	} else if _, err := c.sandbox(); err != nil {
		return nil, err
	} else if err := c.Ops.RequireControl(c.ctx(), c.Who, c.SandboxID); err != nil {
		return nil, err
	}
	c.details["paused_retention_seconds"] = asked.Seconds
	return nil, c.queries.SetE2BRetention(c.ctx(), db.SetE2BRetentionParams{
		SandboxID: c.SandboxID, Settings: settings{Native: true}.encode(), RetentionSeconds: asked.Seconds,
	})
}

// Maintain deletes the sandboxes that have been paused for longer than their clients asked, until ctx ends.
func (s *Server) Maintain(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-time.After(retentionInterval):
			if err := s.enforceRetention(ctx); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "could not look for sandboxes past their retention", "error", err)
			}
		case <-ctx.Done():
		}
	}
}

func (s *Server) enforceRetention(ctx context.Context) error {
	due, err := s.queries.ListE2BSandboxesPastRetention(ctx, "")
	for _, row := range due {
		// It may have been resumed, or deleted by another gateway, while those before it went.
		if still, err := s.queries.ListE2BSandboxesPastRetention(ctx, row.ID); err != nil {
			return err
		} else if len(still) == 0 {
			continue
		}
		who := auth.Principal{TenantID: row.TenantID, Actor: retentionActor, Scopes: []auth.Scope{auth.SandboxesWrite}}
		action := &audit.Action{Name: "sandbox.delete", Who: who, SandboxID: row.ID, Details: audit.Details{"reason": "its paused retention passed"}}
		if err := s.Ops.Audit().Begin(ctx, action, nil); err != nil {
			return err
		}
		if err := s.Ops.Audit().Finish(ctx, action, s.Ops.DeleteSandbox(ctx, who, row.ID)); err != nil {
			return err
		}
	}
	return err
}
