package webhooks

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

var keys = keyring.Random()

func newHook(t *testing.T) (*Queue, Ref) {
	pool, ref := testenv.Postgres(t), Ref{"tenant", "hook"}
	_, err := pool.Exec(t.Context(), `INSERT INTO tenants (id, name) VALUES ('tenant', 'tenant')`)
	require.NoError(t, err)
	_, err = Create(t.Context(), pool, keys, ref.TenantID, Webhook{ID: ref.ID, URL: "http://example.com/", Events: []string{EveryAuditEvent}, Enabled: true})
	require.NoError(t, err)
	return NewQueue(pool), ref
}

// The resolver and the dial are fakes, so this sends no packet.
func TestRefusedAndSilentReceivers(t *testing.T) {
	queue, ref := newHook(t)
	attempt := func(resolvesTo string, timeout time.Duration) (_ Delivery, dials int) {
		dialled := make(chan struct{}, 10)
		worker := NewWorker(Config{Timeout: timeout, RetryDelays: []time.Duration{time.Hour}}, queue.pool, keys, addresses.Dialer{
			Rules: func(context.Context) (addresses.Rules, error) { return addresses.Rules{}, nil },
			Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr(resolvesTo)}, nil
			},
			Dial: func(context.Context, string, string) (net.Conn, error) {
				dialled <- struct{}{}
				silent, _ := net.Pipe()
				return silent, nil
			},
		})
		defer worker.Close()
		delivery, err := queue.Test(t.Context(), ref, ids.New())
		require.NoError(t, err)
		_ = worker.Work(t.Context(), &river.Job[Job]{Args: Job{delivery.ID}}) // The delivery tells how it went.
		delivery, err = GetDelivery(t.Context(), queue.pool, ref, delivery.ID)
		require.NoError(t, err)
		return delivery, len(dialled)
	}

	refused, dials := attempt("10.9.8.7", time.Minute)
	assert.Zero(t, dials)
	assert.Equal(t, "failed", refused.State)
	assert.Contains(t, refused.Attempts[0].Error, "not allowed (private)")
	assert.NotContains(t, refused.Attempts[0].Error, "10.9")

	silent, _ := attempt("11.0.0.8", 20*time.Millisecond)
	assert.Equal(t, "pending", silent.State)
	assert.Equal(t, "no answer came within 20ms", silent.Attempts[0].Error)
	assert.WithinDuration(t, time.Now().Add(time.Hour), *silent.NextAttemptAt, 10*time.Minute)
}

func TestCheckURL(t *testing.T) {
	assert.NoError(t, CheckURL("https://example.com:8443/a?b=c", addresses.Rules{}))
	for _, url := range []string{
		"example.com", "ftp://example.com", "https://", "https://a:b@example.com", "https://example.com:0", "https://example.com:65536",
		"http://127.0.0.1", "http://[::ffff:10.0.0.1]", "http://LOCALHOST.:80", "http://a.localhost", "http://[fe80::1%25eth0]",
	} {
		assert.True(t, problem.Is(CheckURL(url, addresses.Rules{}), problem.InvalidRequest), url)
	}
}

func TestBacklogWaitsInTheLogAndDisabledTimeIsSkipped(t *testing.T) {
	queue, ref := newHook(t)
	ctx := t.Context()
	sql := func(statement string, arguments ...any) {
		_, err := queue.pool.Exec(ctx, statement, arguments...)
		require.NoError(t, err)
	}
	record := func(count int) {
		sql(`SELECT record_system_event('tenant', '', 'a.b', 'succeeded', '', '{}') FROM generate_series(1, $1)`, count)
	}
	dispatch := func() (deliveries int) {
		require.NoError(t, audit.Seal(ctx, queue.pool, ref.TenantID))
		for more := true; more; {
			var err error
			more, err = queue.Dispatch(ctx)
			require.NoError(t, err)
		}
		require.NoError(t, queue.pool.QueryRow(ctx, `SELECT count(*) FROM webhook_deliveries d
			JOIN river_job j ON j.args->>'delivery_id' = d.id AND j.queue = 'webhooks'`).Scan(&deliveries))
		return deliveries
	}
	enable := func(enabled bool) {
		_, err := Update(ctx, queue.pool, ref, func(hook *Webhook, _ []string) error {
			hook.Enabled = enabled
			return nil
		})
		require.NoError(t, err)
	}

	record(maxPending + 50)
	assert.Equal(t, maxPending, dispatch())
	_, err := queue.Test(ctx, ref, ids.New())
	assert.True(t, problem.Is(err, problem.WrongState))
	sql(`UPDATE webhook_deliveries SET state = 'succeeded', created_at = now() - interval '8 days'`)
	require.NoError(t, Prune(ctx, queue.pool))
	assert.Equal(t, 50, dispatch())

	enable(false)
	record(5)
	enable(true)
	record(1)
	assert.Equal(t, 51, dispatch())
}

func TestErasingOneTenantHoldsUpNoOther(t *testing.T) {
	queue, ref := newHook(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	record := func() {
		_, err := queue.pool.Exec(ctx, `SELECT record_system_event(id, '', 'a.b', 'succeeded', '', '{}') FROM tenants`)
		require.NoError(t, err)
	}
	_, err := queue.pool.Exec(ctx, `INSERT INTO tenants (id, name) VALUES ('going', 'going')`)
	require.NoError(t, err)
	_, err = Create(ctx, queue.pool, keys, "going", Webhook{ID: "theirs", URL: "http://example.com/", Events: []string{EveryAuditEvent}, Enabled: true})
	require.NoError(t, err)
	record()
	require.NoError(t, audit.Seal(ctx, queue.pool, "going"))
	record()

	_, err = queue.pool.Exec(ctx, `UPDATE tenants SET state = 'deleting' WHERE id = 'going'; UPDATE audit_logs SET erasing = true WHERE tenant_id = 'going'`)
	require.NoError(t, err)
	erasure, err := queue.pool.Begin(ctx)
	require.NoError(t, err)
	defer erasure.Rollback(t.Context()) //nolint:errcheck // Only its locks matter.
	_, err = erasure.Exec(ctx, `DELETE FROM tenants WHERE id = 'going'`)
	require.NoError(t, err)

	_, err = audit.SealAll(ctx, queue.pool)
	require.NoError(t, err)
	_, err = queue.Dispatch(ctx)
	require.NoError(t, err)
	deliveries, err := ListDeliveries(ctx, queue.pool, ref, "", time.Now().Add(time.Hour), "", 10)
	require.NoError(t, err)
	assert.Len(t, deliveries, 2)
}
