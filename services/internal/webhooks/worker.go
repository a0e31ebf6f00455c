package webhooks

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/keyring"
)

const (
	// QueueWorkers is how many deliveries one scheduler attempts at once.
	QueueWorkers = 128
	// suspendedDelay is how often a suspended tenant's delivery is looked at again.
	suspendedDelay = time.Minute
)

// Config is the patience with receivers.
type Config struct {
	// Timeout bounds one attempt.
	Timeout time.Duration
	// RetryDelays are the waits between attempts. After the last, a delivery has failed.
	RetryDelays []time.Duration
}

// DefaultConfig makes ten attempts in about a day.
func DefaultConfig() Config {
	return Config{Timeout: 15 * time.Second, RetryDelays: []time.Duration{
		5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
		time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	}}
}

// Worker attempts deliveries.
type Worker struct {
	river.WorkerDefaults[Job]
	config    Config
	pool      *pgxpool.Pool
	keys      *keyring.Keyring
	transport *http.Transport
	turns     turns
}

// NewWorker returns a worker that connects only through dialer.
func NewWorker(config Config, pool *pgxpool.Pool, keys *keyring.Keyring, dialer addresses.Dialer) *Worker {
	return &Worker{config: config, pool: pool, keys: keys, transport: newTransport(dialer)}
}

// Close drops idle connections.
func (w *Worker) Close() { w.transport.CloseIdleConnections() }

// Work implements river.Worker. A receiver's failure snoozes the job, so River counts and logs only our own.
func (w *Worker) Work(ctx context.Context, job *river.Job[Job]) error {
	var ref Ref
	var next request
	var enabled, active bool
	var made int
	err := w.pool.QueryRow(ctx, `SELECT w.tenant_id, w.id, w.enabled, t.state = 'active', w.url, d.message_id, d.payload, cardinality(d.attempts),
			array_remove(ARRAY[w.secret::bytea, CASE WHEN w.previous_secret_until > now() THEN w.previous_secret::bytea END], NULL)
		FROM webhook_deliveries d JOIN webhooks w ON w.id = d.webhook_id JOIN tenants t ON t.id = w.tenant_id
		WHERE d.id = $1 AND d.state = 'pending'`,
		job.Args.DeliveryID).Scan(&ref.TenantID, &ref.ID, &enabled, &active, &next.url, &next.messageID, &next.payload, &made, &next.secrets)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	if !enabled {
		return w.settle(ctx, job.Args, Attempt{At: time.Now().UTC(), Error: "the webhook is disabled"}, "failed", nil)
	}
	if !active {
		return river.JobSnooze(suspendedDelay)
	}
	for i, sealed := range next.secrets {
		if next.secrets[i], err = openSecret(w.keys, ref.ID, sealed); err != nil {
			return err
		}
	}
	taken, later := w.turns.take(ref)
	if taken == nil {
		return river.JobSnooze(later + rand.N(3*later))
	}
	attempt, err := next.send(ctx, w.transport, w.config.Timeout)
	w.turns.end(taken)

	_, refused := errors.AsType[*addresses.Refusal](err)
	switch {
	case attempt.Status >= http.StatusOK && attempt.Status < http.StatusMultipleChoices:
		return w.settle(ctx, job.Args, attempt, "succeeded", nil)
	case ctx.Err() != nil:
		return river.JobSnooze(0) // The scheduler is stopping, which is not the receiver's fault.
	case refused || made >= len(w.config.RetryDelays):
		return w.settle(ctx, job.Args, attempt, "failed", nil)
	}
	delay := w.config.RetryDelays[made]
	delay += rand.N(delay/10 + 1)
	if err := w.settle(ctx, job.Args, attempt, "pending", &delay); err != nil {
		return err
	}
	return river.JobSnooze(delay)
}

func (w *Worker) settle(ctx context.Context, job Job, attempt Attempt, state string, retryAfter *time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_, err := w.pool.Exec(ctx, `UPDATE webhook_deliveries SET attempts = array_append(attempts, $2::json), state = $3,
		next_attempt_at = now() + $4 WHERE id = $1 AND state = 'pending'`, job.DeliveryID, attempt, state, retryAfter)
	return err
}
