package scheduler

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestARepeatedCreateWaitsForTheFirstEvenOnAFullHost(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	h.next("Start", fault{dropRequest: true}, fault{dropAnswer: true})
	id := w.create(nil)
	require.NoError(t, w.tryCreate(&pb.CreateRequest{SandboxId: id}))
	assert.Equal(t, 1, h.sandbox(id).starts)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{Caller: stranger, SandboxId: id}), problem.AlreadyExists)
}

func TestAFailedCreateKeepsItsReasonAndNoReservation(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	h.next("Start", fault{refuse: problem.DiskFull})
	request := &pb.CreateRequest{}
	requireProblem(t, w.tryCreate(request), problem.DiskFull, "the host says")
	requireProblem(t, w.tryCreate(request), problem.DiskFull, "the host says")
	id := request.SandboxId
	assert.Equal(t, db.Failed, w.row(id).State)
	assert.Zero(t, w.reserved(h))
	requireProblem(t, w.resume(id), problem.WrongState, "disk_full")

	require.NoError(t, w.remove(id))
	require.NoError(t, w.remove(id))
	assert.Equal(t, db.Deleted, w.row(id).State)
	assert.Equal(t, "the host says disk_full", w.row(id).Reason)
}

func TestPauseFreesTheReservationAndResumeRestartsTheTimeout(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	began := w.row(id).StartedAt.Time
	require.NoError(t, w.pause(id))
	require.NoError(t, w.pause(id))
	assert.Equal(t, 1, h.sandbox(id).pauses)
	require.NoError(t, w.setTimeout(id, 600))
	assert.False(t, w.row(id).ExpiresAt.Valid)

	other := w.create(nil)
	requireProblem(t, w.resume(id), problem.NoCapacity)
	require.NoError(t, w.remove(other))
	h.next("Resume", fault{refuse: problem.SnapshotDamaged})
	requireProblem(t, w.resume(id), problem.SnapshotDamaged)
	assert.Equal(t, db.Paused, w.row(id).State)
	assert.Zero(t, w.reserved(h))

	require.NoError(t, w.resume(id))
	require.NoError(t, w.resume(id))
	row := w.row(id)
	assert.True(t, row.StartedAt.Time.After(began))
	assert.Equal(t, 10*time.Minute, row.ExpiresAt.Time.Sub(row.StartedAt.Time))
	assert.Equal(t, 1, w.reserved(h))
}

func TestUpdateRefusesToPassTheLongestRun(t *testing.T) {
	w := newWorld(t)
	w.addHost(1, gvisor)
	id := w.create(&pb.CreateRequest{Labels: map[string]string{"old": "1"}})
	w.sql(`UPDATE sandboxes SET started_at = now() - interval '23 hours'`)
	timeout := uint32(3601)
	request := &pb.UpdateRequest{Caller: tenant, SandboxId: id, TimeoutSeconds: &timeout, Labels: &pb.Labels{}}
	requireProblem(t, errOf(w.Update(w.ctx, request)), problem.InvalidRequest, "86400")
	assert.Equal(t, db.Strings{"old": "1"}, w.row(id).Labels)
	requireProblem(t, w.setTimeout(id, 0), problem.InvalidRequest)

	timeout = 3000
	require.NoError(t, errOf(w.Update(w.ctx, request)))
	assert.Equal(t, db.Strings{}, w.row(id).Labels)
	assert.Equal(t, 1, w.count(`SELECT count(*) FROM sandboxes WHERE expires_at - now() BETWEEN '2700s' AND '3000s'`))
	require.NoError(t, w.remove(id))
	requireProblem(t, w.setTimeout(id, 5), problem.WrongState)
}

func TestAnotherTenantsObjectsDoNotExist(t *testing.T) {
	w := newWorld(t)
	w.addHost(4, gvisor)
	id, theirs := w.create(nil), w.create(&pb.CreateRequest{Caller: stranger})
	snapshot := w.snapshot(id)
	for _, err := range []error{
		w.pause(theirs), w.resume(theirs), w.remove(theirs), w.setTimeout(theirs, 5), w.fork(theirs, ids.New()),
		w.trySnapshot(theirs, ids.New()), w.rollback(theirs, snapshot), w.pause("\x00"),
		w.tryCreate(&pb.CreateRequest{Caller: stranger, SnapshotId: snapshot}),
		errOf(w.Rollback(w.ctx, &pb.RollbackRequest{Caller: stranger, SandboxId: theirs, SnapshotId: snapshot})),
		errOf(w.DeleteSnapshot(w.ctx, &pb.DeleteSnapshotRequest{Caller: stranger, SnapshotId: snapshot})),
	} {
		requireProblem(t, err, problem.NotFound)
	}
}

func TestDeleteInterruptsAChange(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	for _, answered := range []bool{false, true} {
		held, id := newGate(), ids.New()
		if answered {
			h.next("Start", fault{after: held})
		} else {
			h.next("Start", fault{before: held})
		}
		created := background(func() error { return w.tryCreate(&pb.CreateRequest{SandboxId: id}) })
		<-held.reached
		require.NoError(t, w.remove(id))
		held.open()
		requireProblem(t, <-created, problem.Interrupted)
		assert.Equal(t, []db.State{db.Deleted, db.Deleted}, []db.State{w.row(id).State, h.state(id)})
		assert.Zero(t, w.reserved(h))
	}
}

func TestACallerGetsItsOutcomeWhoeverSettlesTheChange(t *testing.T) {
	w := newWorld(t)
	h, other := w.addHost(1, gvisor), w.addReplica()
	id := w.create(nil)
	for _, code := range []problem.Code{problem.DiskFull, ""} {
		held := newGate()
		h.next("Pause", fault{refuse: code, after: held})
		paused := background(func() error { return w.pause(id) })
		<-held.reached
		// These finish the first pause, and then leave it two epochs behind.
		require.NoError(t, other.pause(id))
		require.NoError(t, other.resume(id))
		held.open()
		if code == "" {
			require.NoError(t, <-paused)
		} else {
			requireProblem(t, <-paused, code)
		}
		assert.Equal(t, db.Running, w.row(id).State)
	}
}

func TestAChangeOutlivesItsCaller(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id, held := w.create(nil), newGate()
	h.next("Pause", fault{before: held})
	ctx, leave := context.WithCancel(w.ctx)
	paused := background(func() error { return errOf(w.Pause(ctx, &pb.PauseRequest{Caller: tenant, SandboxId: id})) })
	<-held.reached
	leave()
	require.Error(t, <-paused)
	held.open()
	w.untilState(id, db.Paused)
}

func TestAnotherSchedulerFinishesWhatADeadOneBegan(t *testing.T) {
	w := newWorld(t, quickRepair)
	h := w.addHost(1, gvisor)
	id, held := ids.New(), newGate()
	h.next("Start", fault{after: held})
	created := background(func() error { return w.tryCreate(&pb.CreateRequest{SandboxId: id}) })
	<-held.reached
	w.kill()
	require.Error(t, <-created)
	require.Equal(t, db.Creating, w.row(id).State)

	// What kill -9 leaves of River: a leader that is gone, and a job that never ends.
	w.sql(`DELETE FROM river_leader`)
	w.sql(`INSERT INTO river_leader (leader_id, elected_at, expires_at) VALUES ('gone', now(), now() + interval '1 hour')`)
	w.sql(`INSERT INTO river_job (kind, args, state, max_attempts, attempt, attempted_at) VALUES ('sweep', '{}', 'running', 1, 1, now())`)
	w.addReplica()
	w.untilState(id, db.Running)
	assert.Equal(t, 1, h.sandbox(id).starts)
}

func TestADeleteThatCannotReachTheHostIsFinishedLater(t *testing.T) {
	w := newWorld(t, impatient, quickRepair)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	h.goSilent()
	requireProblem(t, w.remove(id), problem.Unavailable, "will be finished")
	assert.Equal(t, db.Deleting, w.row(id).State)
	assert.Equal(t, 1, w.reserved(h))
	h.recover()
	assert.Equal(t, "deleted on request", w.untilState(id, db.Deleted).Reason)
	assert.Zero(t, w.reserved(h))
}

func TestExpiryAppliesOnTimeout(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(3, gvisor)
	deleted, paused := w.create(&pb.CreateRequest{TimeoutSeconds: 1}), w.create(&pb.CreateRequest{TimeoutSeconds: 1, OnTimeout: "pause"})
	kept := w.create(nil)
	assert.Equal(t, "its timeout passed", w.untilState(deleted, db.Deleted).Reason)
	assert.Equal(t, "its timeout passed", w.untilState(paused, db.Paused).Reason)
	assert.Equal(t, []db.State{db.Deleted, db.Paused, db.Running}, []db.State{h.state(deleted), h.state(paused), h.state(kept)})
	w.until("River has run a sweep", func() bool {
		return w.count(`SELECT count(*) FROM river_job WHERE kind = 'sweep' AND state = 'completed'`) > 0
	})
}

func TestASandboxCannotOutliveItsTimeoutByDefeatingEveryPause(t *testing.T) {
	w := newWorld(t)
	w.addHost(2, gvisor)
	for code, want := range map[problem.Code]db.State{problem.NoCapacity: db.Paused, problem.SandboxLimit: db.Deleted} {
		id := w.create(&pb.CreateRequest{OnTimeout: "pause"})
		w.sql(`INSERT INTO failed_changes (object_id, epoch, code, detail)
			SELECT $1, 100 + n, $2, '' FROM generate_series(1, $3::integer) n`, id, code, maxFailedPauses)
		w.sql(`UPDATE sandboxes SET expires_at = now() - interval '30 minutes' WHERE id = $1`, id)
		assert.Equal(t, want == db.Deleted, strings.Contains(w.untilState(id, want).Reason, "every attempt to pause it failed"))
	}
}

func TestARefusedPauseAtExpiryIsTriedAgainLater(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(&pb.CreateRequest{OnTimeout: "pause"})
	h.next("Pause", fault{refuse: problem.DiskFull})
	w.sql(`UPDATE sandboxes SET expires_at = now() - interval '1 hour'`)
	w.until("the pause is refused", func() bool { row := w.row(id); return row.Epoch == 2 && row.State == db.Running })
	assert.Equal(t, "its timeout passed, but it could not be paused: the host says disk_full", w.row(id).Reason)
	require.NoError(t, w.service.sweep(w.ctx))
	assert.EqualValues(t, 2, w.row(id).Epoch, "the next attempt waits")

	w.sql(`UPDATE sandboxes SET repair_at = now()`)
	assert.Equal(t, "its timeout passed", w.untilState(id, db.Paused).Reason)
}

func TestFindingImagesInUseReadsNoDeletedRow(t *testing.T) {
	ctx := t.Context()
	tx, err := testenv.Postgres(t).Begin(ctx)
	require.NoError(t, err)
	defer tx.Rollback(ctx) //nolint:errcheck // It has written nothing.
	_, err = tx.Exec(ctx, `SET LOCAL enable_seqscan = off`)
	require.NoError(t, err)
	var plan string
	require.NoError(t, tx.QueryRow(ctx, `EXPLAIN (FORMAT JSON) SELECT image FROM images_in_use`).Scan(&plan))
	assert.Regexp(t, "sandboxes_by_tenant|sandboxes_live_on_host", plan) // Neither has a deleted row.
	assert.Contains(t, plan, "snapshots_by_tenant")
}
