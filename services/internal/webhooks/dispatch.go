package webhooks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// EveryAuditEvent is the type that matches the whole log but for plain reads. Any other type matches the events of that action.
	EveryAuditEvent = "audit.event"
	testEvent       = "webhook.test"
	dispatchBatch   = 200
)

// Dispatch makes a batch of deliveries for every webhook that is behind its log, and reports whether any has more.
func (q *Queue) Dispatch(ctx context.Context) (more bool, err error) {
	behind, err := collect[Ref](ctx, q.pool, `
		SELECT w.tenant_id, w.id FROM webhooks w JOIN audit_logs l USING (tenant_id) JOIN tenants t ON t.id = w.tenant_id
		WHERE w.enabled AND t.state = 'active' AND w.dispatched_sequence < l.last_sequence`)
	for _, ref := range behind {
		dispatchErr := pgx.BeginFunc(ctx, q.pool, func(tx pgx.Tx) error {
			full, err := q.dispatch(ctx, tx, ref)
			more = more || (full && err == nil)
			return err
		})
		if !problem.Is(dispatchErr, problem.NotFound) {
			err = errors.Join(err, dispatchErr)
		}
	}
	return more, err
}

func (q *Queue) dispatch(ctx context.Context, tx pgx.Tx, ref Ref) (more bool, err error) {
	hook, err := ref.lock(ctx, tx)
	if err != nil || !hook.Enabled {
		return false, err
	}
	room, err := roomOf(ctx, tx, ref)
	if err != nil || room <= 0 {
		return false, err
	}
	var since time.Time
	var after, through int64
	err = tx.QueryRow(ctx, `SELECT enabled_at, dispatched_sequence, `+endOfLog+` FROM webhooks WHERE id = $2`,
		ref.TenantID, ref.ID).Scan(&since, &after, &through)
	if err != nil {
		return false, err
	}
	// A receiver that looks up what it is told of would otherwise be told of that in turn, for ever.
	events, err := audit.Between(ctx, tx, audit.Filter{TenantID: ref.TenantID, NoReads: true}, after, through, dispatchBatch)
	if err != nil {
		return false, err
	}
	var messages []message
	for i, event := range events {
		for _, eventType := range []string{event.Action, EveryAuditEvent} {
			if !slices.Contains(hook.Events, eventType) || event.Time.Before(since) {
				continue
			}
			payload, err := payloadOf(eventType, event.Time, event)
			if err != nil {
				return false, err
			}
			id := ids.New()
			messages = append(messages, message{deliveryID: id, id: id, eventType: eventType, eventID: event.ID, payload: payload})
		}
		if more = i == dispatchBatch-1; more || len(messages) >= room {
			through = event.Sequence
			break
		}
	}
	if err := q.enqueue(ctx, tx, ref, messages...); err != nil {
		return false, err
	}
	_, err = tx.Exec(ctx, `UPDATE webhooks SET dispatched_sequence = $2 WHERE id = $1`, ref.ID, through)
	return more, err
}
