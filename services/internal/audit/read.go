package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Querier is a pool or a transaction.
type Querier interface {
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// Filter picks events of one log. A zero field other than TenantID passes all.
type Filter struct {
	TenantID  string
	SandboxID string
	// Actor also matches those who act on its behalf.
	Actor string
	// Action may end in ".*", for all of a noun's.
	Action  string
	Outcome Outcome
	TraceID string
	// Since is inclusive, and Until is not.
	Since, Until time.Time
	// NoReads leaves out the events marked Read, NoReadsBy those of one actor, and NoReadsOf those of one action.
	NoReads              bool
	NoReadsBy, NoReadsOf string
}

// conditions builds a WHERE clause from fixed text, in which $? stands for the value that comes with it.
type conditions struct {
	clauses   []string
	arguments []any
}

func (c *conditions) add(wanted bool, clause string, value any) {
	if wanted {
		c.arguments = append(c.arguments, value)
		c.clauses = append(c.clauses, strings.ReplaceAll(clause, "$?", fmt.Sprintf("$%d", len(c.arguments))))
	}
}

func (f Filter) conditions() *conditions {
	c := &conditions{}
	noun, isPrefix := strings.CutSuffix(f.Action, "*")
	c.add(true, "tenant_id = $?", f.TenantID)
	c.add(f.SandboxID != "", "sandbox_id = $? AND sandbox_id <> ''", f.SandboxID)
	c.add(f.Actor != "", "(actor = $? OR $? = ANY (delegators))", f.Actor)
	c.add(isPrefix, "starts_with(action, $?)", noun)
	c.add(!isPrefix && f.Action != "", "action = $?", f.Action)
	c.add(f.Outcome != "", "outcome = $?", string(f.Outcome))
	c.add(f.TraceID != "", "trace_id = $? AND trace_id <> ''", f.TraceID)
	c.add(!f.Since.IsZero(), "time >= $?", f.Since)
	c.add(!f.Until.IsZero(), "time < $?", f.Until)
	c.add(f.NoReads, "plain_read = $?", false)
	c.add(f.NoReadsBy != "", "NOT (plain_read AND actor = $?)", f.NoReadsBy)
	c.add(f.NoReadsOf != "", "NOT (plain_read AND action = $?)", f.NoReadsOf)
	return c
}

func (c *conditions) read(ctx context.Context, db Querier, order string, limit int, locking string) ([]Event, error) {
	rows, err := db.Query(ctx, fmt.Sprintf(
		`SELECT %s, time, coalesce(sequence, 0), previous_hash, hash FROM audit_events WHERE %s ORDER BY %s LIMIT %d %s`,
		eventColumns, strings.Join(c.clauses, " AND "), order, limit, locking), c.arguments...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (e Event, err error) {
		err = row.Scan(&e.ID, &e.TenantID, &e.Action, &e.Outcome, &e.Code, &e.Actor, &e.Delegators, &e.SandboxID, &e.TraceID,
			&e.SourceAddress, (*[]byte)(&e.Details), &e.Read, &e.Time, &e.Sequence, (*[]byte)(&e.PreviousHash), (*[]byte)(&e.Hash))
		e.Time = e.Time.UTC()
		return e, err
	})
}

// List returns the events, sealed or not, that come before a time and an id, newest first.
func List(ctx context.Context, db Querier, filter Filter, before time.Time, beforeID string, limit int) ([]Event, error) {
	c := filter.conditions()
	c.add(true, "time <= $?", before)
	c.add(true, fmt.Sprintf("(time < $%d OR id < $?)", len(c.arguments)), beforeID)
	return c.read(ctx, db, "time DESC, id DESC", limit, "")
}

// Between returns the sealed events after one sequence number and up to another, in order.
func Between(ctx context.Context, db Querier, filter Filter, after, through int64, limit int) ([]Event, error) {
	c := filter.conditions()
	c.add(true, "sequence > $?", after)
	c.add(true, "sequence <= $?", through)
	return c.read(ctx, db, "sequence", limit, "")
}

// Link is a place in a chain.
type Link struct {
	Sequence int64
	Hash     Hash
}

// Log is the ends of a chain: it holds the events after Pruned, up to Last.
type Log struct {
	Pruned, Last Link
	// RetentionDays is nil for the operator's default.
	RetentionDays *int
}

// ReadLog returns the state of a tenant's log.
func ReadLog(ctx context.Context, db Querier, tenantID string) (Log, error) {
	return readLog(ctx, db, tenantID, "")
}

func readLog(ctx context.Context, db Querier, tenantID, locking string) (log Log, err error) {
	err = db.QueryRow(ctx, `SELECT pruned_sequence, pruned_hash, last_sequence, last_hash, retention_days
		FROM audit_logs WHERE tenant_id = $1 `+locking, tenantID).Scan(
		&log.Pruned.Sequence, (*[]byte)(&log.Pruned.Hash), &log.Last.Sequence, (*[]byte)(&log.Last.Hash), &log.RetentionDays)
	if errors.Is(err, pgx.ErrNoRows) {
		return Log{}, nil
	}
	return log, err
}
