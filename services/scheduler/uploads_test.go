package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestUploadsOutlastAStoreThatIsDown(t *testing.T) {
	w := newWorld(t, uploading)
	w.addHost(2, gvisor)
	w.store.down.Store(true)
	id := w.create(nil)
	snapshot := w.snapshot(id)
	require.NoError(t, w.pause(id))
	w.sweepUntil("both uploads have failed", func() bool { return w.row(id).TransferProblem != "" && w.snapshotRow(snapshot).TransferProblem != "" })
	assert.Equal(t, "it could not be uploaded: the host says unavailable", w.row(id).TransferProblem)
	assert.Positive(t, w.row(id).TransferFailures)
	require.NoError(t, w.resume(id))
	require.NoError(t, w.pause(id))

	w.store.down.Store(false)
	w.sweepUntil("both are stored", func() bool { return w.row(id).StoredKey != "" && w.snapshotRow(snapshot).StoredKey != "" })
	assert.Empty(t, w.row(id).TransferProblem+w.snapshotRow(snapshot).TransferProblem)
	require.NoError(t, w.remove(id))
	require.NoError(t, w.removeSnapshot(snapshot))
	assert.Empty(t, w.row(id).StoredKey+w.snapshotRow(snapshot).StoredKey, "the store may collect them")
	assert.Equal(t, []any{2 * firstUploadRetry, longestUploadRetry},
		[]any{retryDelay(1, firstUploadRetry, longestUploadRetry), retryDelay(1000, firstUploadRetry, longestUploadRetry)})
}

func TestASandboxNeverGoesBackToAnOldUpload(t *testing.T) {
	w := newWorld(t, uploading)
	home := w.addHost(1, gvisor)
	id, held := w.create(nil), newGate()
	other := w.addHost(1, gvisor)

	// The answer to the first upload comes when the sandbox has run and been paused again.
	w.write(home, id, 1)
	home.next("Upload", fault{after: held})
	require.NoError(t, w.pause(id))
	<-held.reached
	require.NoError(t, w.resume(id))
	w.write(home, id, 2)
	require.NoError(t, w.pause(id))
	held.open()
	w.stored(id)
	w.administer(w.CordonHost, home)
	require.NoError(t, w.resume(id))
	assert.Equal(t, []any{other.id, 2, ""}, []any{w.row(id).HostID, other.sandbox(id).data, w.row(id).StoredKey})

	// It returns to a host that still has its old copy.
	w.write(other, id, 3)
	w.stored(id)
	w.administer(w.UncordonHost, home)
	w.administer(w.CordonHost, other)
	require.NoError(t, w.resume(id))
	assert.Equal(t, 3, home.sandbox(id).data)
	assert.Equal(t, []string{"running", "moved"}, []string{w.assignments(home)[id].State, w.assignments(other)[id].State})

	row := w.row(w.stored(id))
	require.NoError(t, w.report(home, id, uint64(row.Epoch), agentv1.State_STATE_FAILED, "its disk was wiped"))
	assert.Equal(t, []any{db.Paused, true}, []any{w.row(id).State, w.assignments(home)[id].Stored})
	home.next("Pause", fault{before: newGate()}) // Or it might be stored again.
	require.NoError(t, w.report(home, id, uint64(row.Epoch), agentv1.State_STATE_RUNNING, ""))
	assert.Empty(t, w.row(id).StoredKey)
}

func TestWhatIsStoredStartsElsewhereWhenItsHostCannotServe(t *testing.T) {
	for name, disable := range map[string]func(*world, *host){
		"full":     func(w *world, h *host) { w.sql(`UPDATE hosts SET reserved_vcpus = vcpu_capacity WHERE id = $1`, h.id) },
		"cordoned": func(w *world, h *host) { w.administer(w.CordonHost, h) },
		"draining": func(w *world, h *host) { w.administer(w.DrainHost, h) },
		"silent":   (*world).silence,
		"lost":     func(w *world, h *host) { h.stop(); w.administer(w.DeclareHostLost, h) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, uploading)
			home := w.addHost(10, gvisor)
			resumed, forked, rolledBack, saved := w.create(nil), w.create(nil), w.create(nil), w.create(nil)
			w.write(home, resumed, 1)
			w.write(home, forked, 2)
			snapshot := w.storedSnapshot(rolledBack)
			for _, id := range []string{resumed, forked, rolledBack, saved} {
				w.stored(id)
			}
			other, child := w.addHost(10, gvisor), ids.New()
			disable(w, home)

			require.NoError(t, w.resume(resumed))
			require.NoError(t, w.fork(forked, child))
			require.NoError(t, w.rollback(rolledBack, snapshot))
			restored := w.create(&pb.CreateRequest{SnapshotId: snapshot})
			for _, id := range []string{resumed, child, rolledBack, restored} {
				assert.Equal(t, []any{other.id, db.Running, db.Running}, []any{w.row(id).HostID, w.row(id).State, other.state(id)})
			}
			assert.Equal(t, []int{1, 2, 4}, []int{other.sandbox(resumed).data, other.sandbox(child).data, w.reserved(other)})
			parent := w.row(forked)
			assert.Equal(t, []any{db.Paused, true, int64(pausedBytes)}, []any{parent.State, parent.StoredKey != "", parent.StoredBytes})
			assert.Equal(t, name == "full", w.snapshotRow(w.snapshot(saved)).HostID == home.id, "a snapshot needs no room")
			assert.Zero(t, w.count(miscountedQuotas))
		})
	}
}

func TestSavedMemoryGoesOnlyWhereItFits(t *testing.T) {
	w := newWorld(t, uploading)
	home := w.addHost(10, withBuilds("old"))
	first, second := w.create(nil), w.create(nil)
	snapshot := w.storedSnapshot(first)
	assert.Equal(t, []string{"old", "old"}, []string{w.row(w.stored(first)).MemoryBuild, w.snapshotRow(snapshot).MemoryBuild})
	w.stored(second)
	w.addHost(100, withBuilds("new"))

	w.administer(w.CordonHost, home)
	assert.Equal(t, home.id, w.row(w.create(&pb.CreateRequest{SnapshotId: snapshot})).HostID, "a cordoned host is the last resort")
	home.stop()
	w.administer(w.DeclareHostLost, home)
	requireProblem(t, w.resume(first), problem.SnapshotIncompatible, `"memory": false`)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot}), problem.SnapshotIncompatible)
	require.NoError(t, errOf(w.Resume(w.ctx, &pb.ResumeRequest{Caller: tenant, SandboxId: first, DiskOnly: true})))
	w.create(&pb.CreateRequest{SnapshotId: snapshot, DiskOnly: true})

	both := w.addHost(1, withBuilds("new", "old"))
	require.NoError(t, w.resume(second))
	assert.Equal(t, both.id, w.row(second).HostID)
}

func TestAResumeThatFailsElsewhereLeavesTheSandboxWithItsHost(t *testing.T) {
	w := newWorld(t, uploading)
	home := w.addHost(1, gvisor)
	id := w.create(nil)
	w.write(home, id, 7)
	before := w.row(w.stored(id))
	filler, other, held := w.create(nil), w.addHost(1, gvisor), newGate()
	w.store.down.Store(true)
	other.next("Resume", fault{before: held})
	resumed := background(func() error { return w.resume(id) })
	<-held.reached
	assert.NotContains(t, w.assignments(home), id, "its host keeps its copy meanwhile")
	held.open()
	requireProblem(t, <-resumed, problem.Unavailable)
	after := w.row(id)
	assert.Equal(t, []any{db.Paused, home.id, before.StoredKey, before.StoredBytes}, []any{after.State, after.HostID, after.StoredKey, after.StoredBytes})
	assert.Equal(t, []any{"moved", 0}, []any{w.assignments(other)[id].State, w.reserved(other)})

	w.reconcile(home)
	require.NoError(t, w.remove(filler))
	require.NoError(t, w.resume(id))
	assert.Equal(t, 7, home.sandbox(id).data)
}
