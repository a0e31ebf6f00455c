package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	pruneAction = "audit.prune"
	pruneBatch  = 20_000
	// MaxRetentionDays is a century.
	MaxRetentionDays = 36_500
)

// Retention is the operator's rule for old events.
type Retention struct {
	// Days applies to a log that has no setting of its own.
	Days int
	// AwaitExport keeps events, however old, until the OTLP collector has taken them.
	AwaitExport bool
}

// SetRetention sets how long one log keeps events. Nil means the operator's default.
func SetRetention(ctx context.Context, pool *pgxpool.Pool, tenantID string, days *int) error {
	return withLog(ctx, pool, tenantID, func(tx pgx.Tx, _ Log) error {
		_, err := tx.Exec(ctx, `UPDATE audit_logs SET retention_days = $2 WHERE tenant_id = $1`, tenantID, days)
		return err
	})
}

// Prune removes old events from the start of every chain, and says so in the chain. It removes nothing that fails
// verification, since that would hide the tampering.
func Prune(ctx context.Context, pool *pgxpool.Pool, retention Retention) error {
	tenantIDs, err := logsWithWork(ctx, pool, `SELECT l.tenant_id FROM audit_logs l
		JOIN audit_events e ON e.tenant_id = l.tenant_id AND e.sequence = l.pruned_sequence + 1
		WHERE e.time < now() - make_interval(days => coalesce(l.retention_days, $1))`, retention.Days)
	for _, tenantID := range tenantIDs {
		for more := true; more; {
			more = false
			pruneErr := withLog(ctx, pool, tenantID, func(tx pgx.Tx, log Log) (err error) {
				more, err = prune(ctx, tx, tenantID, log, retention)
				return err
			})
			if pruneErr != nil {
				more, err = false, errors.Join(err, fmt.Errorf("prune the audit log %q: %w", tenantID, pruneErr))
			}
		}
	}
	return err
}

func prune(ctx context.Context, tx pgx.Tx, tenantID string, log Log, retention Retention) (more bool, err error) {
	var cutoff time.Time
	var limit int64
	err = tx.QueryRow(ctx, `SELECT now() - make_interval(days => coalesce(retention_days, $2)), exported_sequence
		FROM audit_logs WHERE tenant_id = $1`, tenantID, retention.Days).Scan(&cutoff, &limit)
	if err == nil {
		err = checkPruning(ctx, tx, tenantID, log)
	}
	if err != nil {
		return false, err
	}
	if !retention.AwaitExport {
		limit = math.MaxInt64
	}
	through := log.Pruned
	for event, err := range walk(ctx, tx, tenantID, log) {
		if err != nil {
			return false, err
		}
		if more = event.Sequence > log.Pruned.Sequence+pruneBatch; more || event.Sequence > limit || !event.Time.Before(cutoff) {
			break
		}
		through = event.link()
	}
	if through.Sequence == log.Pruned.Sequence {
		return false, nil
	}

	record := Event{
		ID: ids.New(), TenantID: tenantID, Action: pruneAction, Outcome: Succeeded, Actor: "system",
		Details: Details{"through_sequence": through.Sequence, "through_hash": through.Hash.String(), "older_than": cutoff.UTC()}.encode(),
	}
	var batch pgx.Batch
	batch.Queue(`DELETE FROM audit_events WHERE tenant_id = $1 AND sequence <= $2`, tenantID, through.Sequence)
	batch.Queue(`UPDATE audit_logs SET pruned_sequence = $2, pruned_hash = $3 WHERE tenant_id = $1`,
		tenantID, through.Sequence, []byte(through.Hash))
	batch.Queue(insertEvent+` RETURNING time`, record.arguments()...).QueryRow(func(row pgx.Row) error { return row.Scan(&record.Time) })
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return false, err
	}
	return more, extend(ctx, tx, tenantID, log.Last, []Event{record})
}
