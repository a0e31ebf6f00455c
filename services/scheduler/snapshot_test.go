package scheduler

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestASnapshotFixesHostRuntimeAndSize(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(4, gvisor, emulatedQEMU)
	source := w.create(&pb.CreateRequest{Runtime: "qemu", MemoryMib: 256, Env: map[string]string{"A": "1", "B": "1"}})
	h.next("Snapshot", fault{dropAnswer: true})
	snapshot := w.snapshot(source)
	saved := w.snapshotRow(snapshot)
	assert.Equal(t, []any{db.Ready, "full", int64(snapshotBytes)}, []any{saved.State, saved.Kind, saved.SizeBytes})
	require.NoError(t, w.remove(source))
	require.NoError(t, w.trySnapshot(source, snapshot), "a repeated request")
	w.addHost(100, gvisor, emulatedQEMU)

	for range 2 {
		row := w.row(w.create(&pb.CreateRequest{SnapshotId: snapshot, Env: map[string]string{"B": "2"}}))
		assert.Equal(t, []any{h.id, "qemu", int32(256), db.Strings{"A": "1", "B": "2"}}, []any{row.HostID, row.Runtime, row.MemoryMiB, row.Env})
	}
	requireProblem(t, w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot, MemoryMib: 512}), problem.InvalidRequest, "memory_mib", "256")
	requireProblem(t, w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot, Runtime: "gvisor"}), problem.InvalidRequest, "runtime", "qemu")
	requireProblem(t, w.rollback(w.create(nil), snapshot), problem.SnapshotIncompatible, "runtime")
}

func TestARuntimeThatCannotSaveMemoryGivesDiskSnapshots(t *testing.T) {
	w := newWorld(t)
	w.addHost(1, kata)
	assert.Equal(t, "disk", w.snapshotRow(w.snapshot(w.create(nil))).Kind)
}

func TestAFailedSnapshotEndsDeleted(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id, snapshot := w.create(nil), ids.New()
	h.next("Snapshot", fault{refuse: problem.DiskFull})
	requireProblem(t, w.trySnapshot(id, snapshot), problem.DiskFull)
	requireProblem(t, w.trySnapshot(id, snapshot), problem.DiskFull)
	assert.Equal(t, []db.State{db.Deleted, db.Running}, []db.State{w.snapshotRow(snapshot).State, w.row(id).State})
}

func TestRollbackKeepsARunningTimeoutAndRestartsAPausedOne(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	snapshot, expiry := w.snapshot(id), w.row(id).ExpiresAt.Time
	require.NoError(t, w.rollback(id, snapshot))
	h.next("Rollback", fault{refuse: problem.SnapshotDamaged})
	requireProblem(t, w.rollback(id, snapshot), problem.SnapshotDamaged)
	assert.Equal(t, []any{db.Running, expiry}, []any{w.row(id).State, w.row(id).ExpiresAt.Time})

	require.NoError(t, w.pause(id))
	other := w.create(nil)
	requireProblem(t, w.rollback(id, snapshot), problem.NoCapacity)
	require.NoError(t, w.remove(other))
	require.NoError(t, w.rollback(id, snapshot))
	assert.True(t, w.row(id).ExpiresAt.Time.After(expiry))
	assert.Equal(t, 1, w.reserved(h))
}

func TestDeletingASnapshotWaitsForStartsThatHaveBegun(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(3, gvisor)
	snapshot, id, held := w.snapshot(w.create(nil)), ids.New(), newGate()
	h.next("Start", fault{before: held})
	created := background(func() error { return w.tryCreate(&pb.CreateRequest{SandboxId: id, SnapshotId: snapshot}) })
	<-held.reached
	require.NoError(t, w.addReplica().removeSnapshot(snapshot))
	held.open()
	require.NoError(t, <-created)
	assert.Equal(t, db.Running, h.state(id))
	assert.Empty(t, h.keptSnapshots())
	requireProblem(t, w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot}), problem.NotFound)
	requireProblem(t, w.rollback(id, snapshot), problem.NotFound)
}

func TestSnapshotsAreRepaired(t *testing.T) {
	w := newWorld(t, impatient, quickRepair)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	old, fresh := w.snapshot(id), ids.New()
	h.goSilent()
	requireProblem(t, w.trySnapshot(id, fresh), problem.Unavailable)
	requireProblem(t, w.removeSnapshot(old), problem.Unavailable)
	h.recover()
	w.until("both are settled", func() bool {
		return w.snapshotRow(old).State == db.Deleted && w.snapshotRow(fresh).State == db.Ready
	})
	assert.Equal(t, map[string]bool{fresh: true}, h.keptSnapshots())
}

func TestARepeatLeavesAStoredSandboxWhereItIsBeingCopied(t *testing.T) {
	eachCopy(t, func(t *testing.T, request func(w *world, id, copyID string) error) {
		w := newWorld(t, impatient, uploading)
		home := w.addHost(2, gvisor)
		id, copyID := w.create(nil), ids.New()
		w.stored(id)
		w.addHost(2, gvisor)
		home.goSilent()
		requireProblem(t, request(w, id, copyID), problem.Unavailable)
		w.silence(home)
		requireProblem(t, request(w, id, copyID), problem.Unavailable)

		home.recover()
		w.sweepUntil("the host is back", func() bool { return !w.hostRow(home).SilentSince.Valid })
		w.reconcile(home)
		require.NoError(t, request(w, id, copyID))
		assert.Equal(t, home.id, w.row(id).HostID)
	})
}

// eachCopy runs a test for each request that has a sandbox's host copy it while the sandbox's row stays as it is.
func eachCopy(t *testing.T, test func(t *testing.T, request func(w *world, id, copyID string) error)) {
	t.Parallel()
	t.Run("snapshot", func(t *testing.T) {
		test(t, func(w *world, id, copyID string) error { return w.trySnapshot(id, copyID) })
	})
	t.Run("fork", func(t *testing.T) {
		test(t, func(w *world, id, copyID string) error { return w.fork(id, copyID) })
	})
}

func TestARepeatedRollbackGetsTheOutcomeOfTheFirst(t *testing.T) {
	w := newWorld(t, impatient)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	snapshot := w.snapshot(id)
	rollback := func(rollbackID string) error {
		return errOf(w.Rollback(w.ctx, &pb.RollbackRequest{Caller: tenant, SandboxId: id, SnapshotId: snapshot, RollbackId: rollbackID}))
	}
	unanswered, failed, refused := ids.New(), ids.New(), ids.New()

	h.goSilent()
	requireProblem(t, rollback(unanswered), problem.Unavailable, "the host of sandbox "+id)
	requireProblem(t, rollback(unanswered), problem.Unavailable, "is still rolling_back, since the host")
	h.recover()
	require.NoError(t, rollback(unanswered))
	h.next("Rollback", fault{refuse: problem.SnapshotDamaged})
	requireProblem(t, rollback(failed), problem.SnapshotDamaged)

	w.sql(`UPDATE failed_changes SET failed_at = now() - interval '1 day'`)
	w.sql(`UPDATE rollbacks SET begun_at = now() - interval '1 day'`)
	forget := func() {
		require.NoError(t, errors.Join(w.service.queries.ForgetOldRollbacks(w.ctx), w.service.queries.ForgetOldFailures(w.ctx)))
	}
	forget()
	require.NoError(t, rollback(unanswered))
	requireProblem(t, rollback(failed), problem.SnapshotDamaged)
	require.EqualValues(t, firstEpoch+2, w.row(id).Epoch, "each began once")

	// One that was refused has not begun.
	require.NoError(t, w.pause(id))
	other := w.create(nil)
	requireProblem(t, rollback(refused), problem.NoCapacity)
	require.NoError(t, w.remove(other))
	require.NoError(t, rollback(refused))
	assert.Equal(t, db.Running, w.row(id).State)

	w.sql(`UPDATE rollbacks SET begun_at = now() - interval '8 days'`)
	forget()
	assert.Zero(t, w.count(`SELECT (SELECT count(*) FROM rollbacks) + (SELECT count(*) FROM failed_changes)`))
}

func TestAChangeThatIsLeftToRepairSaysWhatHoldsItUp(t *testing.T) {
	w := newWorld(t, impatient)
	h := w.addHost(2, gvisor)
	id, pausing, snapshot := w.create(nil), w.create(nil), ids.New()
	w.limit(`storage_mib = 10`)
	g := newGate()
	h.next("Pause", fault{after: g})
	paused := background(func() error { return w.pause(pausing) })
	<-g.reached
	requireProblem(t, w.trySnapshot(id, snapshot), problem.Unavailable, "pauses that are under way", "is recorded")
	g.open()
	require.NoError(t, <-paused)

	w.sql(`ALTER TABLE snapshots ADD CONSTRAINT broken CHECK (state <> 'ready')`)
	requireProblem(t, w.trySnapshot(id, snapshot), problem.Unavailable, "the database", "is recorded")
	w.sql(`ALTER TABLE snapshots DROP CONSTRAINT broken`)
	h.stop()
	requireProblem(t, w.trySnapshot(id, snapshot), problem.Unavailable, "the host of snapshot "+snapshot, "is recorded")
}
