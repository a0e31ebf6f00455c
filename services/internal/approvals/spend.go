package approvals

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
)

// FindGrant returns the approval under which a command may run, or the zero value. commandID names this run of it, which
// may have spent a grant in an earlier try.
func FindGrant(ctx context.Context, pool *pgxpool.Pool, tenantID, sandboxID string, command Command, commandID string) (Approval, error) {
	return first(ctx, pool, `SELECT `+columns+` FROM approvals WHERE tenant_id = $1 AND sandbox_id = $2 AND fingerprint = $3
		AND (`+currentState+` = 'granted' OR spent_by = $4) ORDER BY created_at LIMIT 1`,
		tenantID, sandboxID, Subject{Command: &command}.fingerprint(), commandID)
}

// Spend uses up a grant for once. Of all the commands that try, it reports true to one.
func Spend(ctx context.Context, pool *pgxpool.Pool, id, commandID string) (bool, error) {
	result, err := pool.Exec(ctx, `UPDATE approvals SET state = 'spent', spent_by = $2
		WHERE id = $1 AND (`+currentState+` = 'granted' OR spent_by = $2)`, id, commandID)
	return result.RowsAffected() == 1, err
}

// NoteSpent records that a sandbox's host has used up a grant for once.
func NoteSpent(ctx context.Context, pool *pgxpool.Pool, sandboxID, id string) error {
	a, err := first(ctx, pool, `SELECT `+columns+` FROM approvals
		WHERE id = $1 AND sandbox_id = $2 AND decision = 'once' AND kind <> 'command'`, id, sandboxID)
	if err != nil || a.State != Granted {
		return err
	}
	_, err = change(ctx, pool, auth.Principal{TenantID: a.TenantID}, id, func(tx pgx.Tx, a Approval) error {
		if a.State != Granted {
			return nil
		}
		return end(ctx, tx, a, Spent)
	})
	return err
}
