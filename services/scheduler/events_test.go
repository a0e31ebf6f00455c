package scheduler

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/webhooks"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func openLoopback(w *world) {
	w.config.Addresses.Open = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	w.config.Webhooks = webhooks.Config{Timeout: 25 * time.Second, RetryDelays: []time.Duration{time.Millisecond, time.Millisecond}}
}

// receiver is a webhook and the loopback server behind it.
type receiver struct {
	webhooks.Ref
	w        *world
	secret   string
	requests chan received
}

type received struct {
	header http.Header
	body   []byte
}

func (w *world) addReceiver(answer http.HandlerFunc, events ...string) *receiver {
	r := &receiver{Ref: webhooks.Ref{TenantID: "tenant", ID: ids.New()}, w: w, requests: make(chan received, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.requests <- received{request.Header, body}
		if answer != nil {
			answer(out, request)
		}
	}))
	w.t.Cleanup(server.Close)
	hook, err := webhooks.Create(w.ctx, w.pool, w.config.Keys, r.TenantID, webhooks.Webhook{ID: r.ID, URL: server.URL, Events: events, Enabled: true})
	require.NoError(w.t, err)
	r.secret, _ = hook.SecretFor(w.config.Keys, "")
	return r
}

func (r *receiver) next() received {
	r.w.until("a delivery", func() bool { return len(r.requests) > 0 })
	return <-r.requests
}

func (r received) verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(r.body, r.header)
}

func (r *receiver) ended(delivery webhooks.Delivery, err error) webhooks.Delivery {
	require.NoError(r.w.t, err)
	r.w.until("the delivery ends", func() bool {
		delivery, err = webhooks.GetDelivery(r.w.ctx, r.w.pool, r.Ref, delivery.ID)
		return err == nil && delivery.State != "pending"
	})
	return delivery
}

func (r *receiver) test() webhooks.Delivery {
	return r.ended(webhooks.NewQueue(r.w.pool).Test(r.w.ctx, r.Ref, ids.New()))
}

func TestChangesOfStateAreEventsAndReachWebhooks(t *testing.T) {
	w := newWorld(t, openLoopback)
	w.addReplica()
	h := w.addHost(4, gvisor)
	ends, all := w.addReceiver(nil, "sandbox.deleted", "sandbox.failed"), w.addReceiver(nil, webhooks.EveryAuditEvent)
	w.sql(`SELECT record_system_event('stranger', '', 'sandbox.deleted', 'succeeded', '', '{}')`)

	id := w.create(&pb.CreateRequest{})
	require.NoError(t, w.pause(id))
	require.NoError(t, w.resume(id))
	require.NoError(t, w.rollback(id, w.snapshot(id)))
	w.sql(`UPDATE sandboxes SET expires_at = now()`)
	w.untilState(id, db.Deleted)
	id = w.create(&pb.CreateRequest{})
	require.NoError(t, errOf(h.fleet.Shutdown(w.ctx, &pb.ShutdownRequest{})))
	require.NoError(t, errOf(h.fleet.Report(w.ctx, &pb.ReportRequest{
		SandboxId: id, Epoch: uint64(w.row(id).Epoch), State: agentv1.State_STATE_FAILED, Reason: "it broke",
	})))

	want := []string{
		"sandbox.created", "sandbox.paused", "sandbox.resumed", "snapshot.created", "sandbox.rolled_back",
		"sandbox.deleted its timeout passed", "sandbox.created", "sandbox.paused its host was shut down", "sandbox.failed it broke",
	}
	got := make([]string, len(want))
	for range want {
		request := all.next()
		require.NoError(t, request.verify(all.secret))
		require.Error(t, request.verify(ends.secret))
		var message struct{ Data audit.Event }
		var details struct{ Reason string }
		require.NoError(t, json.Unmarshal(request.body, &message))
		require.NoError(t, json.Unmarshal(message.Data.Details, &details))
		got[message.Data.Sequence-1] = strings.TrimSpace(message.Data.Action + " " + details.Reason)
	}
	assert.Equal(t, want, got)
	assert.Regexp(t, `"type":"sandbox.(deleted|failed)"`, string(ends.next().body))

	const delivered = `SELECT count(*) FROM webhook_deliveries WHERE state = 'succeeded'`
	w.until("all are delivered", func() bool { return w.count(delivered) == len(want)+2 })
	assert.Equal(t, len(want)+2, w.count(`SELECT count(*) FROM webhook_deliveries`), "two schedulers make each delivery once")
	assert.Equal(t, len(want)+1, w.count(`SELECT count(*) FROM audit_events`), "deliveries cause no events")
}

func TestDeliveriesAreRetriedAndSigned(t *testing.T) {
	w := newWorld(t, openLoopback)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	var calls atomic.Int32
	r := w.addReceiver(func(out http.ResponseWriter, request *http.Request) {
		switch calls.Add(1) {
		case 1:
			http.Redirect(out, request, elsewhere.URL, http.StatusTemporaryRedirect)
		case 2:
			out.WriteHeader(http.StatusInternalServerError)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(out, "an endless answer \x00\xff")
			}
		case 3:
			panic(http.ErrAbortHandler)
		}
	}, "sandbox.failed")

	failed := r.test()
	require.Equal(t, "failed", failed.State)
	require.Len(t, failed.Attempts, 3)
	assert.Equal(t, []int{307, 500, 0}, []int{failed.Attempts[0].Status, failed.Attempts[1].Status, failed.Attempts[2].Status})
	assert.Less(t, len(failed.Attempts[1].Response), 2048)
	assert.Equal(t, "the connection failed, or the answer was not HTTP", failed.Attempts[2].Error)

	again := r.ended(webhooks.NewQueue(w.pool).Redeliver(w.ctx, r.Ref, failed.ID, ids.New()))
	assert.Equal(t, "succeeded", again.State)
	for range 4 {
		request := r.next()
		assert.NoError(t, request.verify(r.secret))
		assert.Equal(t, failed.MessageID, request.header.Get("Webhook-Id"))
	}

	for _, overlap := range []time.Duration{time.Hour, 0} {
		secretID := ids.New()
		hook, err := webhooks.Rotate(w.ctx, w.pool, w.config.Keys, r.Ref, secretID, overlap)
		require.NoError(t, err)
		old := r.secret
		r.secret, _ = hook.SecretFor(w.config.Keys, secretID)
		r.test()
		request := r.next()
		assert.NoError(t, request.verify(r.secret))
		assert.Equal(t, overlap > 0, request.verify(old) == nil)
	}
}

func TestSlowReceiverDelaysNothingElse(t *testing.T) {
	w := newWorld(t, openLoopback)
	w.addHost(1, gvisor)
	release := make(chan struct{})
	defer close(release)
	slow := w.addReceiver(func(http.ResponseWriter, *http.Request) { <-release }, "approval.requested")
	quick := w.addReceiver(nil, "sandbox.deleted")
	w.sql(`SELECT record_system_event('tenant', '', 'approval.requested', 'succeeded', '', '{}') FROM generate_series(1, 150)`)
	slow.next()

	w.create(&pb.CreateRequest{})
	w.sql(`UPDATE sandboxes SET expires_at = now()`)
	quick.next()
	assert.Zero(t, w.count(`SELECT count(*) FROM webhook_deliveries WHERE webhook_id = $1 AND cardinality(attempts) > 0`, slow.ID))
}

func TestSchedulerKnowsTheInstallationsAddresses(t *testing.T) {
	w := newWorld(t)
	w.addHost(1, gvisor)
	rules, err := w.service.installation().Rules(w.ctx)
	require.NoError(t, err)
	assert.Contains(t, rules.Own, netip.MustParsePrefix("127.0.0.1/32"))
	assert.Empty(t, rules.Open)
}
