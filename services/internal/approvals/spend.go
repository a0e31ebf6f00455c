package approvals

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/policy"
)

const keptSpentGrants = 64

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

// NoteSpent records that a sandbox's host has used up a grant for once. The grant stays in the sandbox's policy, since
// taking it out would end the very connection that spent it.
func NoteSpent(ctx context.Context, pool *pgxpool.Pool, sandboxID, id string) error {
	_, err := pool.Exec(ctx, `UPDATE approvals SET state = 'spent'
		WHERE id = $1 AND sandbox_id = $2 AND state = 'granted' AND decision = 'once' AND kind <> 'command'`, id, sandboxID)
	return err
}

// dropOldSpent keeps spent grants from filling a locked sandbox's policy.
func dropOldSpent(ctx context.Context, tx pgx.Tx, tenantID, sandboxID string) error {
	rows, _ := tx.Query(ctx, `SELECT g ->> 'approval' FROM sandboxes s, jsonb_array_elements(s.policy_grants) WITH ORDINALITY grants (g, n)
		WHERE s.id = $1 AND NOT EXISTS (SELECT FROM approvals WHERE id = g ->> 'approval' AND state <> 'spent')
		ORDER BY n DESC OFFSET $2`, sandboxID, keptSpentGrants)
	old, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; i < len(old) && err == nil; i++ {
		err = policy.WithdrawGrant(ctx, tx, tenantID, sandboxID, old[i])
	}
	return err
}
