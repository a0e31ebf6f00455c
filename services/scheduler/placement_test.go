package scheduler

import (
	"math"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestCreateAppliesTheDefaults(t *testing.T) {
	w := newWorld(t)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.NoCapacity, "start an agent")
	h := w.addHost(2, gvisor)
	id := w.create(&pb.CreateRequest{Env: map[string]string{"A": "'; --"}, IdleTimeoutSeconds: 9})

	row, spec := w.row(id), h.sandbox(id).spec
	assert.Equal(t, db.Running, row.State)
	assert.Equal(t, []string{"base@1", "userspace-kernel", "delete", "key:one"}, []string{row.Template, row.Isolation, row.OnTimeout, row.CreatedBy})
	assert.Equal(t, 15*time.Minute, row.ExpiresAt.Time.Sub(row.StartedAt.Time))
	assert.Equal(t, db.Strings{}, row.Labels)
	assert.False(t, row.RepairAt.Valid)
	assert.Equal(t, []uint32{1, 512, 4096, 9}, []uint32{spec.Vcpus, spec.MemoryMib, spec.DiskMib, spec.IdleTimeoutSeconds})
	assert.Equal(t, "sha256:base", spec.TemplateDigest)
	assert.Equal(t, map[string]string{"A": "'; --"}, spec.Env)
	assert.Equal(t, 1, w.reserved(h))
}

func TestTheRuntimeIsTheFirstThatFits(t *testing.T) {
	w := newWorld(t)
	w.addHost(10, gvisor, emulatedQEMU)
	w.addHost(2, kata)
	for _, c := range []struct {
		want    string
		request *pb.CreateRequest
	}{
		{"kata", &pb.CreateRequest{}},
		{"gvisor", &pb.CreateRequest{Requires: []string{"memory_snapshot"}}},
		{"gvisor", &pb.CreateRequest{OnTimeout: "pause"}},
		{"kata", &pb.CreateRequest{OnTimeout: "pause", Runtime: "kata"}},
		{"qemu", &pb.CreateRequest{Runtime: "qemu"}},
	} {
		assert.Equal(t, c.want, w.row(w.create(c.request)).Runtime, "%v", c.request)
	}
	// Kata's host is full now, which is no reason for weaker isolation.
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.NoCapacity, "kata")
}

func TestANamedRuntimeThatLacksWhatIsRequiredIsRefused(t *testing.T) {
	w := newWorld(t)
	w.addHost(10, kata, gvisor)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{Runtime: "kata", Requires: []string{"memory_snapshot"}}), problem.Unsatisfiable,
		`the runtime "kata" with ["memory_snapshot"]`, "kata (microvm, disk_snapshot)", "gvisor (userspace-kernel, disk_snapshot, memory_snapshot)")
	assert.Zero(t, w.count(`SELECT count(*) FROM sandboxes`))
}

func TestImpossibleCreatesAreRefusedWithTheReason(t *testing.T) {
	w := newWorld(t)
	w.addHost(100, gvisor, emulatedQEMU)
	w.sql(`SELECT install_template('stranger', 'theirs', 'sha256:theirs')`)
	for _, c := range []struct {
		request *pb.CreateRequest
		code    problem.Code
		mention string
	}{
		{&pb.CreateRequest{Runtime: "kata"}, problem.Unsatisfiable, "gvisor (userspace-kernel"},
		{&pb.CreateRequest{Requires: []string{"shared_memory"}}, problem.Unsatisfiable, "qemu (emulated"},
		{&pb.CreateRequest{Vcpus: 5}, problem.Unsatisfiable, "vcpus up to 4"},
		{&pb.CreateRequest{MemoryMib: 8193}, problem.Unsatisfiable, "to 8192"},
		{&pb.CreateRequest{Runtime: "qemu", MemoryMib: 127}, problem.Unsatisfiable, "from 128"},
		{&pb.CreateRequest{DiskMib: 100_001}, problem.Unsatisfiable, "up to 100000"},
		{&pb.CreateRequest{DiskMib: math.MaxUint32}, problem.Unsatisfiable, "4294967295"},
		{&pb.CreateRequest{Template: "theirs"}, problem.NotFound, "theirs"},
		{&pb.CreateRequest{SnapshotId: "none"}, problem.NotFound, "none"},
		{&pb.CreateRequest{DiskOnly: true}, problem.InvalidRequest, "snapshot"},
		{&pb.CreateRequest{TimeoutSeconds: 86401}, problem.InvalidRequest, "86400"},
		{&pb.CreateRequest{IdleTimeoutSeconds: math.MaxUint32}, problem.InvalidRequest, "idle_timeout_seconds"},
		{&pb.CreateRequest{OnTimeout: "wait"}, problem.InvalidRequest, "wait"},
		{&pb.CreateRequest{Labels: map[string]string{"a": "\x00"}}, problem.InvalidRequest, "labels"},
		{&pb.CreateRequest{SandboxId: "../up"}, problem.InvalidRequest, "../up"},
	} {
		requireProblem(t, w.tryCreate(c.request), c.code, c.mention)
	}
	assert.Zero(t, w.count(`SELECT count(*) FROM sandboxes`))
}

func TestCapacityIsExactUnderConcurrency(t *testing.T) {
	w := newWorld(t)
	small, large := w.addHost(2, gvisor), w.addHost(3, gvisor)
	paused := []string{w.create(nil), w.create(nil)}
	for _, id := range paused {
		require.NoError(t, w.pause(id))
	}
	replicas := []*replica{w.replica, w.addReplica()}
	var results []<-chan error
	for i := range 20 {
		results = append(results, background(func() error {
			r := replicas[i%2]
			switch {
			case i < 2:
				return r.resume(paused[i])
			case i < 6:
				return r.fork(paused[i%2], ids.New())
			default:
				return errOf(r.Create(w.ctx, &pb.CreateRequest{Caller: tenant, SandboxId: ids.New()}))
			}
		}))
	}
	admitted := 0
	for _, result := range results {
		if err := <-result; err == nil {
			admitted++
		} else {
			requireProblem(t, err, problem.NoCapacity)
		}
	}
	assert.Equal(t, []int{5, 2, 3}, []int{admitted, w.reserved(small), w.reserved(large)})
}

// ranking returns the hosts in the order in which a search for a sandbox of the default size would try them.
func (w *world) ranking(want search) (hostIDs []string) {
	want.count, want.VCPUs, want.MemoryMiB, want.DiskMiB = 1, 1, 512, 4096
	requireProblem(w.t, w.service.place(w.ctx, want, func(o offer) (bool, error) {
		hostIDs = append(hostIDs, o.HostID)
		return false, nil
	}), problem.NoCapacity)
	return hostIDs
}

func TestPlacementHeedsHeartbeats(t *testing.T) {
	w := newWorld(t)
	quiet, beating := w.addHost(100, gvisor), w.addHost(4, gvisor)
	// A beat expires and a read of it may time out, so the ranking is asked until it has seen one.
	ranksAs := func(beat heartbeat.Beat, want ...*host) {
		w.until("the hosts are ranked by the beat", func() bool {
			require.NoError(t, heartbeat.Send(w.ctx, w.redis, beating.id, beat))
			ranked := w.ranking(search{})
			return len(ranked) == len(want) && ranked[0] == want[0].id
		})
	}
	w.sql(`UPDATE hosts SET reserved_memory_mib = 1024 WHERE id = $1`, beating.id)
	ranksAs(heartbeat.Beat{AvailableMemoryMiB: 4000, FreeDiskMiB: 4000}, beating, quiet)
	ranksAs(heartbeat.Beat{AvailableMemoryMiB: 10, FreeDiskMiB: 4000}, quiet)
	ranksAs(heartbeat.Beat{AvailableMemoryMiB: 4000, FreeDiskMiB: 10}, quiet)
}

func TestNothingDependsOnRedis(t *testing.T) {
	w := newWorld(t, func(w *world) {
		hung, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		w.redis = redis.NewClient(&redis.Options{Addr: hung.Addr().String()})
		t.Cleanup(func() { w.redis.Close(); hung.Close() })
	})
	w.addHost(2, gvisor)
	id := w.create(nil)
	require.NoError(t, w.pause(id))
	require.NoError(t, w.resume(id))
	require.NoError(t, w.service.sweep(w.ctx))
	assert.Equal(t, db.Running, w.row(id).State)
}
