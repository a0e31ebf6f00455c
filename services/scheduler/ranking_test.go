package scheduler

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestRankingPrefersWhatAHostHolds(t *testing.T) {
	want := search{demand: demand{VCPUs: 1, MemoryMiB: 512, DiskMiB: 4096}, template: "digest", snapshotID: "saved"}
	warm := heartbeat.Warm{Runtime: "gvisor", Template: "digest", VCPUs: 1, MemoryMiB: 512, DiskMiB: 4096, Ready: 1}
	larger := warm
	larger.MemoryMiB *= 2
	for name, c := range map[string]struct {
		beat             heartbeat.Beat
		reserved, starts int64
		preferred        bool
	}{
		"nothing":                       {reserved: 10},
		"the template":                  {beat: heartbeat.Beat{Templates: []string{"digest"}}, reserved: 30, preferred: true},
		"the template, but nearly full": {beat: heartbeat.Beat{Templates: []string{"digest"}}, reserved: 90},
		"the template, but in a rush":   {beat: heartbeat.Beat{Templates: []string{"digest"}}, starts: 9},
		"the snapshot":                  {beat: heartbeat.Beat{Snapshots: []string{"saved"}}, reserved: 30, preferred: true},
		"a warm machine":                {beat: heartbeat.Beat{Warm: []heartbeat.Warm{warm}}, reserved: 60, preferred: true},
		"a warm machine that is taken":  {beat: heartbeat.Beat{Warm: []heartbeat.Warm{warm}}, reserved: 10, starts: 1},
		"a warm machine of other size":  {beat: heartbeat.Beat{Warm: []heartbeat.Warm{larger}}, reserved: 10},
	} {
		empty := candidate{offer: &db.ListOffersRow{Runtime: "gvisor"}, host: db.Host{ID: "empty", Vcpus: 4, VcpuCapacity: 64, MemoryCapacityMiB: 100}}
		holder := empty
		holder.host.ID, holder.host.ReservedMemoryMiB, holder.starts = "holder", c.reserved, c.starts
		best := newRanker().choose(want, []candidate{empty, holder}, beats{"empty": {}, "holder": c.beat})
		assert.Equal(t, c.preferred, best == 1, name)
	}
}

func TestACrowdIsSpreadBeforeAnyOfItHasCommitted(t *testing.T) {
	r, chosen := newRanker(), map[int]int{}
	var hosts []candidate
	for i := range 3 {
		hosts = append(hosts, candidate{host: db.Host{ID: fmt.Sprint(i), Vcpus: 4, VcpuCapacity: 64, MemoryCapacityMiB: 100}})
	}
	crowd := newIDs(9)
	for _, id := range crowd {
		chosen[r.choose(search{newID: id}, hosts, nil)]++
	}
	assert.Equal(t, map[int]int{0: 3, 1: 3, 2: 3}, chosen)
	for _, id := range crowd {
		r.forget(id)
	}
	assert.Empty(t, r.starts)
}

func TestPlacementKeepsToLabelsAndCordons(t *testing.T) {
	w := newWorld(t)
	plain, labelled := w.addHost(100, gvisor), w.addHost(4, gvisor)
	ssd := map[string]string{"disk": "ssd"}
	requireProblem(t, w.tryCreate(&pb.CreateRequest{HostLabels: ssd}), problem.Unsatisfiable, "host_labels")
	labelled.registration.Labels = map[string]string{"a=b": ""}
	requireProblem(t, errOf(labelled.fleet.Register(w.ctx, labelled.registration)), problem.InvalidRequest, "a=b")
	labelled.registration.Labels, labelled.registration.Version = map[string]string{"disk": "ssd", "zone": "a"}, "1.2.3"
	require.NoError(t, errOf(labelled.fleet.Register(w.ctx, labelled.registration)))
	assert.Equal(t, "1.2.3", w.hostRow(labelled).Version)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{HostLabels: map[string]string{"disk": "ssd", "zone": ""}}), problem.Unsatisfiable)

	id, child := w.create(&pb.CreateRequest{HostLabels: ssd}), ids.New()
	assert.Equal(t, labelled.id, w.row(id).HostID)
	elsewhere := &pb.CreateRequest{SnapshotId: w.snapshot(id), HostLabels: map[string]string{"zone": "b"}}
	requireProblem(t, w.tryCreate(elsewhere), problem.Unsatisfiable, "only on its own host", "host_labels")
	w.administer(w.CordonHost, labelled)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{HostLabels: ssd}), problem.NoCapacity)
	require.NoError(t, w.fork(id, child), "it can start nowhere else")
	assert.Equal(t, db.Strings(ssd), w.row(child).HostLabels)
	require.NoError(t, errOf(labelled.fleet.Register(w.ctx, labelled.registration)))
	assert.Equal(t, []string{plain.id}, w.ranking(search{}), "a cordon outlasts a restart")
	w.administer(w.UncordonHost, labelled)
	w.create(&pb.CreateRequest{HostLabels: ssd})
	requireProblem(t, errOf(w.CordonHost(w.ctx, &pb.HostRequest{HostId: "none\x00"})), problem.NotFound)
	requireProblem(t, errOf(w.RemoveHost(w.ctx, &pb.HostRequest{HostId: "none"})), problem.NotFound)
}

func TestTheLastRoomInALargeFleetIsFound(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(5, gvisor)
	// They are so many that a sample seldom has the one with room. Nothing listens at their address.
	w.sql(`WITH added AS (
			INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, reserved_memory_mib)
			SELECT 'full' || n, $1, 4, 8192, 100000, 100, 512, 512 FROM generate_series(1, 40) n RETURNING id)
		INSERT INTO host_runtimes SELECT id, 'gvisor', 'userspace-kernel', '{}', 64 FROM added`, "127.0.0.1:0")
	for range 5 {
		assert.Equal(t, h.id, w.row(w.create(nil)).HostID)
	}
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.NoCapacity)
	want := search{demand: demand{VCPUs: 1, MemoryMiB: 512}, template: "sha256:base"}
	sample := w.service.sample(want, w.service.catalog.Load().shortlist(want.demand, w.config.Runtimes))
	assert.Len(t, sample, sampleSize)
	assert.Equal(t, h.id, sample[0], "a host that has lately started the template is always in the sample")
}
