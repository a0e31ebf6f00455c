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

// addRankedHosts adds hosts that placement tries in their order, since each has more reserved than the last.
func (w *world) addRankedHosts(count int) (hosts []*host) {
	for i := range count {
		hosts = append(hosts, w.addHost(10, gvisor))
		w.sql(`UPDATE hosts SET reserved_vcpus = 240 * $2 WHERE id = $1`, hosts[i].id, i)
	}
	return hosts
}

func TestACreateTriesAnotherHostForAHostsFault(t *testing.T) {
	w := newWorld(t)
	hosts := w.addRankedHosts(maxHostsTried + 1)
	starts := func(id string) (count int) {
		for _, h := range hosts {
			count += h.sandbox(id).starts
		}
		return count
	}
	for _, own := range []fault{{refuse: problem.DiskFull}, {refuse: problem.RuntimeFailed, ownFault: true}} {
		hosts[0].next("Start", own)
		request := &pb.CreateRequest{}
		requireProblem(t, w.tryCreate(request), own.refuse)
		assert.Equal(t, 1, starts(request.SandboxId), "a fault of the request's own is not tried again")
	}

	for _, h := range hosts[:maxHostsTried] {
		h.next("Start", fault{refuse: problem.RuntimeFailed})
	}
	request := &pb.CreateRequest{}
	requireProblem(t, w.tryCreate(request), problem.RuntimeFailed)
	requireProblem(t, w.tryCreate(request), problem.RuntimeFailed)
	assert.Equal(t, []any{maxHostsTried, db.Failed}, []any{starts(request.SandboxId), w.row(request.SandboxId).State})

	hosts[0].next("Start", fault{refuse: problem.NoCapacity})
	id := w.create(nil)
	row := w.row(id)
	assert.Equal(t, []any{db.Running, hosts[1].id, int64(2)}, []any{row.State, row.HostID, row.Epoch})
	assert.Equal(t, []int{0, 1}, []int{w.reserved(hosts[0]), w.reserved(hosts[1])})
	assert.Equal(t, 1, w.count(`SELECT used_sandboxes FROM quotas WHERE tenant_id = 'tenant'`))
	assert.Equal(t, "moved", w.assignments(hosts[0])[id].State)
	require.NoError(t, w.report(hosts[0], id, 2, agentv1.State_STATE_FAILED, ""))
	assert.Equal(t, db.Running, w.row(id).State)
}

func TestAStartGoesElsewhereOnlyIfItCannotHaveArrived(t *testing.T) {
	w := newWorld(t, impatient)
	hosts := w.addRankedHosts(2)
	hosts[0].always(func(method string) fault { return fault{dropAnswer: method == "Start"} })
	request := &pb.CreateRequest{}
	requireProblem(t, w.tryCreate(request), problem.Unavailable)
	doubted := request.SandboxId
	hosts[0].stop()
	requireProblem(t, w.tryCreate(request), problem.Unavailable)
	assert.Equal(t, []db.State{db.Creating, db.Running, ""}, []db.State{w.row(doubted).State, hosts[0].state(doubted), hosts[1].state(doubted)})

	// The driver that began an epoch knows that its own calls were not sent, but another's may have been.
	w.sql(`UPDATE sandboxes SET pending_asked = true`)
	requireProblem(t, w.service.finish(w.ctx, w.row(doubted)), problem.Unavailable)
	w.sql(`UPDATE sandboxes SET pending_asked = false`)
	require.NoError(t, w.service.finish(w.ctx, w.row(doubted)))
	assert.Equal(t, hosts[1].id, w.row(doubted).HostID)

	w.sql(`UPDATE hosts SET silent_since = NULL`)
	assert.Equal(t, hosts[1].id, w.row(w.create(nil)).HostID)
}

func TestAnotherSchedulerMarksAStartBeforeItAsks(t *testing.T) {
	w := newWorld(t)
	h, id, first, second := w.addHost(1, gvisor), ids.New(), newGate(), newGate()
	h.next("Start", fault{before: first}, fault{before: second})
	request, other := &pb.CreateRequest{Caller: tenant, SandboxId: id}, w.addReplica()
	created := background(func() error { return w.tryCreate(request) })
	<-first.reached
	assert.False(t, w.row(id).PendingAsked, "an ordinary create pays for no mark")
	repeated := background(func() error { return errOf(other.Create(w.ctx, request)) })
	<-second.reached
	assert.True(t, w.row(id).PendingAsked)
	first.open()
	second.open()
	require.NoError(t, <-created)
	require.NoError(t, <-repeated)
}
