package scheduler

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestRowsFromABackupFollowTheirHost(t *testing.T) {
	w := newWorld(t, uploading, impatient)
	h := w.addHost(3, gvisor)
	ahead := func(from *host, id string, policyVersion uint64) {
		t.Helper()
		held := h.sandbox(id)
		held.status.StoredKey = held.key
		require.NoError(t, errOf(from.fleet.ReportAhead(w.ctx, &pb.ReportAheadRequest{
			SandboxId: id, Epoch: held.epoch, Status: held.status, PolicyVersion: policyVersion,
		})))
	}
	restore := func(old db.Sandbox) {
		w.sql(`UPDATE sandboxes SET state = $2, epoch = $3, reserved = $4, stored_key = $5, expires_at = $6, stored_bytes = $7 WHERE id = $1`,
			old.ID, old.State, old.Epoch, old.Reserved, old.StoredKey, old.ExpiresAt, old.StoredBytes)
	}

	t.Log("It has run, and been paused again, since the backup.")
	id := w.stored(w.create(nil))
	backup := w.row(id)
	require.NoError(t, w.resume(id))
	w.write(h, id, 7)
	latest := w.row(w.stored(id))
	restore(backup)
	requireProblem(t, w.resume(id), problem.Unavailable)
	other := w.addHost(3, gvisor)
	ahead(other, id, 0)
	assert.Equal(t, db.Resuming, w.row(id).State, "only its own host speaks for it")
	ahead(h, id, 0)
	row := w.row(id)
	assert.Equal(t, []any{db.Paused, latest.Epoch, 0}, []any{row.State, row.Epoch, w.reserved(h)})
	assert.NotEqual(t, backup.StoredKey, row.StoredKey)
	requireProblem(t, w.service.failureOf(w.ctx, id, backup.Epoch+1), problem.Interrupted, "backed up")
	w.sweepUntil("it is stored again", func() bool { return w.row(id).StoredKey != "" })

	t.Log("A resume has failed since, so its key still holds.")
	backup = w.row(id)
	h.next("Resume", fault{refuse: problem.RuntimeFailed, ownFault: true})
	require.Error(t, w.resume(id))
	restore(backup)
	ahead(h, id, 0)
	assert.Equal(t, []any{backup.Epoch + 1, backup.StoredKey}, []any{w.row(id).Epoch, w.row(id).StoredKey})

	t.Log("It runs, under a later policy.")
	w.administer(w.CordonHost, h)
	require.NoError(t, w.resume(id))
	assert.Equal(t, 7, other.sandbox(id).data)
	h = other
	backup = w.row(w.stored(id))
	require.NoError(t, w.resume(id))
	restore(backup)
	for range 2 {
		ahead(h, id, 40)
	}
	assert.Equal(t, []any{db.Running, 1}, []any{w.row(id).State, w.reserved(h)})
	assert.Equal(t, 41, w.count(`SELECT policy_revision + revision FROM sandboxes JOIN library_revisions USING (tenant_id)`))
	require.NoError(t, w.pause(id))
	assert.Zero(t, w.count(miscountedQuotas))
}

func TestASchedulerThatWakesDoesNotActOnAnAbandonedCall(t *testing.T) {
	w := newWorld(t)
	w.addHost(1, gvisor)
	id := w.create(nil)
	request := &pb.RollbackRequest{Caller: tenant, SandboxId: id, SnapshotId: w.snapshot(id)}

	// This scheduler takes the call, and is then cut off.
	taken := make(chan context.Context, 1)
	hung, _ := w.serve(func(ctx context.Context, listener net.Listener) error {
		return rpc.Serve(ctx, listener, w.identity(rpc.Peer{Role: rpc.Scheduler}), rpc.Only(rpc.Gateway,
			http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				taken <- context.WithoutCancel(r.Context())
				panic(http.ErrAbortHandler)
			})))
	})
	call := rpc.OneCall(w.ctx)
	send := func(address string) error {
		clients := rpc.NewClients(w.identity(rpc.Peer{Role: rpc.Gateway}), address)
		defer clients.Close()
		return errOf(pb.NewLifecycleServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options()).Rollback(call, request))
	}
	require.Error(t, send(hung))
	require.NoError(t, send(w.url[len("https://"):]))
	epoch := w.row(id).Epoch
	require.ErrorIs(t, errOf(w.service.Rollback(<-taken, request)), errAbandoned)
	assert.Equal(t, epoch, w.row(id).Epoch)

	var limit string
	require.NoError(t, database.Briefly(w.ctx, w.pool, func(tx pgx.Tx) error {
		return tx.QueryRow(w.ctx, `SHOW idle_in_transaction_session_timeout`).Scan(&limit)
	}))
	assert.Equal(t, "15s", limit, "nor does it keep its locks meanwhile")
}

func TestARemovalThatACrashCutShortIsFinished(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(2, gvisor)
	running, paused := w.create(nil), w.create(nil)
	require.NoError(t, w.pause(paused))
	require.NoError(t, w.service.queries.RemoveHost(w.ctx, h.id))
	require.NoError(t, w.service.finishRemovals(w.ctx))
	assert.Equal(t, []any{db.Failed, db.Failed, 0}, []any{w.row(running).State, w.row(paused).State, w.reserved(h)})
}

func TestAKeyIsKeptOnlyIfItsUploadIsKnown(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(2, gvisor)
	id, neighbour := w.create(nil), w.create(nil)
	require.NoError(t, w.pause(id))
	begun := func(ownerID string, epoch uint64) func(*chunks.Key) {
		known, err := chunks.ParseKey(w.store.begin(w.ctx, ownerID, epoch))
		require.NoError(t, err)
		return func(key *chunks.Key) { *key = known }
	}
	upload := func() error { return w.service.uploadSandbox(w.ctx, w.row(id), h.registration.GetAddress()) }
	for _, tamper := range []func(*chunks.Key){
		func(key *chunks.Key) { key.TenantID = stranger.GetTenantId() }, func(key *chunks.Key) { key.Index[0]++ },
		begun(neighbour, 1), begun(id, 99),
	} {
		w.store.tamper.Store(&tamper)
		require.ErrorContains(t, upload(), "does not have")
		assert.Empty(t, w.row(id).StoredKey)
	}
	w.store.tamper.Store(nil)
	require.NoError(t, upload())
	assert.NotEmpty(t, w.row(id).StoredKey)
}

func TestAStopDuringTheStartIsClean(t *testing.T) {
	w := newWorld(t)
	service, err := New(w.config, w.identity(rpc.Peer{Role: rpc.Scheduler}), w.pool, w.redis)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	stopped, stop := context.WithCancel(w.ctx)
	stop()
	require.NoError(t, service.Serve(stopped, listener))
}
