package ops

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// handBackMargin is how long a sandbox outlives a lease, for its agent to extend it again.
const handBackMargin = time.Minute

var errNotAPerson = problem.New(problem.Forbidden, "only a person can take control or hand it back; sign in to the dashboard")

// TakeOver gives a person control of a sandbox for the length of a lease, or renews theirs.
func (s *Service) TakeOver(ctx context.Context, who auth.Principal, sandboxID, reason string, lease time.Duration) (held db.Takeover, err error) {
	sandbox, err := s.requirePerson(ctx, who, sandboxID)
	if err != nil {
		return held, err
	}
	if slices.Contains(endedStates, sandbox.State) {
		return held, ended(sandbox)
	}
	err = s.changeTakeover(ctx, sandboxID, func(ctx context.Context, q *db.Queries) (err error) {
		held, err = q.TakeOver(ctx, db.TakeOverParams{
			SandboxID: sandboxID, TenantID: who.TenantID, UserID: who.UserID, SessionID: who.SessionID, Reason: reason,
			ExpiresAt: earlier(time.Now().Add(lease), who.ExpiresAt),
		})
		if violates(err, foreignKeyViolation) {
			return errSignedOut
		} else if err == nil && held.UserID != who.UserID {
			return takenOver(held)
		}
		return err
	})
	// The agent can no longer keep the sandbox alive. Twice the margin spares most renewals this call.
	if err == nil && sandbox.ExpiresAt != nil && sandbox.ExpiresAt.Before(held.ExpiresAt.Add(handBackMargin)) {
		longer := Settings{TimeoutSeconds: uint32((lease + 2*handBackMargin).Seconds())}
		if _, err := s.UpdateSandbox(ctx, who, sandboxID, longer); err != nil {
			slog.InfoContext(ctx, "a sandbox may time out while it is taken over", "sandbox", sandboxID, "error", err)
		}
	}
	return held, err
}

// HandBack ends a takeover, for its holder or an owner.
func (s *Service) HandBack(ctx context.Context, who auth.Principal, sandboxID string) error {
	if _, err := s.requirePerson(ctx, who, sandboxID); err != nil {
		return err
	}
	return s.changeTakeover(ctx, sandboxID, func(ctx context.Context, q *db.Queries) error {
		held, err := q.LockTakeover(ctx, sandboxID)
		if err != nil {
			return ifMissing(err, nil)
		}
		if held.UserID != who.UserID && who.Require(auth.MembersWrite) != nil {
			return problem.New(problem.Forbidden, "user:%s has control, and only they or an owner can hand it back", held.UserID)
		}
		return q.EndTakeover(ctx, sandboxID)
	})
}

func (s *Service) requirePerson(ctx context.Context, who auth.Principal, sandboxID string) (db.Sandbox, error) {
	if err := who.Require(auth.CommandsWrite); err != nil {
		return db.Sandbox{}, err
	}
	sandbox, err := s.sandbox(ctx, who, sandboxID)
	if err == nil && !who.IsSession() {
		err = errNotAPerson
	}
	return sandbox, err
}

// changeTakeover returns once this gateway heeds the change.
func (s *Service) changeTakeover(ctx context.Context, sandboxID string, step func(context.Context, *db.Queries) error) error {
	err := s.queries.EndTakeoverIfExpired(ctx, sandboxID)
	if err == nil {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return step(ctx, s.queries.WithTx(tx)) })
	}
	if err == nil {
		err = s.readTakeovers(ctx, time.Now())
	}
	return databaseError(ctx, err)
}

// GetTakeover returns a sandbox's takeover, or nil as soon as it has none, waiting for that as long as patience.
func (s *Service) GetTakeover(ctx context.Context, who auth.Principal, sandboxID string, patience time.Duration) (*db.Takeover, error) {
	if err := s.requireSandbox(ctx, who, auth.SandboxesRead, sandboxID); err != nil {
		return nil, err
	}
	if err := s.readTakeovers(ctx, time.Now()); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; {
		view := s.takeovers.view.Load()
		held := view.of(who.TenantID, sandboxID)
		if held == nil || !time.Now().Before(deadline) {
			return held, nil
		}
		select {
		case <-view.replaced:
		case <-time.After(time.Until(earlier(deadline, held.ExpiresAt))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func takenOver(held db.Takeover) error {
	var reason string
	if held.Reason != "" {
		reason = " (" + held.Reason + ")"
	}
	return problem.New(problem.TakenOver,
		"a person has taken control of sandbox %s%s; wait with GET /v1/sandboxes/%[1]s/takeover?wait_seconds=60, and then try again",
		held.SandboxID, reason)
}

// bars reports whether a takeover keeps a caller from acting in its sandbox. A token is never the person, whoever made
// it, but the person's own link to a port is, and strangers go on visiting a public port.
func bars(held *db.Takeover, who auth.Principal) bool {
	switch {
	case held == nil, who.Actor == audit.Anonymous:
		return false
	case who.UserID != held.UserID:
		return true
	default:
		ownLink := len(who.TokenIDs) == 1 && who.Actor == "token:"+who.TokenIDs[0]+":link" &&
			slices.Equal(who.Scopes, []auth.Scope{auth.PortsConnect})
		return !who.IsSession() && !ownLink
	}
}

// RequireControl refuses a caller while another has taken the sandbox over. It reads nothing from the database, unless
// followTakeovers has fallen behind.
func (s *Service) RequireControl(ctx context.Context, who auth.Principal, sandboxID string) error {
	if err := RequireReach(who, sandboxID); err != nil {
		return err
	}
	if err := s.readTakeovers(ctx, time.Now().Add(-s.config.CredentialLifetime)); err != nil {
		return err
	}
	if held := s.takeovers.view.Load().of(who.TenantID, sandboxID); bars(held, who) {
		return takenOver(*held)
	}
	return nil
}

// requireChangeable is requireSandbox for what a takeover refuses.
func (s *Service) requireChangeable(ctx context.Context, who auth.Principal, scope auth.Scope, sandboxID string) error {
	if err := s.requireSandbox(ctx, who, scope, sandboxID); err != nil {
		return err
	}
	return s.RequireControl(ctx, who, sandboxID)
}

// acts reports whether a delivery can change what happens in the sandbox.
func (d *delivery) acts() bool {
	return d.scope == auth.PortsConnect || !d.readOnly && (d.scope == auth.CommandsWrite || d.scope == auth.FilesWrite)
}

// cutByTakeover runs work that feeds a sandbox for a while, and ends it if a person takes over meanwhile.
func (s *Service) cutByTakeover(ctx context.Context, d delivery, work func(context.Context) error) error {
	if err := cmp.Or(d.who.Require(d.scope), s.RequireControl(ctx, d.who, d.sandboxID)); err != nil {
		return err
	}
	ctx, release := s.UntilTakenOver(ctx, d.who, d.sandboxID)
	defer release()
	err := work(ctx)
	if cause := context.Cause(ctx); err != nil && problem.Is(cause, problem.TakenOver) {
		return cause
	}
	return err
}
