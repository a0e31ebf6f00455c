package scheduler

import (
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func (w *world) limit(assignments string) {
	w.t.Helper()
	w.sql(`UPDATE quotas SET ` + assignments + ` WHERE tenant_id = 'tenant'`)
}

func requireExcess(t *testing.T, err error, name string, limit, used, requested int64) {
	t.Helper()
	requireProblem(t, err, problem.QuotaExceeded, name)
	found, _ := problem.As(err)
	require.Equal(t, &problem.Quota{Name: name, Limit: limit, Used: used, Requested: requested}, found.Quota)
}

// race makes calls at once, and returns the refusals.
func race(count int, call func(int) error) (refusals []error) {
	var results []<-chan error
	for i := range count {
		results = append(results, background(func() error { return call(i) }))
	}
	for _, result := range results {
		if err := <-result; err != nil {
			refusals = append(refusals, err)
		}
	}
	return refusals
}

func TestQuotaIsExactAcrossSchedulersAndHosts(t *testing.T) {
	w := newWorld(t)
	w.addHost(50, gvisor)
	w.addHost(50, gvisor)
	replicas := []*replica{w.replica, w.addReplica()}
	var paused []string
	for range 12 {
		paused = append(paused, w.create(nil))
	}
	snapshots := map[string]string{}
	for _, id := range paused {
		snapshots[id] = w.snapshot(id)
		require.NoError(t, w.pause(id))
	}
	w.limit(`sandboxes = 2`)

	refusals := race(len(paused), func(i int) error {
		switch r, id := replicas[i/4%2], paused[i]; i % 4 {
		case 0:
			return errOf(r.Create(w.ctx, &pb.CreateRequest{Caller: tenant, SandboxId: ids.New()}))
		case 1:
			return r.fork(id, ids.New())
		case 2:
			return r.resume(id)
		default:
			return r.rollback(id, snapshots[id])
		}
	})
	require.Len(t, refusals, 10)
	for _, err := range refusals {
		requireExcess(t, err, "sandboxes", 2, 2, 1)
	}
	require.Equal(t, 2, w.count(`SELECT sum(reserved_vcpus) FROM hosts`))
	require.Zero(t, w.count(miscountedQuotas))
	w.create(&pb.CreateRequest{Caller: stranger})
}

func TestQuotasOnSize(t *testing.T) {
	w := newWorld(t)
	w.addHost(50, gvisor)
	w.limit(`sandboxes = 3, vcpus = 4, memory_mib = 2048`)
	request := &pb.CreateRequest{}
	id := w.create(request)

	requireExcess(t, w.tryCreate(&pb.CreateRequest{Vcpus: 4}), "vcpus", 4, 1, 4)
	requireExcess(t, w.tryCreate(&pb.CreateRequest{MemoryMib: 1537}), "memory_mib", 2048, 512, 1537)
	requireExcess(t, w.fork(id, newIDs(3)...), "sandboxes", 3, 1, 3)
	require.Equal(t, 1, w.count(`SELECT count(*) FROM sandboxes`), "a refused fork makes no child")
	children := newIDs(2)
	require.NoError(t, w.fork(id, children...))

	w.limit(`sandboxes = 0, vcpus = 0, memory_mib = 0`)
	require.NoError(t, w.tryCreate(request), "a repeat takes nothing more")
	require.NoError(t, w.rollback(id, w.snapshot(id)), "nor does the rollback of what runs")
	require.NoError(t, w.pause(children[0]))
	require.NoError(t, w.remove(children[1]))
	require.Equal(t, db.Running, w.row(id).State)
	require.Zero(t, w.count(miscountedQuotas))
}

func TestLifetimeQuota(t *testing.T) {
	w := newWorld(t)
	w.addHost(50, gvisor)
	long := w.create(&pb.CreateRequest{TimeoutSeconds: 7200})
	w.limit(`lifetime_seconds = 600`)

	require.EqualValues(t, 600, w.row(w.create(nil)).TimeoutSeconds, "the default is shortened")
	requireExcess(t, w.tryCreate(&pb.CreateRequest{TimeoutSeconds: 601}), "lifetime_seconds", 600, 0, 601)
	child := ids.New()
	require.NoError(t, w.fork(long, child))
	require.EqualValues(t, 600, w.row(child).TimeoutSeconds)
	requireExcess(t, errOf(w.Fork(w.ctx, &pb.ForkRequest{Caller: tenant, SandboxId: long, ChildIds: newIDs(1), TimeoutSeconds: 601})),
		"lifetime_seconds", 600, 0, 601)

	w.sql(`UPDATE sandboxes SET started_at = now() - interval '400 seconds', expires_at = now() + interval '200 seconds' WHERE id = $1`, child)
	requireProblem(t, w.setTimeout(child, 300), problem.QuotaExceeded, "lifetime_seconds")
	require.NoError(t, w.setTimeout(long, 3600), "an end may be brought forward")
	require.NoError(t, w.pause(long))
	requireExcess(t, w.setTimeout(long, 601), "lifetime_seconds", 600, 0, 601)
	require.NoError(t, w.resume(long))
	require.Equal(t, 600, w.count(`SELECT extract(epoch FROM expires_at - started_at)::integer FROM sandboxes WHERE id = $1`, long))
}

func TestStorageQuota(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(50, gvisor)
	replicas := []*replica{w.replica, w.addReplica()}
	id := w.create(&pb.CreateRequest{OnTimeout: "pause"})
	w.limit(`storage_mib = 2`)

	requireExcess(t, w.pause(id), "storage_mib", 2, 0, 3)
	require.Equal(t, db.Running, w.row(id).State)

	// All four are made before any is counted.
	gates, snapshots := []*gate{newGate(), newGate(), newGate(), newGate()}, newIDs(4)
	h.next("Snapshot", fault{after: gates[0]}, fault{after: gates[1]}, fault{after: gates[2]}, fault{after: gates[3]})
	go func() {
		for _, g := range gates {
			<-g.reached
			defer g.open()
		}
	}()
	refusals := race(4, func(i int) error { return replicas[i%2].trySnapshot(id, snapshots[i]) })
	require.Len(t, refusals, 2)
	for _, err := range refusals {
		requireExcess(t, err, "storage_mib", 2, 2, 1)
	}
	require.Len(t, h.keptSnapshots(), 2)
	requireExcess(t, w.trySnapshot(id, ids.New()), "storage_mib", 2, 2, 1)
	requireExcess(t, w.pause(id), "storage_mib", 2, 2, 1)
	requireExcess(t, w.tryCreate(&pb.CreateRequest{OnTimeout: "pause"}), "storage_mib", 2, 2, 1)

	other := w.create(nil)
	w.sql(`UPDATE sandboxes SET expires_at = now() WHERE id = $1`, id)
	require.NoError(t, w.service.sweep(w.ctx))
	w.untilState(id, db.Paused)
	require.NoError(t, errOf(h.fleet.Shutdown(w.ctx, &pb.ShutdownRequest{})))
	require.Equal(t, db.Paused, w.row(other).State)
	const used = `SELECT used_storage_bytes FROM quotas WHERE tenant_id = 'tenant'`
	require.Equal(t, 2*snapshotBytes+2*pausedBytes, w.count(used))

	require.NoError(t, errOf(h.fleet.Register(w.ctx, h.registration)))
	require.NoError(t, w.resume(id))
	require.NoError(t, w.remove(other))
	for snapshot := range h.keptSnapshots() {
		require.NoError(t, w.removeSnapshot(snapshot))
	}
	require.Zero(t, w.count(used))
}

func TestStorageQuotaIsExactForPausesAtOnce(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(50, gvisor)
	replicas := []*replica{w.replica, w.addReplica()}
	var boxes []string
	for range 8 {
		boxes = append(boxes, w.create(nil))
	}
	const used = `SELECT used_storage_bytes FROM quotas WHERE tenant_id = 'tenant'`
	held := func(id string) (*gate, <-chan error) {
		g := newGate()
		h.next("Pause", fault{after: g})
		result := background(func() error { return w.pause(id) })
		<-g.reached
		return g, result
	}

	w.limit(`storage_mib = 10`)
	refusals := race(len(boxes), func(i int) error { return replicas[i%2].pause(boxes[i]) })
	require.Len(t, refusals, 5)
	for _, err := range refusals {
		requireExcess(t, err, "storage_mib", 10, 9, 3)
	}
	require.Equal(t, 3*pausedBytes, w.count(used))
	for _, id := range boxes {
		require.NoError(t, w.resume(id))
	}

	// A snapshot that is ready first does not take the room that a pause was promised, and an automatic pause does not wait.
	w.limit(`storage_mib = 3`)
	g, paused := held(boxes[0])
	snapshotted := background(func() error { return replicas[1].trySnapshot(boxes[1], ids.New()) })
	w.until("the snapshot is made", func() bool { return len(h.keptSnapshots()) == 1 })
	g.open()
	require.NoError(t, <-paused)
	requireExcess(t, <-snapshotted, "storage_mib", 3, 3, 1)
	require.NoError(t, w.resume(boxes[0]))
	g, paused = held(boxes[0])
	w.sql(`UPDATE sandboxes SET on_timeout = 'pause', expires_at = now() WHERE id = $1`, boxes[2])
	require.NoError(t, w.service.sweep(w.ctx))
	w.untilState(boxes[2], db.Paused)
	g.open()
	require.NoError(t, <-paused)

	// Far from the limit, no pause waits for another. One that outgrows what it held gets the rest.
	w.limit(`storage_mib = 100000`)
	g, paused = held(boxes[3])
	require.NoError(t, replicas[1].pause(boxes[4]))
	g.open()
	require.NoError(t, <-paused)
	w.sql(`UPDATE sandboxes SET memory_mib = 1, disk_mib = 1 WHERE id = $1`, boxes[5])
	require.NoError(t, w.pause(boxes[5]))
	require.Zero(t, w.count(miscountedQuotas))
}

func TestBuildQuota(t *testing.T) {
	w := newWorld(t)
	w.limit(`builds = 2`)
	reserve := func(id string) error {
		return pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error { return quota.ReserveBuild(w.ctx, tx, "tenant", id) })
	}
	require.NoError(t, reserve("first"))
	refusals := race(6, func(int) error { return reserve(ids.New()) })
	require.Len(t, refusals, 5)
	requireExcess(t, refusals[0], "builds", 2, 2, 1)
	require.NoError(t, reserve("first"))

	for range 2 {
		require.NoError(t, pgx.BeginFunc(w.ctx, w.pool, func(tx pgx.Tx) error { return quota.ReleaseBuild(w.ctx, tx, "first") }))
	}
	require.Len(t, race(2, func(int) error { return reserve(ids.New()) }), 1)
}

func TestABuildWaitsForTheRoomThatAPauseHolds(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	w.limit(`storage_mib = 10`)
	build, err := templates.Catalog{Pool: w.pool, TenantID: "tenant"}.StartBuild(w.ctx, templates.NewBuild{
		ID: ids.New(), Template: "own", Tags: []string{"latest"}, Seal: func(map[string]string) ([]byte, error) { return w.config.Keys.Seal(nil), nil },
	})
	require.NoError(t, err)
	attempt, err := templates.Claim(w.ctx, w.pool, build.ID, time.Hour)
	require.NoError(t, err)
	g := newGate()
	h.next("Pause", fault{after: g})
	paused := background(func() error { return w.pause(id) })
	<-g.reached

	// A sequence counts the tries, since it outlasts their rollbacks.
	w.sql(`CREATE SEQUENCE tries; ALTER TABLE blob_holds ADD try bigint DEFAULT nextval('tries')`)
	layer := imagestore.Blob{Digest: v1.Hash{Algorithm: "sha256", Hex: "layer"}, Size: 1 << 20}
	held := background(func() error { return attempt.Hold(w.ctx, "", layer) })
	w.until("it has tried again", func() bool { return len(held) > 0 || w.count(`SELECT last_value FROM tries`) > 2 })
	require.Empty(t, held)
	g.open()
	require.NoError(t, <-paused)
	require.NoError(t, <-held)
	require.Equal(t, pausedBytes+1<<20, w.count(`SELECT used_storage_bytes FROM quotas WHERE tenant_id = 'tenant'`))
}
