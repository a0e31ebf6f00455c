package audit

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	hashFormat = "glovebox-audit-1"
	sealBatch  = 500
	// A started event is left open this long, so that a short action is one event and not two.
	sealable = `sequence IS NULL AND (outcome <> 'started' OR time < now() - interval '5 seconds')`
)

// digest covers the event and its predecessor, which fixes its place. Leaving out the sequence number is what lets
// Verify tell an event that was moved from one that was changed.
func (e Event) digest() Hash {
	hash := sha256.New()
	for _, part := range slices.Concat([]string{
		hashFormat, string(e.PreviousHash), e.ID, e.TenantID, strconv.FormatInt(e.Time.UnixMicro(), 10), e.Action,
		string(e.Outcome), e.Code, e.Actor, e.SandboxID, e.TraceID, e.SourceAddress, string(e.Details),
		strconv.FormatBool(e.Read),
	}, e.Delegators) {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return hash.Sum(nil)
}

// SealAll seals a batch of every log that has events to seal, and reports whether any has more.
func SealAll(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	tenantIDs, err := logsWithWork(ctx, pool, `SELECT DISTINCT tenant_id FROM audit_events WHERE `+sealable)
	for _, tenantID := range tenantIDs {
		full, sealErr := sealOnce(ctx, pool, tenantID)
		more, err = more || full, errors.Join(err, sealErr)
	}
	return more, err
}

// Seal brings one chain up to date.
func Seal(ctx context.Context, pool *pgxpool.Pool, tenantID string) error {
	for {
		if more, err := sealOnce(ctx, pool, tenantID); err != nil || !more {
			return err
		}
	}
}

func sealOnce(ctx context.Context, pool *pgxpool.Pool, tenantID string) (more bool, err error) {
	err = withLog(ctx, pool, tenantID, func(tx pgx.Tx, log Log) error {
		c := Filter{TenantID: tenantID}.conditions()
		c.clauses = append(c.clauses, sealable)
		events, err := c.read(ctx, tx, "time, id", sealBatch, "FOR UPDATE SKIP LOCKED")
		if err != nil || len(events) == 0 {
			return err
		}
		more = len(events) == sealBatch
		return extend(ctx, tx, tenantID, log.Last, events)
	})
	return more && err == nil, err
}

// extend adds stored events to a chain whose log is held.
func extend(ctx context.Context, tx pgx.Tx, tenantID string, last Link, events []Event) error {
	var batch pgx.Batch
	for _, event := range events {
		event.PreviousHash = append(Hash{}, last.Hash...)
		last = Link{last.Sequence + 1, event.digest()}
		batch.Queue(`UPDATE audit_events SET sequence = $2, previous_hash = $3, hash = $4 WHERE id = $1`,
			event.ID, last.Sequence, []byte(event.PreviousHash), []byte(last.Hash))
	}
	batch.Queue(`UPDATE audit_logs SET last_sequence = $2, last_hash = $3 WHERE tenant_id = $1`,
		tenantID, last.Sequence, []byte(last.Hash))
	return tx.SendBatch(ctx, &batch).Close()
}

// withLog runs step in a transaction that holds a log's row. If the tenant is gone, it removes the events that raced
// with its deletion instead.
func withLog(ctx context.Context, pool *pgxpool.Pool, tenantID string, step func(pgx.Tx, Log) error) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if tenantID != Platform {
			err := tx.QueryRow(ctx, `SELECT FROM tenants WHERE id = $1 FOR KEY SHARE`, tenantID).Scan()
			if errors.Is(err, pgx.ErrNoRows) {
				_, err = tx.Exec(ctx, `DELETE FROM audit_events WHERE tenant_id = $1 AND sequence IS NULL`, tenantID)
				return err
			}
			if err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `INSERT INTO audit_logs (tenant_id) VALUES ($1) ON CONFLICT DO NOTHING`, tenantID); err != nil {
			return err
		}
		log, err := readLog(ctx, tx, tenantID, "FOR UPDATE")
		if err != nil {
			return err
		}
		return step(tx, log)
	})
}

// logsWithWork returns the tenant_ids that a query finds, in random order, but for those that are being erased.
func logsWithWork(ctx context.Context, db Querier, query string, arguments ...any) ([]string, error) {
	return readIDs(ctx, db, `WITH due AS MATERIALIZED (`+query+`)
		SELECT tenant_id FROM due WHERE NOT EXISTS (SELECT FROM audit_logs l WHERE l.tenant_id = due.tenant_id AND l.erasing) ORDER BY random()`, arguments...)
}

func readIDs(ctx context.Context, db Querier, query string, arguments ...any) ([]string, error) {
	rows, err := db.Query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
