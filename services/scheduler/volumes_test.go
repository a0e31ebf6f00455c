package scheduler

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// neverIdle leaves it to a test to say when a volume is idle.
func neverIdle(w *world) { w.config.VolumeIdle, w.config.VolumeSaveInterval = time.Hour, 0 }

// stopLooks keeps the sweep away from the volumes there are, until the test makes one due.
func (w *world) stopLooks() { w.sql(`UPDATE volumes SET check_at = 'infinity'`) }

func (w *world) volumeEvents(action string) int {
	return w.count(`SELECT count(*) FROM audit_events WHERE action = 'volume.' || $1`, action)
}

func TestAVolumePinsItsSandboxesAndFollowsThemOnceFree(t *testing.T) {
	w := newWorld(t, neverIdle)
	a := w.addLabelledHost(3)
	one, two := w.addVolume(), w.addVolume()
	roaming := w.create(mounting(nil, strings.ToUpper(one)+"_"))
	assert.Equal(t, one, a.sandbox(roaming).spec.GetMounts()[0].GetVolumeId(), "a name stands for its volume")
	require.True(t, a.changeVolume(one, 0, 5))
	snapshot := w.snapshot(roaming)
	b := w.addLabelledHost(10)

	w.administer(w.CordonHost, a)
	second, child := w.create(mounting(nil, one)), ids.New()
	require.NoError(t, w.fork(second, child))
	assert.Equal(t, []any{a.id, w.row(second).Volumes}, []any{w.row(second).HostID, w.row(child).Volumes})
	requireProblem(t, w.tryCreate(mounting(nil, one)), problem.NoCapacity, "the host of volume")
	requireProblem(t, w.tryCreate(mounting(b, one)), problem.WrongState, "in use on a host that cannot run")
	w.administer(w.UncordonHost, a)
	other := w.create(mounting(b, two))
	requireProblem(t, w.tryCreate(mounting(nil, one, two)), problem.WrongState, "in use on different hosts")

	for _, id := range []string{roaming, second, child} {
		require.NoError(t, w.pause(id))
	}
	both := w.create(mounting(nil, one, two))
	assert.Equal(t, []any{b.id, 5}, []any{w.row(both).HostID, b.volume(one).data}, "paused sandboxes pin nothing")
	w.sweepUntil("the old copy is gone", func() bool { return a.volume(one).epoch == 0 })

	// What only the first host had is uploaded, since the volume cannot come to it.
	require.NoError(t, w.resume(roaming))
	restored := mounting(nil, one)
	restored.SnapshotId = snapshot
	grandchild := ids.New()
	require.NoError(t, w.fork(child, grandchild))
	for _, id := range []string{roaming, w.create(restored), grandchild} {
		assert.Equal(t, []any{b.id, db.Running}, []any{w.row(id).HostID, b.state(id)})
	}
	assert.Empty(t, w.row(w.create(&pb.CreateRequest{SnapshotId: snapshot})).Volumes, "a snapshot brings no volume")
	require.NoError(t, w.rollback(other, snapshot))
	assert.Equal(t, []string{two}, w.row(other).Volumes.VolumeIDs())

	foreign := mounting(nil, one)
	foreign.Caller = stranger
	requireProblem(t, w.tryCreate(foreign), problem.NotFound, "no volume")
	requireProblem(t, w.tryCreate(mounting(nil, one, one)), problem.InvalidRequest, "hide the other")
}

func TestAVolumeIsSavedInUseAndReleasedWhenIdle(t *testing.T) {
	w := newWorld(t, neverIdle, func(w *world) { w.config.VolumeSaveInterval = time.Minute })
	a, b, volume := w.addLabelledHost(2), w.addLabelledHost(2), w.addVolume()
	w.stopLooks()
	id := w.create(mounting(a, volume))
	require.True(t, a.changeVolume(volume, 0, 5))
	w.sql(`UPDATE volumes SET written_at = now() - interval '1 hour', used_at = now() - interval '2 hours', check_at = now()`)
	w.sweepUntil("the volume is saved", func() bool { return w.volumeRow(volume).StoredKey != "" })
	w.stopLooks()
	row := w.volumeRow(volume)
	assert.Equal(t, []any{true, int64(5), 1}, []any{row.Written, row.UsedBytes, w.count(`SELECT count(*) FROM stored_keys_in_use`)})

	require.True(t, a.changeVolume(volume, 0, 1))
	require.NoError(t, w.remove(id))
	w.store.down.Store(true)
	requireProblem(t, w.tryCreate(mounting(b, volume)), problem.Unavailable, "must leave its host", "the store is down")
	assert.Contains(t, w.volumeRow(volume).TransferProblem, "the store is down")
	w.store.down.Store(false)

	// A start that meets a release takes the volume back, and the release's answer then counts for nothing.
	held := newGate()
	a.next("SaveVolume", fault{after: held})
	moved := background(func() error { return w.tryCreate(mounting(b, volume)) })
	<-held.reached
	id = w.create(mounting(a, volume))
	require.True(t, a.changeVolume(volume, 0, 1))
	held.open()
	requireProblem(t, <-moved, problem.WrongState, "in use")
	require.NoError(t, w.remove(id))

	// A release whose answer is lost is asked for again.
	a.next("SaveVolume", fault{dropAnswer: true})
	w.create(mounting(b, volume))
	assert.Equal(t, 7, b.volume(volume).data)
	w.sql(`UPDATE sandboxes SET expires_at = now() WHERE state = 'running'`)
	w.idle(volume)
	assert.Empty(t, w.volumeRow(volume).TransferProblem)

	// What is only read needs no save, and leaves a silent host at once.
	route, err := w.reach(volume, false)
	require.NoError(t, err)
	assert.Equal(t, []any{b.id, false}, []any{route.GetHostId(), w.volumeRow(volume).Written})
	w.silence(b)
	route, err = w.reach(volume, true)
	require.NoError(t, err)
	assert.Equal(t, []any{a.id, 7, true}, []any{route.GetHostId(), a.volume(volume).data, w.volumeRow(volume).Written})

	// A row from a backup follows its host.
	w.sql(`UPDATE volumes SET epoch = 1`)
	again, err := w.reach(volume, false)
	require.NoError(t, err)
	assert.Greater(t, again.GetEpoch(), route.GetEpoch())

	w.sql(`UPDATE tenants SET state = 'deleting' WHERE id = 'tenant'`)
	b.recover()
	w.sweepUntil("no host has a copy", func() bool {
		require.NoError(t, w.service.deleteTenants(w.ctx))
		return a.volume(volume).epoch+b.volume(volume).epoch == 0 && w.count(`SELECT count(*) FROM volume_copies`) == 0
	})
	assert.Zero(t, w.count(`SELECT count(*) FROM stored_keys_in_use`))
}

func TestAVolumeIsSavedOnlyIfItHasChangedAndStaysDuringAnUpload(t *testing.T) {
	w := newWorld(t, neverIdle, func(w *world) { w.config.VolumeSaveInterval = time.Minute })
	a, volume := w.addLabelledHost(2), w.addVolume()
	w.stopLooks()
	_, err := w.reach(volume, true)
	require.NoError(t, err)
	a.mutex.Lock()
	a.volumes[volume].uploading = true
	a.mutex.Unlock()
	savesAfterALook := func() uint64 {
		w.sql(`UPDATE volumes SET written_at = now() - interval '1 hour', saved_at = NULL, used_at = now() - interval '2 hours'`)
		require.NoError(t, w.service.tendVolume(w.ctx, volume))
		return a.volume(volume).revision
	}
	assert.Equal(t, []uint64{1, 1}, []uint64{savesAfterALook(), savesAfterALook()})
	require.True(t, a.changeVolume(volume, 0, 1))
	assert.Equal(t, uint64(2), savesAfterALook())
	assert.NotNil(t, w.volumeRow(volume).HostID)
}

func TestAVolumeThatCannotBeOpenedStartsNothing(t *testing.T) {
	w := newWorld(t, neverIdle)
	a, volume := w.addLabelledHost(3), w.addVolume()
	id := w.create(mounting(nil, volume))
	require.True(t, a.changeVolume(volume, 0, 5))
	require.NoError(t, w.pause(id))
	w.idle(volume)

	damaged := fault{refuse: problem.SnapshotDamaged}
	a.next("OpenVolume", damaged, damaged, damaged)
	failed := mounting(nil, volume)
	requireProblem(t, w.tryCreate(failed), problem.SnapshotDamaged, "could not be opened")
	requireProblem(t, w.resume(id), problem.SnapshotDamaged, "could not be opened")
	requireProblem(t, w.fork(id, ids.New()), problem.SnapshotDamaged, "could not be opened")
	assert.Equal(t, []any{db.Failed, db.Paused, 0, 0},
		[]any{w.row(failed.SandboxId).State, w.row(id).State, a.sandbox(failed.SandboxId).starts, w.reserved(a)})

	// A start that its host fails goes to the next with its volume, whether or not that was opened.
	from, to := a, w.addLabelledHost(3)
	for _, method := range []string{"OpenVolume", "Start"} {
		from.next(method, fault{refuse: problem.NoCapacity})
		started := w.create(mounting(nil, volume))
		assert.Equal(t, []any{to.id, 5}, []any{w.row(started).HostID, to.volume(volume).data})
		require.NoError(t, w.remove(started))
		from, to = to, from
	}
	require.NoError(t, w.resume(id))
}

func TestAVolumesSizeCountsExactly(t *testing.T) {
	w := newWorld(t, neverIdle)
	h := w.addHost(1, gvisor)
	volumes := []string{w.addVolume(), w.addVolume(), w.addVolume()}
	w.sql(`UPDATE quotas SET storage_mib = 26`)
	var grown atomic.Int32
	var resizes sync.WaitGroup
	for _, id := range volumes {
		resizes.Go(func() {
			if err := w.resize(id, 10); err == nil {
				grown.Add(1)
				assert.NoError(t, w.resize(id, 10), "a repeat changes nothing")
			} else {
				assert.True(t, problem.Is(err, problem.QuotaExceeded), err)
			}
		})
	}
	resizes.Wait()
	used := func() int { return w.count(`SELECT used_storage_bytes >> 20 FROM quotas WHERE tenant_id = 'tenant'`) }
	assert.Equal(t, []int{1, 26}, []int{int(grown.Load()), used()})
	for _, id := range volumes {
		require.NoError(t, w.resize(id, 8))
	}

	w.stopLooks()
	volume := volumes[0]
	id := w.create(mounting(nil, volume))
	require.True(t, h.changeVolume(volume, 0, 3<<20))
	requireProblem(t, w.resize(volume, 2), problem.WrongState, "cannot shrink to 2 MiB: it holds more")

	// The sandbox writes more just before its host hears of the smaller size.
	held := newGate()
	h.next("OpenVolume", fault{}, fault{before: held})
	shrunk := background(func() error { return w.resize(volume, 4) })
	<-held.reached
	assert.Equal(t, 24, used(), "nothing is given back until the host has agreed")
	require.True(t, h.changeVolume(volume, 0, 2<<20))
	held.open()
	requireProblem(t, <-shrunk, problem.WrongState, "cannot shrink")
	assert.Equal(t, uint64(8<<20), h.volume(volume).limit)

	require.NoError(t, w.resize(volume, 6))
	assert.Equal(t, []any{uint64(6 << 20), 22}, []any{h.volume(volume).limit, used()})
	assert.Equal(t, 22, w.count(`SELECT sum(stored_bytes)::bigint >> 20 FROM usage_intervals WHERE ended_at IS NULL`))
	require.NoError(t, w.remove(id))
	w.idle(volume)
	requireProblem(t, w.resize(volume, 4), problem.WrongState, "cannot shrink")
	w.idle(volume)
	require.NoError(t, w.resize(volume, 5))
	assert.Equal(t, 21, used())
}

func TestADrainMovesSandboxesThatShareVolumesTogether(t *testing.T) {
	w := newWorld(t, neverIdle)
	from := w.addHost(10, gvisor)
	one, two, unmounted := w.addVolume(), w.addVolume(), w.addVolume()
	// The first and the last share nothing but the one between them.
	chain := []string{w.create(mounting(nil, one)), w.create(mounting(nil, one, two))}
	for range movesAtOnce {
		chain = append(chain, w.create(mounting(nil, two)))
	}
	_, err := w.reach(unmounted, true)
	require.NoError(t, err)
	for _, id := range []string{one, two, unmounted} {
		require.True(t, from.changeVolume(id, 0, 5))
	}
	allOn := func(h *host) {
		t.Helper()
		for _, id := range chain {
			assert.Equal(t, []any{db.Running, h.id, db.Running}, []any{w.row(id).State, w.row(id).HostID, h.state(id)})
		}
		assert.True(t, h.changeVolume(one, 0, 0) && h.changeVolume(two, 0, 0))
		assert.Equal(t, []int{5, 5}, []int{h.volume(one).data, h.volume(two).data})
	}
	stay := func(why string) {
		t.Helper()
		w.administer(w.DrainHost, from)
		w.sweepUntil("a row says "+why, func() bool {
			return w.count(`SELECT count(*) FROM sandboxes WHERE state = 'running' AND transfer_problem <> ''`) == len(chain) &&
				w.count(`SELECT count(*) FROM sandboxes WHERE strpos(transfer_problem, $1) > 0`, why) > 0
		})
		w.sql(`UPDATE hosts SET draining = false`)
		allOn(from)
	}
	w.addHost(len(chain)-1, gvisor)
	stay("must move together")
	assert.Zero(t, from.sandbox(chain[0]).pauses)

	to := w.addHost(len(chain)+1, gvisor)
	from.next("Pause", fault{refuse: problem.InTransaction})
	stay("which could not be moved")
	from.always(func(method string) fault {
		if method == "SaveVolume" {
			return fault{refuse: problem.Unavailable}
		}
		return fault{}
	})
	stay("must leave its host")
	from.recover()

	// A newcomer waits for the move, which outlives its scheduler.
	held := newGate()
	from.next("Upload", fault{after: held, dropAnswer: true})
	w.administer(w.DrainHost, from)
	w.sweepUntil("the move has begun", func() bool { return w.row(chain[0]).State == db.Moving })
	<-held.reached
	w.kill()
	w.config.RepairAfter = time.Millisecond
	w.replica = w.addReplica()
	newcomer := mounting(nil, one)
	created := background(func() error { return w.tryCreate(newcomer) })
	w.sql(`UPDATE sandboxes SET repair_at = now() WHERE state = 'moving'`)
	w.sql(`UPDATE volumes SET check_at = now(), transfer_at = now()`)
	w.untilDrained(from)
	require.NoError(t, <-created)
	chain = append(chain, newcomer.SandboxId)
	allOn(to)
	assert.Equal(t, int64(5), w.volumeRow(unmounted).StoredBytes)
	w.administer(w.RemoveHost, from)
	assert.Zero(t, w.volumeEvents("reverted"))
}

func TestALostHostCostsOnlyWhatWasNotSavedAndSaysSo(t *testing.T) {
	w := newWorld(t, neverIdle)
	a := w.addLabelledHost(5)
	awaited, reverted, abandoned, read := w.addVolume(), w.addVolume(), w.addVolume(), w.addVolume()
	for _, id := range []string{awaited, reverted, read} {
		_, err := w.reach(id, true)
		require.NoError(t, err)
		require.True(t, a.changeVolume(id, 0, 5))
		w.idle(id)
	}
	request := mounting(nil, awaited, reverted, abandoned, read)
	request.Mounts[3].ReadOnly = true
	id := w.create(request)
	for _, id := range []string{awaited, reverted, abandoned} {
		require.True(t, a.changeVolume(id, 0, 1))
	}
	requireProblem(t, w.revert(reverted), problem.WrongState, "not lost")
	b := w.addLabelledHost(5)
	w.silence(a)
	w.administer(w.DeclareHostLost, a)

	assert.Equal(t, []any{db.Failed, 3}, []any{w.row(id).State, w.volumeEvents("lost")})
	w.create(mounting(nil, read))
	assert.Equal(t, 5, b.volume(read).data)
	requireProblem(t, w.tryCreate(mounting(nil, awaited)), problem.Unsatisfiable, "what was written to it after 20", "revert")
	_, err := w.reach(abandoned, false)
	requireProblem(t, err, problem.Unsatisfiable, "all that was written to it")
	require.NoError(t, w.revert(reverted))
	require.NoError(t, w.revert(reverted))

	// The host returns. What was given up does not come back with it, even if it has not yet been told.
	w.sql(`UPDATE volume_copies SET drop_at = now() + interval '1 hour' WHERE volume_id = $1`, reverted)
	a.recover()
	a.crash(id)
	require.NoError(t, errOf(a.fleet.Register(w.ctx, a.registration)))
	w.administer(w.UncordonHost, a)
	id = w.create(mounting(a, awaited, reverted, abandoned))
	assert.Equal(t, []int{6, 5, 1, 2}, []int{a.volume(awaited).data, a.volume(reverted).data, a.volume(abandoned).data, w.volumeEvents("found")})
	require.NoError(t, w.remove(id))

	// A host that has lost its copy does not go on with an older one.
	a.mutex.Lock()
	delete(a.volumes, awaited)
	a.mutex.Unlock()
	_, err = w.reach(awaited, false)
	requireProblem(t, err, problem.Unsatisfiable, "is lost")
	assert.True(t, w.volumeRow(awaited).Lost)

	w.silence(a)
	w.administer(w.DeclareHostLost, a)
	w.administer(w.RemoveHost, a)
	w.create(mounting(nil, awaited, abandoned))
	assert.Equal(t, []int{5, 0, 4}, []int{b.volume(awaited).data, b.volume(abandoned).data, w.volumeEvents("reverted")})
}

// Sandboxes on two hosts and requests for contents fight over two volumes that are always idle, through two schedulers
// and with answers that get lost.
func TestNoAcknowledgedWriteToAVolumeIsLost(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.VolumeIdle = time.Millisecond })
	hosts := []*host{w.addLabelledHost(10), w.addLabelledHost(10)}
	replicas, volumes := []*replica{w.replica, w.addReplica()}, []string{w.addVolume(), w.addVolume()}
	byID := map[string]*host{}
	for _, h := range hosts {
		calls := 0
		byID[h.id] = h
		h.always(func(method string) fault {
			calls++
			return fault{dropAnswer: calls%5 == 0 && strings.HasSuffix(method, "Volume")}
		})
	}
	var written [2]atomic.Int64
	var workers sync.WaitGroup
	const writesEach = 5
	for n := range 4 {
		workers.Go(func() {
			h, via, both := hosts[n%2], replicas[n/2], n < 2
			for done := 0; done < writesEach && !t.Failed(); {
				request := mounting(h, volumes[n%2])
				if both {
					request = mounting(h, volumes...)
				}
				request.Caller, request.SandboxId = tenant, ids.New()
				if err := errOf(via.Create(w.ctx, request)); err != nil {
					assert.True(t, problem.Is(err, problem.WrongState), err)
					continue
				}
				assert.True(t, h.changeVolume(volumes[n%2], 0, 1), "a volume stays open while a sandbox runs with it")
				written[n%2].Add(1)
				done++
				assert.NoError(t, via.remove(request.SandboxId))
			}
		})
	}
	for n, id := range volumes {
		workers.Go(func() {
			for range 2 * writesEach {
				route, err := w.reach(id, true)
				if assert.NoError(t, err) && byID[route.GetHostId()].changeVolume(id, route.GetEpoch(), 1) {
					written[n].Add(1)
				}
				assert.NoError(t, replicas[n].service.sweepVolumes(w.ctx))
			}
		})
	}
	workers.Wait()
	for n, id := range volumes {
		w.idle(id)
		assert.Equal(t, written[n].Load(), w.volumeRow(id).StoredBytes)
	}
	assert.Zero(t, w.volumeEvents("lost"))
}
