package scheduler

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// fleetModel is the model on several hosts, which are drained and lost meanwhile.
type fleetModel struct {
	*model
	hosts map[string]*host
	order []*host
	// written is what each sandbox was last known to hold.
	written map[string]int
}

func TestNoMoveOrLossDoublesASandboxOrTakesItBackInTime(t *testing.T) {
	seedRapid(t)
	w := newWorld(t, quickRepair, uploading)
	m := &fleetModel{model: &model{world: w, replicas: [2]*replica{w.replica, w.addReplica()}}, hosts: map[string]*host{}}
	for range 3 {
		h := w.addHost(3, gvisor)
		m.hosts[h.id], m.order = h, append(m.order, h)
	}
	rapid.Check(t, m.run)
}

func (m *fleetModel) run(t *rapid.T) {
	m.wrongAnswers, m.written = nil, map[string]int{}
	m.sandboxes = []string{m.create(nil), m.create(nil), m.create(nil)}
	defer func() {
		for _, h := range m.order {
			h.recover()
			m.administer(m.UncordonHost, h)
		}
		m.clearSandboxes()
	}()
	m.sql(`UPDATE quotas SET sandboxes = $1`, rapid.IntRange(3, 8).Draw(t, "quota"))
	faults := rapid.Uint64().Draw(t, "faults")
	for round := range rapid.IntRange(2, 3).Draw(t, "rounds") {
		for _, id := range m.sandboxes {
			if row, err := m.service.queries.GetSandbox(m.ctx, id); err == nil && row.Sandbox.State == db.Running {
				m.written[id] = round + 1
				m.write(m.hosts[row.Sandbox.HostID], id, round+1)
			}
		}
		for i, h := range m.order {
			dice := rand.New(rand.NewPCG(faults, uint64(3*round+i)))
			h.always(func(method string) fault {
				if method == "Ping" {
					return fault{}
				}
				faults := []fault{{dropRequest: true}, {dropAnswer: true}, {refuse: problem.RuntimeFailed}, 9: {}}
				return faults[dice.IntN(len(faults))]
			})
		}
		var calls sync.WaitGroup
		lost := map[*host]bool{}
		for range rapid.IntRange(3, 7).Draw(t, "calls") {
			call := m.draw(t, lost)
			calls.Go(func() { m.judge(call()) })
		}
		calls.Wait()
		require.Zero(t, m.count(`SELECT count(*) FROM hosts WHERE reserved_memory_mib > memory_capacity_mib`))
		m.heal(t, lost)
		m.check(t)
	}
}

func (m *fleetModel) draw(t *rapid.T, lost map[*host]bool) func() error {
	r, h := m.replicas[rapid.IntRange(0, 1).Draw(t, "scheduler")], m.order[rapid.IntRange(0, len(m.order)-1).Draw(t, "host")]
	id, request := m.sandboxes[rapid.IntRange(0, len(m.sandboxes)-1).Draw(t, "sandbox")], &pb.HostRequest{HostId: h.id}
	switch rapid.SampledFrom([]string{"drain", "pause", "resume", "store", "fork", "create", "lose", "drain", "delete"}).Draw(t, "kind") {
	case "drain":
		return func() error {
			if err := errOf(r.DrainHost(m.ctx, request)); err != nil {
				return err
			}
			return asInternal(r.service.drain(m.ctx, h.id))
		}
	case "lose":
		lost[h] = true
		return func() error { return errOf(r.DeclareHostLost(m.ctx, request)) }
	case "pause":
		return func() error { return r.pause(id) }
	case "resume":
		return func() error { return r.resume(id) }
	case "store":
		return func() error {
			m.judge(r.pause(id))
			if row, err := r.service.queries.GetSandbox(m.ctx, id); err == nil {
				_ = r.service.uploadFrom(m.ctx, row.Sandbox.HostID, row.Address) // The host may drop the call.
			}
			m.judge(errOf(r.CordonHost(m.ctx, request)))
			return r.resume(id)
		}
	case "fork":
		child := ids.New()
		m.sandboxes, m.written[child] = append(m.sandboxes, child), m.written[id]
		return func() error { return r.fork(id, child) }
	case "create":
		made := ids.New()
		m.sandboxes = append(m.sandboxes, made)
		return func() error { return errOf(r.Create(m.ctx, &pb.CreateRequest{Caller: tenant, SandboxId: made})) }
	default:
		return func() error { return r.remove(id) }
	}
}

func asInternal(err error) error {
	if err == nil {
		return nil
	}
	return problem.New(problem.Internal, "%v", err)
}

// heal lets every change end, and then brings the hosts back.
func (m *fleetModel) heal(t *rapid.T, lost map[*host]bool) {
	for _, h := range m.order {
		h.recover()
		m.sql(`UPDATE hosts SET draining = false WHERE id = $1`, h.id)
	}
	m.sweepUntil("every change has ended", func() bool {
		return m.count(`SELECT count(*) FROM sandboxes s JOIN hosts h ON h.id = host_id
			WHERE repair_at IS NOT NULL OR reserved AND lost_at IS NOT NULL`) == 0
	})
	for _, id := range m.sandboxes {
		require.LessOrEqual(t, m.copiesRunning(id, lost), 1, "only a lost host may have a second copy")
	}
	for _, h := range m.order {
		m.administer(m.UncordonHost, h)
		m.reconcile(h)
	}
}

func (m *fleetModel) copiesRunning(id string, except map[*host]bool) (count int) {
	for _, h := range m.order {
		if !except[h] && h.state(id) == db.Running {
			count++
		}
	}
	return count
}

func (m *fleetModel) check(t *rapid.T) {
	require.Empty(t, m.wrongAnswers)
	running := map[string]int{}
	for _, id := range m.sandboxes {
		found, _ := m.service.queries.GetSandbox(m.ctx, id) // One that was refused has no row, and must run nowhere.
		row, copies := found.Sandbox, 0
		switch row.State {
		case db.Running:
			copies, running[row.HostID] = 1, running[row.HostID]+1
			require.Equal(t, db.Running, m.hosts[row.HostID].state(id))
			require.Equal(t, m.written[id], m.hosts[row.HostID].sandbox(id).data)
		case db.Paused:
			data, _ := m.store.data.Load(row.StoredKey)
			if row.StoredKey == "" {
				data = m.hosts[row.HostID].sandbox(id).data
			}
			require.Equal(t, m.written[id], data)
			require.EqualValues(t, pausedBytes, row.StoredBytes)
		case db.Failed:
			require.True(t, row.Reason == lostReason || !row.StartedAt.Valid, "only a loss ends a sandbox that ran: %s", row.Reason)
		}
		require.Equal(t, copies, m.copiesRunning(id, nil), "copies of a sandbox that is %s", row.State)
	}
	for _, h := range m.order {
		require.Equal(t, running[h.id], m.reserved(h))
	}
	require.Zero(t, m.count(miscountedQuotas))
	require.Equal(t, m.count(`SELECT sum(reserved_vcpus) FROM hosts`),
		m.count(`SELECT coalesce(sum(vcpus), 0) FROM usage_intervals WHERE ended_at IS NULL`))
}
