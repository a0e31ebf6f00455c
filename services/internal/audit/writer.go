package audit

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	writeTimeout = 10 * time.Second
	maxGroup     = 256

	eventColumns = `id, tenant_id, action, outcome, code, actor, delegators, sandbox_id, trace_id, source_address, details, plain_read`
	eventValues  = `$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12`
	// An event of a tenant that is gone has no log to go to.
	logExists = `($2 = '' OR EXISTS (SELECT FROM tenants WHERE id = $2))`

	insertEvent = `INSERT INTO audit_events (` + eventColumns + `) SELECT ` + eventValues + `
		WHERE ` + logExists + ` ON CONFLICT (id) DO NOTHING`

	// finishEvent completes the started event $13 with the details $14. If that is sealed, it adds a second one.
	finishEvent = `WITH completed AS (
			UPDATE audit_events SET outcome = $4, code = $5, sandbox_id = $8, details = $14
			WHERE id = $13 AND sequence IS NULL RETURNING id)
		INSERT INTO audit_events (` + eventColumns + `) SELECT ` + eventValues + `
		WHERE NOT EXISTS (SELECT FROM completed) AND ` + logExists + ` ON CONFLICT (id) DO NOTHING`

	withdrawEvent = `DELETE FROM audit_events WHERE id = $1 AND sequence IS NULL`
)

type statement struct {
	sql       string
	arguments []any
}

func (e Event) arguments() []any {
	delegators := make([]string, len(e.Delegators))
	for i, delegator := range e.Delegators {
		delegators[i] = field(delegator)
	}
	return []any{
		e.ID, field(e.TenantID), field(e.Action), string(e.Outcome), field(e.Code), field(e.Actor), delegators,
		field(e.SandboxID), field(e.TraceID), field(e.SourceAddress), e.Details, e.Read,
	}
}

func (e Event) insert() statement { return statement{insertEvent, e.arguments()} }

// writer commits at once when it is idle, and whatever arrives meanwhile shares the next commit.
type writer struct {
	pool *pgxpool.Pool
	// lazy commits without waiting for the disk.
	lazy bool

	mutex   sync.Mutex
	waiting []*group
	busy    bool
}

// group is the statements of one commit. Each of them can be repeated.
type group struct {
	statements []statement
	deadline   time.Time
	done       chan struct{}
	err        error
}

func (g *group) wait() error {
	<-g.done
	return g.err
}

func (w *writer) write(statements ...statement) *group {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.waiting) == 0 || len(w.waiting[len(w.waiting)-1].statements) >= maxGroup {
		w.waiting = append(w.waiting, &group{done: make(chan struct{})})
	}
	joined := w.waiting[len(w.waiting)-1]
	joined.statements, joined.deadline = append(joined.statements, statements...), time.Now().Add(writeTimeout)
	if !w.busy {
		w.busy = true
		go w.drain()
	}
	return joined
}

func (w *writer) drain() {
	for next := w.take(); next != nil; next = w.take() {
		ctx, cancel := context.WithDeadline(context.Background(), next.deadline)
		if next.err = w.commit(ctx, next.statements); next.err != nil {
			next.err = w.commit(ctx, next.statements) // The connection may have been a dead one.
		}
		cancel()
		next.statements = nil
		close(next.done)
	}
}

func (w *writer) take() (next *group) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.busy = len(w.waiting) > 0; w.busy {
		next, w.waiting = w.waiting[0], w.waiting[1:]
	}
	return next
}

// commit sends one batch, which is one transaction and one round trip.
func (w *writer) commit(ctx context.Context, statements []statement) error {
	var batch pgx.Batch
	if w.lazy {
		batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	}
	for _, s := range statements {
		batch.Queue(s.sql, s.arguments...)
	}
	return w.pool.SendBatch(ctx, &batch).Close()
}
