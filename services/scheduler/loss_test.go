package scheduler

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestALossEndsWhatRanAndKeepsWhatWasSaved(t *testing.T) {
	w := newWorld(t, uploading)
	h := w.addHost(20, gvisor)
	stored, storedResuming := w.stored(w.create(nil)), w.stored(w.create(nil))
	h.always(func(method string) fault {
		if method == "Upload" {
			return fault{refuse: problem.Unavailable}
		}
		return fault{}
	})
	running, pausing, deleting, paused, resuming, discarded := w.create(nil), w.create(nil), w.create(nil), w.create(nil), w.create(nil), w.create(nil)
	snapshot, oldSnapshot, creating, child, newSnapshot := w.snapshot(running), w.snapshot(running), ids.New(), ids.New(), ids.New()
	w.write(h, paused, 4)
	for _, id := range []string{paused, resuming, discarded} {
		require.NoError(t, w.pause(id))
	}
	// Each of these is sent, and never answered.
	hang := func(method string, call func() error) <-chan error {
		held := newGate()
		h.next(method, fault{before: held, dropRequest: true})
		result := background(call)
		<-held.reached
		return result
	}
	failed := []<-chan error{
		hang("Start", func() error { return w.tryCreate(&pb.CreateRequest{SandboxId: creating}) }),
		hang("Pause", func() error { return w.pause(pausing) }),
		hang("Fork", func() error { return w.fork(running, child) }),
		hang("Snapshot", func() error { return w.trySnapshot(running, newSnapshot) }),
	}
	deleted := hang("Delete", func() error { return w.remove(deleting) })
	stranded := hang("Resume", func() error { return w.resume(resuming) })
	rescued := hang("Resume", func() error { return w.resume(storedResuming) })
	other := w.addHost(20, gvisor)
	h.goSilent()
	w.sweepUntil("a probe fails", func() bool { return w.hostRow(h).SilentSince.Valid })
	w.administer(w.DeclareHostLost, h)

	for _, id := range []string{running, pausing, creating, child} {
		assert.Equal(t, []any{db.Failed, lostReason}, []any{w.row(id).State, w.row(id).Reason})
	}
	assert.Zero(t, w.reserved(h))
	for _, result := range failed {
		requireProblem(t, <-result, problem.WrongState, "was lost")
	}
	require.NoError(t, <-deleted)
	requireProblem(t, <-stranded, problem.Unsatisfiable, "only copy")
	require.NoError(t, <-rescued)
	require.NoError(t, w.resume(stored))
	assert.Equal(t, []db.State{db.Running, db.Running}, []db.State{other.state(stored), other.state(storedResuming)})
	assert.Equal(t, 2, w.count(`SELECT sum(vcpus) FROM usage_intervals WHERE ended_at IS NULL`))
	assert.Zero(t, w.count(`SELECT count(*) FROM usage_intervals i, hosts h
		WHERE i.object_id = ANY($1) AND i.ended_at > h.silent_since`, []string{running, pausing}), "the silence is not billed")
	assert.Zero(t, w.count(miscountedQuotas))

	for _, err := range []error{
		w.resume(paused), w.fork(paused, ids.New()), w.trySnapshot(paused, ids.New()), w.rollback(paused, snapshot),
		w.rollback(stored, snapshot), w.tryCreate(&pb.CreateRequest{SnapshotId: snapshot}),
	} {
		requireProblem(t, err, problem.Unsatisfiable, "is lost", "only copy")
	}
	w.sweepUntil("the row tells of the loss", func() bool { return strings.Contains(w.row(paused).TransferProblem, "only copy") })
	require.NoError(t, w.remove(discarded))
	require.NoError(t, w.removeSnapshot(oldSnapshot))

	h.recover()
	w.sweepUntil("the host is back", func() bool { return !w.hostRow(h).LostAt.Valid })
	w.reconcile(h)
	for _, id := range []string{running, pausing, deleting, discarded, stored, storedResuming} {
		assert.Empty(t, h.state(id))
	}
	assert.Equal(t, map[string]bool{snapshot: true}, h.keptSnapshots())
	w.administer(w.UncordonHost, h)
	require.NoError(t, w.resume(paused))
	assert.Equal(t, 4, h.sandbox(paused).data)
}

func TestAResumeThatWasWrittenOffIsUndoneWhenItsHostReturns(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id, held := w.create(nil), newGate()
	require.NoError(t, w.pause(id))
	h.next("Resume", fault{after: held, dropAnswer: true})
	resumed := background(func() error { return w.resume(id) })
	<-held.reached
	h.goSilent()
	w.sweepUntil("a probe fails", func() bool { return w.hostRow(h).SilentSince.Valid })
	w.administer(w.DeclareHostLost, h)
	requireProblem(t, <-resumed, problem.Unsatisfiable, "only copy")

	h.recover()
	w.sweepUntil("the host is back", func() bool { return !w.hostRow(h).LostAt.Valid })
	require.NoError(t, w.report(h, id, uint64(w.row(id).Epoch), agentv1.State_STATE_RUNNING, ""))
	assert.Contains(t, w.untilState(id, db.Paused).Reason, "lost while it was being started")
	assert.Equal(t, []any{db.Paused, 0, 0}, []any{h.state(id), w.reserved(h), w.count(miscountedQuotas)})
}

func TestALateAnswerDoesNotEndALaterSilence(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(2, gvisor)
	w.silence(h)
	late := newGate()
	h.next("Ping", fault{after: late})
	w.sweepUntil("a probe is answered", func() bool {
		select {
		case <-late.reached:
			return true
		default:
			return false
		}
	})
	require.NoError(t, errOf(h.fleet.Register(w.ctx, h.registration)))
	w.silence(h)
	w.administer(w.DeclareHostLost, h)
	late.open()
	<-w.service.flights.start(w.ctx, "probe host "+h.id, func(context.Context) error { return nil })
	assert.True(t, w.hostRow(h).LostAt.Valid)
}

func TestRemovingALostHostGivesUpWhatItAloneHad(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(2, gvisor)
	id, running := w.create(nil), w.create(nil)
	snapshot := w.snapshot(id)
	require.NoError(t, w.pause(id))
	w.administer(w.DeclareHostLost, h)
	require.NoError(t, w.service.sweep(w.ctx))
	w.administer(w.RemoveHost, h)
	assert.Equal(t, []any{db.Failed, removedReason, db.Deleted}, []any{w.row(id).State, w.row(id).Reason, w.snapshotRow(snapshot).State})
	assert.Zero(t, w.count(`SELECT sum(used_storage_bytes) FROM quotas`))

	// The host learns what to stop even when the rows are gone.
	w.sql(`UPDATE tenants SET state = 'deleting' WHERE id = 'tenant'`)
	w.sweepUntil("the tenant is erased", func() bool {
		require.NoError(t, w.service.deleteTenant(w.ctx, "tenant"))
		return w.count(`SELECT count(*) FROM sandboxes`) == 0
	})
	require.NoError(t, w.service.queries.ForgetOldDepartures(w.ctx))
	w.reconcile(h)
	assert.Empty(t, h.state(running)+h.state(id))
	assert.Empty(t, h.keptSnapshots())
}

func TestWhatIsOnlySavedIsDeletedWithoutASilentHost(t *testing.T) {
	w := newWorld(t, impatient)
	h := w.addHost(2, gvisor)
	paused, running := w.create(nil), w.create(nil)
	snapshot := w.snapshot(paused)
	require.NoError(t, w.pause(paused))
	w.silence(h)
	require.NoError(t, w.remove(paused))
	require.NoError(t, w.removeSnapshot(snapshot))
	requireProblem(t, w.remove(running), problem.Unavailable)
	assert.Equal(t, 1, w.reserved(h), "it may still be running")
}

func TestAHostIsLostByItselfOnlyOnGoodEvidence(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.HostLostAfter = 90 * time.Minute })
	h := w.addHost(2, gvisor)
	running, paused := w.create(nil), w.create(nil)
	require.NoError(t, w.pause(paused))
	others := []*host{w.addHost(1, gvisor), w.addHost(1, gvisor)}
	// probed waits until a probe that begins from now on has failed.
	probed := func() {
		for range 2 {
			last := w.hostRow(h).ProbedAt.Time
			w.sweepUntil("a probe fails", func() bool { row := w.hostRow(h); return row.ProbedAt.Time.After(last) || row.LostAt.Valid })
		}
	}
	countsAfresh := func(why string) {
		w.sql(`UPDATE hosts SET silent_seconds = 60 WHERE id = $1`, h.id)
		w.sweepUntil("the count begins again, since "+why, func() bool { return w.hostRow(h).SilentSeconds == 0 })
	}

	w.silence(h)
	w.sql(`UPDATE hosts SET probed_at = now() - interval '1 day'`)
	probed()
	assert.False(t, w.hostRow(h).LostAt.Valid, "nobody saw the time before an outage")
	assert.Equal(t, db.Unreachable, w.untilState(running, db.Unreachable).State)
	requireProblem(t, w.resume(paused), problem.Unavailable)
	w.service.began = time.Now().Add(-2 * time.Hour)
	requireProblem(t, w.resume(paused), problem.Unsatisfiable, "only copy")

	w.silence(others[0])
	countsAfresh("most hosts are silent")

	others[0].recover()
	w.sweepUntil("the time counts", func() bool { return w.hostRow(h).SilentSeconds > 0 })
	require.NoError(t, w.redis.Set(w.ctx, heartbeat.Key(h.id), "{}", 0).Err())
	countsAfresh("it has a heartbeat")

	require.NoError(t, w.redis.Del(w.ctx, heartbeat.Key(h.id)).Err())
	w.sweepUntil("the host is lost", func() bool {
		w.sql(`UPDATE hosts SET silent_seconds = 86400 WHERE id = $1`, h.id)
		return w.hostRow(h).LostAt.Valid
	})
	w.sweepUntil("the sandbox has failed", func() bool { return w.row(running).State == db.Failed })
	assert.Equal(t, []any{lostReason, db.Paused}, []any{w.row(running).Reason, w.row(paused).State})

	require.NoError(t, errOf(h.fleet.Register(w.ctx, h.registration)))
	assert.False(t, w.hostRow(h).LostAt.Valid)
}
