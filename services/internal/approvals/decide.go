package approvals

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Decision is an approver's answer.
type Decision string

// The decisions.
const (
	Once   Decision = "once"
	Timed  Decision = "timed"
	Always Decision = "always"
	Deny   Decision = "deny"
)

// Ruling is a decision with its terms.
type Ruling struct {
	Decision Decision
	// Duration is how long the grant lasts. Timed needs it, and Once may have it.
	Duration time.Duration
	Note     string
}

// change runs step on an approval as it stands once its sandbox is locked.
func change(ctx context.Context, pool *pgxpool.Pool, who auth.Principal, id string, step func(pgx.Tx, Approval) error) (a Approval, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if a, err = Get(ctx, tx, who, id); err != nil {
			return err
		}
		if _, err = lockSandbox(ctx, tx, a.TenantID, a.SandboxID); err != nil {
			return err
		}
		if a, err = first(ctx, tx, `SELECT `+columns+` FROM approvals WHERE id = $1 FOR NO KEY UPDATE`, id); err != nil {
			return err
		}
		if err = step(tx, a); err != nil {
			return err
		}
		a, err = Get(ctx, tx, who, id)
		return err
	})
	return a, err
}

// Decide answers a pending approval. The same caller's same decision again changes nothing, and is no error.
func Decide(ctx context.Context, pool *pgxpool.Pool, who auth.Principal, id string, ruling Ruling) (Approval, error) {
	switch timed := ruling.Duration > 0; {
	case ruling.Decision == Timed && !timed:
		return Approval{}, problem.New(problem.InvalidRequest, "the decision timed needs duration_seconds; give that")
	case timed && (ruling.Decision == Always || ruling.Decision == Deny):
		return Approval{}, problem.New(problem.InvalidRequest, "duration_seconds goes only with the decisions timed and once; leave it out")
	}
	return change(ctx, pool, who, id, func(tx pgx.Tx, a Approval) error {
		switch {
		case a.DecidedBy == who.Actor && a.Decision == ruling.Decision && a.duration() == ruling.Duration:
			return nil
		case a.State != Pending:
			return problem.New(problem.WrongState, "approval %s is %s, and only a pending one can be decided; the asker can ask again", id, a.State)
		}
		state := Denied
		if ruling.Decision != Deny {
			state = Granted
			if err := requireOutsider(ctx, tx, who, id); err != nil {
				return err
			}
		}
		a, err := first(ctx, tx, `UPDATE approvals SET state = $2, decision = $3, decided_by = $4, note = $5,
			decided_at = statement_timestamp(), expires_at = statement_timestamp() + nullif($6::interval, '0')
			WHERE id = $1 RETURNING `+columns, id, state, ruling.Decision, who.Actor, ruling.Note, ruling.Duration)
		if err != nil || state == Denied || a.Subject.Command != nil {
			return err
		}
		grant := policy.Grant{ApprovalID: id, Rule: a.Subject.Network, Secret: a.Subject.Secret, Once: ruling.Decision == Once}
		if a.ExpiresAt != nil {
			grant.ExpiresAt = *a.ExpiresAt
		}
		if err := dropOldSpent(ctx, tx, a.TenantID, a.SandboxID); err != nil {
			return err
		}
		return policy.AddGrant(ctx, tx, a.TenantID, a.SandboxID, grant)
	})
}

func (a Approval) duration() time.Duration {
	if a.ExpiresAt == nil || a.DecidedAt == nil {
		return 0
	}
	return a.ExpiresAt.Sub(*a.DecidedAt)
}

// Withdraw ends a grant, or the connection that spent it. One that has ended already keeps its state.
func Withdraw(ctx context.Context, pool *pgxpool.Pool, who auth.Principal, id string) (Approval, error) {
	return change(ctx, pool, who, id, func(tx pgx.Tx, a Approval) error {
		if a.Decision == "" || a.Decision == Deny {
			return problem.New(problem.WrongState, "approval %s is %s, so it has no grant to withdraw; a pending one can be denied", id, a.State)
		}
		_, err := tx.Exec(ctx, `UPDATE approvals SET state = 'withdrawn' WHERE id = $1 AND `+currentState+` = 'granted'`, id)
		if err != nil || a.Subject.Command != nil {
			return err
		}
		return policy.WithdrawGrant(ctx, tx, a.TenantID, a.SandboxID, id)
	})
}
