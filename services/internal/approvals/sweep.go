package approvals

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
)

const sweepBatch = 500

// Sweep writes the ends that time has brought, so that each has its event, and forgets approvals after 30 days. Nothing
// waits for it: readers and hosts go by the clock.
func Sweep(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	err = pool.QueryRow(ctx, `WITH due AS (
			UPDATE approvals SET state = `+currentState+` WHERE id IN (SELECT id FROM approvals
				WHERE state IN ('pending', 'granted') AND expires_at <= now() LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED) RETURNING id
		), old AS (
			DELETE FROM approvals WHERE id IN (SELECT id FROM approvals
				WHERE state NOT IN ('pending', 'granted') AND created_at < now() - interval '30 days' LIMIT $1 FOR UPDATE SKIP LOCKED) RETURNING id)
		SELECT $1 IN ((SELECT count(*) FROM due), (SELECT count(*) FROM old))`, sweepBatch).Scan(&more)
	return more, err
}
