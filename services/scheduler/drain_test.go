package scheduler

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func (w *world) untilDrained(h *host) {
	w.t.Helper()
	w.sweepUntil("the host is drained", func() bool { return w.count(`SELECT held_only_by($1)`, h.id) == 0 })
}

func TestADrainMovesEverythingWithinNoQuota(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	paused := w.create(nil)
	snapshot := w.snapshot(paused)
	require.NoError(t, w.pause(paused))
	before, gates := map[string]db.Sandbox{}, []*gate{}
	for range movesAtOnce + 2 {
		id := w.create(nil)
		w.write(h, id, 5)
		before[id] = w.row(id)
	}
	for range movesAtOnce {
		gates = append(gates, newGate())
		h.next("Pause", fault{after: gates[len(gates)-1]})
	}
	other, second := w.addHost(10, gvisor), w.addReplica()
	require.NoError(t, w.service.sweep(w.ctx))
	assert.Empty(t, w.row(paused).StoredKey, "nothing is uploaded until a drain needs it")
	w.sql(`UPDATE quotas SET sandboxes = 1, storage_mib = 1, lifetime_seconds = 1`)
	requireProblem(t, errOf(w.RemoveHost(w.ctx, &pb.HostRequest{HostId: h.id})), problem.WrongState, "drain it")

	w.administer(w.DrainHost, h)
	w.sweepUntil("the first moves have begun", func() bool { return w.count(`SELECT count(*) FROM sandboxes WHERE state = 'moving'`) == movesAtOnce })
	require.NoError(t, second.service.drain(w.ctx, h.id))
	assert.Equal(t, movesAtOnce, w.count(`SELECT count(*) FROM sandboxes WHERE state = 'moving'`), "the bound holds for all schedulers")
	assert.Equal(t, len(before), w.count(`SELECT used_sandboxes FROM quotas WHERE tenant_id = 'tenant'`))
	for _, g := range gates {
		g.open()
	}
	w.untilDrained(h)
	for id, was := range before {
		row := w.row(id)
		assert.Equal(t, []any{db.Running, other.id, was.ExpiresAt, was.StartedAt, was.TimeoutSeconds, 5},
			[]any{row.State, row.HostID, row.ExpiresAt, row.StartedAt, row.TimeoutSeconds, other.sandbox(id).data})
		assert.Equal(t, "moved", w.assignments(h)[id].State)
	}
	assert.NotEmpty(t, w.row(paused).StoredKey)
	assert.NotEmpty(t, w.snapshotRow(snapshot).StoredKey)
	assert.Equal(t, []int{0, len(before), 0}, []int{w.reserved(h), w.reserved(other), w.count(miscountedQuotas)})
	assert.Equal(t, []int{len(before), 1}, []int{
		w.count(`SELECT count(*) FROM audit_events WHERE action = 'sandbox.moved'`),
		w.count(`SELECT count(*) FROM audit_events WHERE action = 'sandbox.paused'`),
	})

	w.administer(w.RemoveHost, h)
	w.administer(w.RemoveHost, h)
	requireProblem(t, errOf(h.fleet.Register(w.ctx, h.registration)), problem.Forbidden, "removed")
	w.sql(`UPDATE quotas SET sandboxes = NULL, storage_mib = NULL, lifetime_seconds = NULL`)
	require.NoError(t, w.resume(paused))
	w.create(&pb.CreateRequest{SnapshotId: snapshot})
}

func TestASandboxThatCannotMoveRunsOnAndSaysWhy(t *testing.T) {
	// The store is down while a file is in the place of its folder.
	folder := filepath.Join(t.TempDir(), "objects")
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	w := newWorld(t, func(w *world) { w.config.Objects = objectstore.Folder(folder) })
	h := w.addHost(1, withBuilds("one"))
	id := w.create(nil)
	expiry := w.row(id).ExpiresAt
	stays := func(pauses int, why string) {
		t.Helper()
		w.administer(w.DrainHost, h)
		w.sweepUntil("the row says "+why, func() bool {
			row := w.row(id)
			return row.State == db.Running && strings.HasPrefix(row.TransferProblem, why)
		})
		row := w.row(id)
		assert.Equal(t, []any{h.id, db.Running, pauses, expiry, 1}, []any{row.HostID, h.state(id), h.sandbox(id).pauses, row.ExpiresAt, w.reserved(h)})
		w.sql(`UPDATE hosts SET draining = false`)
	}
	stays(0, "the object store does not answer")
	require.NoError(t, os.Remove(folder))
	stays(0, "no other host can run")
	w.addHost(1, withBuilds("two"))
	stays(0, "no other host can run")
	other := w.addHost(1, withBuilds("one"))
	w.administer(w.CordonHost, other)
	stays(0, "no host has room")

	h.next("Pause", fault{refuse: problem.InTransaction})
	w.administer(w.UncordonHost, other)
	stays(1, "the host says transaction_in_progress")
	h.next("Upload", fault{refuse: problem.Unavailable})
	stays(2, "it could not be uploaded")
	other.next("Resume", fault{refuse: problem.RuntimeFailed})
	stays(3, "the host says runtime_failed")
	assert.Zero(t, w.reserved(other))
	assert.Equal(t, 3, w.count(`SELECT count(*) FROM audit_events WHERE action = 'sandbox.change_failed'`))

	w.administer(w.DrainHost, h)
	w.untilDrained(h)
	assert.Equal(t, []string{other.id, ""}, []string{w.row(id).HostID, w.row(id).TransferProblem})
}

func TestAMoveOutlivesItsSchedulerAndRequestsWaitForIt(t *testing.T) {
	w := newWorld(t, quickRepair)
	from := w.addHost(2, gvisor)
	id := w.create(nil)
	to := w.addHost(2, gvisor)
	w.write(from, id, 9)
	for _, method := range []string{"Pause", "Upload", "Resume"} {
		held, at := newGate(), from
		if method == "Resume" {
			at = to
		}
		at.next(method, fault{after: held, dropAnswer: true})
		w.administer(w.UncordonHost, to)
		w.administer(w.DrainHost, from)
		w.sweepUntil("the move has begun", func() bool { return w.row(id).State == db.Moving })
		<-held.reached
		w.kill()
		require.Equal(t, db.Moving, w.row(id).State)
		w.replica = w.addReplica()
		if method == "Upload" {
			require.NoError(t, w.setTimeout(id, 600))
		} else {
			w.untilState(id, db.Running)
		}
		assert.Equal(t, []any{to.id, db.Running, 9, db.Paused}, []any{w.row(id).HostID, w.row(id).State, to.sandbox(id).data, from.state(id)})
		from, to = to, from
	}
}

func TestAMoveFirstFinishesTheCopiesOfItsSandbox(t *testing.T) {
	eachCopy(t, func(t *testing.T, request func(w *world, id, copyID string) error) {
		w := newWorld(t, impatient)
		from := w.addHost(2, gvisor)
		id, copyID := w.create(nil), ids.New()
		to := w.addHost(2, gvisor)
		from.goSilent()
		requireProblem(t, request(w, id, copyID), problem.Unavailable)
		from.recover()

		w.administer(w.DrainHost, from)
		w.sweepUntil("it has moved", func() bool { return w.row(id).HostID == to.id && w.row(id).State == db.Running })
		w.reconcile(from)
		require.NoError(t, request(w, id, copyID))
		w.untilDrained(from)
	})
}

func TestAMoveDoesNotWaitWithASnapshotForTheQuota(t *testing.T) {
	w := newWorld(t, impatient)
	to := w.addHost(2, gvisor)
	pausing, held := w.create(nil), newGate()
	w.administer(w.CordonHost, to)
	from := w.addHost(1, gvisor)
	id := w.create(nil)
	w.administer(w.UncordonHost, to)
	w.limit(`storage_mib = 10`)
	to.next("Pause", fault{after: held})
	paused := background(func() error { return w.pause(pausing) })
	<-held.reached
	requireProblem(t, w.trySnapshot(id, ids.New()), problem.Unavailable, "pauses that are under way")

	w.administer(w.DrainHost, from)
	w.sweepUntil("it has moved", func() bool { return w.row(id).HostID == to.id && w.row(id).State == db.Running })
	held.open()
	require.NoError(t, <-paused)
}

func TestADeleteInterruptsAMoveAndBothHostsLetGo(t *testing.T) {
	w := newWorld(t)
	from := w.addHost(1, gvisor)
	id, held := w.create(nil), newGate()
	to := w.addHost(1, gvisor)
	to.next("Resume", fault{after: held})
	w.administer(w.DrainHost, from)
	require.NoError(t, w.service.sweep(w.ctx))
	<-held.reached
	assert.Equal(t, 1, w.count(`SELECT held_only_by($1)`, from.id))
	require.NoError(t, w.remove(id))
	held.open()
	assert.Equal(t, []any{db.Deleted, "deleted", 0}, []any{to.state(id), w.assignments(from)[id].State, w.reserved(from) + w.reserved(to)})
}

func TestAFormerHostReportsLateButGetsNoSecrets(t *testing.T) {
	w := newWorld(t)
	from := w.addHost(1, gvisor)
	id := w.create(nil)
	to := w.addHost(1, gvisor)
	w.administer(w.DrainHost, from)
	w.untilDrained(from)
	never := w.addHost(1, gvisor)
	for _, h := range []*host{from, to, never} {
		client := w.clientsOf(w.identity(rpc.Peer{Role: rpc.Agent, HostID: h.id})).For(rpc.Peer{Role: rpc.Scheduler})
		_, err := pb.NewGrantServiceClient(client, w.url, rpc.Options()).GetSecrets(w.ctx, &pb.GetSecretsRequest{SandboxId: id})
		assert.Equal(t, h == to, err == nil, err)
		_, err = pb.NewEgressServiceClient(client, w.url, rpc.Options()).ReportDecisions(w.ctx, &pb.ReportDecisionsRequest{
			Decisions: []*pb.Decision{{Id: ids.New(), SandboxId: id, Kind: pb.Decision_KIND_BLOCKED}},
		})
		require.NoError(t, err)
	}
	for run, h := range []*host{from, to, never} {
		usage := &pb.SandboxUsage{SandboxId: id, Run: int64(run + 1), SentBytes: 100}
		require.NoError(t, errOf(h.fleet.ReportUsage(w.ctx, &pb.ReportUsageRequest{Sandboxes: []*pb.SandboxUsage{usage}})))
	}
	assert.Equal(t, 2, w.count(`SELECT count(*) FROM audit_events WHERE action = 'network.blocked'`))
	assert.Equal(t, 200, w.count(`SELECT sum(egress_bytes) FROM usage_days`))
}
