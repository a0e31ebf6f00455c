package webhooks

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riverqueue/river"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
)

func TestDeliveryOverHTTPS(t *testing.T) {
	queue, ref := newHook(t)
	ctx := t.Context()
	sql := func(statement string, arguments ...any) int64 {
		result, err := queue.pool.Exec(ctx, statement, arguments...)
		require.NoError(t, err)
		return result.RowsAffected()
	}
	hook, err := Get(ctx, queue.pool, ref)
	require.NoError(t, err)
	secret, err := hook.SecretFor(keys, "")
	require.NoError(t, err)
	plain, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	require.NoError(t, err)
	assert.Zero(t, sql(`SELECT FROM webhooks WHERE position($1::bytea IN secret) > 0`, plain), "the secret is stored as it is")
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)

	var received atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		assert.Equal(t, "example.com", r.TLS.ServerName)
		received.Add(1)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS() // Its certificate is for example.com.
	defer server.Close()
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())

	work := func(id string, roots *x509.CertPool) Delivery {
		worker := NewWorker(DefaultConfig(), queue.pool, keys, addresses.Dialer{
			Rules: func(context.Context) (addresses.Rules, error) {
				return addresses.Rules{Open: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}, nil
			},
			Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
			},
		})
		defer worker.Close()
		worker.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		_ = worker.Work(ctx, &river.Job[Job]{Args: Job{id}}) // The delivery tells how it went.
		delivery, err := GetDelivery(ctx, queue.pool, ref, id)
		require.NoError(t, err)
		return delivery
	}
	deliver := func(host string, roots *x509.CertPool) Delivery {
		sql(`UPDATE webhooks SET url = $1`, "https://"+host+":"+port+"/")
		delivery, err := queue.Test(ctx, ref, ids.New())
		require.NoError(t, err)
		return work(delivery.ID, roots)
	}

	for _, refused := range []Delivery{deliver("example.com", x509.NewCertPool()), deliver("example.org", trusted)} {
		assert.Contains(t, refused.Attempts[0].Error, "TLS certificate")
	}
	assert.Zero(t, received.Load())
	assert.Equal(t, "succeeded", deliver("example.com", trusted).State)

	t.Run("a suspended tenant's deliveries wait", func(t *testing.T) {
		dispatched := func() int64 {
			require.NoError(t, audit.Seal(ctx, queue.pool, ref.TenantID))
			_, err := queue.Dispatch(ctx)
			require.NoError(t, err)
			return sql(`SELECT FROM webhook_deliveries WHERE event_id <> ''`)
		}
		sql(`UPDATE tenants SET state = 'suspended'`)
		sql(`SELECT record_system_event('tenant', '', 'a.b', 'succeeded', '', '{}')`)
		waiting := deliver("example.com", trusted)
		assert.Empty(t, waiting.Attempts)
		assert.Zero(t, dispatched())
		assert.EqualValues(t, 1, received.Load())

		sql(`UPDATE tenants SET state = 'active'`)
		assert.Equal(t, "succeeded", work(waiting.ID, trusted).State)
		assert.EqualValues(t, 1, dispatched())
	})
}
