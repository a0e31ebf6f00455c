package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// QueueName is the River queue that holds deliveries and nothing else.
	QueueName = "webhooks"
	// maxPending bounds a webhook's deliveries under way. Further events wait in the audit log.
	maxPending = 1000

	deliveryColumns = `id, webhook_id, message_id, type, event_id, state, attempts, next_attempt_at, created_at`
)

// Delivery is one message on its way to a webhook.
type Delivery struct {
	ID        string
	WebhookID string
	MessageID string
	Type      string
	// EventID is empty for a test.
	EventID       string
	State         string
	Attempts      []Attempt
	NextAttemptAt *time.Time
	CreatedAt     time.Time
}

// Attempt is one request of a delivery. It is stored as this JSON.
type Attempt struct {
	At         time.Time `json:"at"`
	DurationMs int64     `json:"duration_ms"`
	// Status and Response are the receiver's. Error says why there was no answer.
	Status   int    `json:"status,omitempty"`
	Response string `json:"response,omitempty"`
	Error    string `json:"error,omitempty"`
}

// Job asks for a delivery to be attempted until it ends.
type Job struct {
	DeliveryID string `json:"delivery_id"`
}

// Kind implements river.JobArgs.
func (Job) Kind() string { return "deliver_webhook" }

// InsertOpts leaves River far more attempts than a delivery makes, since a scheduler that is killed uses one up.
func (Job) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: QueueName, MaxAttempts: 100} }

// message is a delivery that is not stored yet.
type message struct {
	deliveryID, id, eventType, eventID string
	payload                            []byte
}

func payloadOf(eventType string, at time.Time, data any) ([]byte, error) {
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(map[string]any{"type": eventType, "timestamp": at.UTC(), "data": data})
	return bytes.TrimSpace(payload.Bytes()), err
}

// Queue makes deliveries.
type Queue struct {
	pool *pgxpool.Pool
	jobs *river.Client[pgx.Tx]
}

// NewQueue returns a queue. It needs no closing.
func NewQueue(pool *pgxpool.Pool) *Queue {
	jobs, _ := river.NewClient(riverpgxv5.New(pool), &river.Config{}) // It fails only for a bad configuration.
	return &Queue{pool, jobs}
}

func (q *Queue) enqueue(ctx context.Context, tx pgx.Tx, ref Ref, messages ...message) error {
	if len(messages) == 0 {
		return nil
	}
	var batch pgx.Batch
	jobs := make([]river.InsertManyParams, len(messages))
	for i, m := range messages {
		batch.Queue(`INSERT INTO webhook_deliveries (id, tenant_id, webhook_id, message_id, type, event_id, payload)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`, m.deliveryID, ref.TenantID, ref.ID, m.id, m.eventType, m.eventID, m.payload)
		jobs[i].Args = Job{m.deliveryID}
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	_, err := q.jobs.InsertManyTx(ctx, tx, jobs)
	return err
}

// Test sends a message that stands for no event. Like Redeliver, it does so once for each deliveryID.
func (q *Queue) Test(ctx context.Context, ref Ref, deliveryID string) (Delivery, error) {
	return q.deliverOnce(ctx, ref, deliveryID, func(pgx.Tx) (message, error) {
		payload, err := payloadOf(testEvent, time.Now(), map[string]string{"webhook": ref.ID})
		return message{id: deliveryID, eventType: testEvent, payload: payload}, err
	})
}

// Redeliver sends an earlier delivery's message again, as a new delivery.
func (q *Queue) Redeliver(ctx context.Context, ref Ref, earlierID, deliveryID string) (Delivery, error) {
	return q.deliverOnce(ctx, ref, deliveryID, func(tx pgx.Tx) (message, error) {
		earlier, err := GetDelivery(ctx, tx, ref, earlierID)
		m := message{id: earlier.MessageID, eventType: earlier.Type, eventID: earlier.EventID}
		if err == nil {
			err = tx.QueryRow(ctx, `SELECT payload FROM webhook_deliveries WHERE id = $1`, earlierID).Scan(&m.payload)
		}
		return m, err
	})
}

func (q *Queue) deliverOnce(ctx context.Context, ref Ref, id string, compose func(pgx.Tx) (message, error)) (made Delivery, err error) {
	err = pgx.BeginFunc(ctx, q.pool, func(tx pgx.Tx) error {
		hook, err := ref.lock(ctx, tx)
		if err != nil {
			return err
		}
		if made, err = GetDelivery(ctx, tx, ref, id); !problem.Is(err, problem.NotFound) {
			return err
		}
		m, err := compose(tx)
		if err != nil {
			return err
		}
		switch room, err := roomOf(ctx, tx, ref); {
		case err != nil:
			return err
		case !hook.Enabled:
			return problem.New(problem.WrongState, "webhook %s is disabled; enable it first", ref.ID)
		case room <= 0:
			return problem.New(problem.WrongState, "webhook %s has %d deliveries pending; wait until some have ended", ref.ID, maxPending)
		}
		m.deliveryID = id
		if err := q.enqueue(ctx, tx, ref, m); err != nil {
			return err
		}
		made, err = GetDelivery(ctx, tx, ref, id)
		return err
	})
	return made, err
}

func roomOf(ctx context.Context, tx pgx.Tx, ref Ref) (room int, err error) {
	err = tx.QueryRow(ctx, `SELECT $2 - count(*) FROM webhook_deliveries WHERE webhook_id = $1 AND state = 'pending'`,
		ref.ID, maxPending).Scan(&room)
	return room, err
}

// GetDelivery returns one of a webhook's deliveries.
func GetDelivery(ctx context.Context, db querier, ref Ref, id string) (Delivery, error) {
	found, err := collect[Delivery](ctx, db, `SELECT `+deliveryColumns+` FROM webhook_deliveries
		WHERE tenant_id = $1 AND webhook_id = $2 AND id = $3`, ref.TenantID, ref.ID, id)
	if err != nil {
		return Delivery{}, err
	}
	if len(found) == 0 {
		return Delivery{}, problem.New(problem.NotFound, "webhook %s has no delivery %s; list its deliveries to find the id", ref.ID, id)
	}
	return found[0], nil
}

// ListDeliveries returns the deliveries that come before a time and an id, newest first. An empty state passes all.
func ListDeliveries(ctx context.Context, pool *pgxpool.Pool, ref Ref, state string, before time.Time, beforeID string, limit int) ([]Delivery, error) {
	if _, err := Get(ctx, pool, ref); err != nil {
		return nil, err
	}
	return collect[Delivery](ctx, pool, `SELECT `+deliveryColumns+` FROM webhook_deliveries
		WHERE webhook_id = $1 AND $2 IN ('', state) AND (created_at, id) < ($3, $4) ORDER BY created_at DESC, id DESC LIMIT $5`,
		ref.ID, state, before, beforeID, limit)
}

// Prune forgets deliveries after a week.
func Prune(ctx context.Context, pool *pgxpool.Pool) error {
	for {
		result, err := pool.Exec(ctx, `DELETE FROM webhook_deliveries WHERE id IN (SELECT id FROM webhook_deliveries
			WHERE created_at < now() - interval '7 days' AND state <> 'pending' LIMIT 10000)`)
		if err != nil || result.RowsAffected() == 0 {
			return err
		}
	}
}
