package scheduler

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const modelRoom = 6

const miscountedQuotas = `SELECT count(*) FROM quotas q WHERE (used_sandboxes, used_vcpus, used_memory_mib, used_storage_bytes) <> (
	SELECT count(*) FILTER (WHERE reserved), coalesce(sum(s.vcpus) FILTER (WHERE reserved), 0),
	       coalesce(sum(s.memory_mib) FILTER (WHERE reserved), 0), coalesce(sum(stored_bytes), 0)
	       + (SELECT coalesce(sum(size_bytes), 0) FROM snapshots WHERE tenant_id = q.tenant_id AND state = 'ready')
	FROM sandboxes s WHERE s.tenant_id = q.tenant_id)`

// model knows what has been acknowledged to callers. The rows and the host must bear it out.
type model struct {
	*world
	host     *host
	replicas [2]*replica
	deaths   sync.WaitGroup

	mutex            sync.Mutex
	sandboxes        []string
	snapshots        []string
	forks            [][]string
	started, deleted map[string]bool
	saved, discarded map[string]bool
	wrongAnswers     []error
}

// Run the models for longer with -rapid.checks, and on other cases with -rapid.seed.
func seedRapid(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if !given[name] {
			require.NoError(t, flag.Set(name, value))
		}
	}
}

func TestRowsMatchTheHostWhateverHappens(t *testing.T) {
	seedRapid(t)
	w := newWorld(t, quickRepair)
	// Reports go to the first scheduler, which never dies.
	m := &model{world: w, host: w.addHost(modelRoom, gvisor), replicas: [2]*replica{w.replica, w.addReplica()}}
	defer m.deaths.Wait()
	rapid.Check(t, m.run)
}

func (m *model) run(t *rapid.T) {
	m.started, m.deleted, m.saved, m.discarded = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	m.forks, m.wrongAnswers = nil, nil
	m.sandboxes = []string{m.create(&pb.CreateRequest{OnTimeout: "pause"})}
	m.snapshots = []string{m.snapshot(m.sandboxes[0])}
	defer m.clear()

	limit := rapid.IntRange(2, modelRoom+1).Draw(t, "quota")
	m.sql(`UPDATE quotas SET sandboxes = $1, storage_mib = used_storage_bytes / 1048576 + $2`, limit, rapid.IntRange(1, 20).Draw(t, "storage"))

	dice := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "faults"), 0))
	m.host.always(func(method string) fault {
		if method == "Ping" {
			return fault{}
		}
		faults := []fault{{dropRequest: true}, {dropAnswer: true}, {refuse: problem.DiskFull}, 9: {}}
		return faults[dice.IntN(len(faults))]
	})
	for range rapid.IntRange(2, 6).Draw(t, "rounds") {
		var round sync.WaitGroup
		for range rapid.IntRange(2, 8).Draw(t, "calls") {
			call := m.draw(t)
			round.Go(func() { m.judge(call()) })
		}
		if rapid.IntRange(0, 3).Draw(t, "death") == 3 {
			held := newGate()
			held.open()
			method := rapid.SampledFrom([]string{"Start", "Pause", "Resume", "Rollback", "Delete", "Fork", "Snapshot"}).Draw(t, "at")
			m.host.next(method, fault{after: held, dropAnswer: true})
			over := make(chan struct{})
			go func() { round.Wait(); close(over) }()
			select {
			case <-held.reached:
			case <-over:
			}
			m.deaths.Go(m.replicas[1].kill)
			m.replicas[1] = m.addReplica()
		}
		round.Wait()
		require.Zero(t, m.count(`SELECT count(*) FROM hosts WHERE reserved_memory_mib > memory_capacity_mib`))
		require.LessOrEqual(t, m.count(`SELECT count(*) FROM sandboxes WHERE reserved`), limit)
		require.Zero(t, m.count(miscountedQuotas))
	}
	m.quiesce()
	m.check(t)
}

// draw picks a call. Its target may be an object that a concurrent call is still making.
func (m *model) draw(t *rapid.T) func() error {
	r := m.replicas[rapid.IntRange(0, 1).Draw(t, "scheduler")]
	id := m.sandboxes[rapid.IntRange(0, len(m.sandboxes)-1).Draw(t, "sandbox")]
	snapshot := m.snapshots[rapid.IntRange(0, len(m.snapshots)-1).Draw(t, "snapshot")]
	switch kind := rapid.SampledFrom([]string{
		"pause", "fork", "resume", "create", "rollback", "delete", "snapshot", "restore", "discard", "expire", "crash", "extend",
	}).Draw(t, "kind"); kind {
	case "create", "restore":
		request := &pb.CreateRequest{Caller: tenant, SandboxId: ids.New()}
		if kind == "restore" {
			request.SnapshotId = snapshot
		}
		m.sandboxes = append(m.sandboxes, request.SandboxId)
		return func() error { return m.note(errOf(r.Create(m.ctx, request)), m.started, request.SandboxId) }
	case "fork":
		children := newIDs(rapid.IntRange(1, 3).Draw(t, "count"))
		m.sandboxes, m.forks = append(m.sandboxes, children...), append(m.forks, children)
		return func() error { return m.note(r.fork(id, children...), m.started, children...) }
	case "snapshot":
		made := ids.New()
		m.snapshots = append(m.snapshots, made)
		return func() error { return m.note(r.trySnapshot(id, made), m.saved, made) }
	case "discard":
		m.discarded[snapshot] = true
		return func() error { return r.removeSnapshot(snapshot) }
	case "delete":
		return func() error { return m.note(r.remove(id), m.deleted, id) }
	case "pause":
		return func() error { return r.pause(id) }
	case "resume":
		return func() error { return r.resume(id) }
	case "rollback":
		return func() error { return r.rollback(id, snapshot) }
	case "extend":
		return func() error { return r.setTimeout(id, 900) }
	case "expire":
		return func() error {
			m.sql(`UPDATE sandboxes SET expires_at = now() WHERE id = $1 AND expires_at IS NOT NULL`, id)
			return r.service.sweep(m.ctx)
		}
	default:
		return func() error {
			if epoch, crashed := m.host.crash(id); crashed {
				return m.report(m.host, id, epoch, agentv1.State_STATE_FAILED, "it crashed")
			}
			return nil
		}
	}
}

func (m *model) note(err error, acknowledged map[string]bool, objects ...string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if err == nil {
		for _, id := range objects {
			acknowledged[id] = true
		}
	}
	return err
}

// judge keeps the problems that no interleaving excuses: a deadlock, a leaked epoch, a snapshot deleted under its user.
func (m *model) judge(err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	found, ok := problem.As(err)
	if ok && slices.Contains([]problem.Code{problem.Internal, problem.StaleEpoch, problem.SnapshotDamaged}, found.Code) {
		m.wrongAnswers = append(m.wrongAnswers, err)
	}
}

func (m *model) quiesce() {
	m.deaths.Wait()
	m.host.recover()
	m.until("repair is done", func() bool {
		require.NoError(m.t, m.service.sweep(m.ctx))
		m.sql(`UPDATE sandboxes SET repair_at = NULL WHERE state = 'running' AND repair_at IS NOT NULL`)
		return m.count(`SELECT (SELECT count(*) FROM sandboxes WHERE repair_at IS NOT NULL OR expires_at <= now())
		                     + (SELECT count(*) FROM snapshots WHERE repair_at IS NOT NULL)`) == 0
	})
}

func (m *model) check(t *rapid.T) {
	require.Empty(t, m.wrongAnswers)
	queries, rows, running := db.New(m.pool), map[string]db.Sandbox{}, 0
	for _, id := range m.sandboxes {
		found, err := queries.GetSandbox(m.ctx, id)
		row := found.Sandbox
		if err != nil {
			require.ErrorIs(t, err, pgx.ErrNoRows)
		}
		rows[id] = row
		require.Equal(t, m.host.state(id), row.State, "the host and the row")
		require.Equal(t, m.host.sandbox(id).epoch, uint64(row.Epoch))
		require.Equal(t, row.State == db.Running, row.Reserved)
		require.Equal(t, row.State == db.Running, row.ExpiresAt.Valid)
		require.Equal(t, row.State == db.Failed || row.State == db.Deleted, row.EndedAt.Valid)
		require.True(t, !row.EndedAt.Valid || row.Reason != "", "an ended sandbox says why")
		require.True(t, !m.started[id] || row.StartedAt.Valid, "an acknowledged sandbox ran")
		require.True(t, !m.deleted[id] || row.State == db.Deleted, "an acknowledged delete holds")
		require.Equal(t, row.State == db.Paused, row.StoredBytes == pausedBytes)
		if row.Reserved {
			running++
		}
	}
	require.Equal(t, running, m.reserved(m.host))
	require.Equal(t, running, m.count(`SELECT reserved_vcpus FROM hosts`))
	require.Zero(t, m.count(miscountedQuotas))
	require.Equal(t, running, m.count(`SELECT coalesce(sum(vcpus), 0) FROM usage_intervals WHERE ended_at IS NULL`))
	require.Equal(t, m.count(`SELECT sum(used_storage_bytes) FROM quotas`),
		m.count(`SELECT coalesce(sum(stored_bytes), 0) FROM usage_intervals WHERE ended_at IS NULL`))
	for _, children := range m.forks {
		for _, id := range children {
			require.Equal(t, rows[children[0]].StartedAt.Valid, rows[id].StartedAt.Valid, "all children ran or none")
		}
	}
	kept := m.host.keptSnapshots()
	for _, id := range m.snapshots {
		ready := m.count(`SELECT count(*) FROM snapshots WHERE id = $1 AND state = 'ready'`, id) == 1
		require.True(t, kept[id] || !ready, "a ready snapshot is on the host")
		require.True(t, ready || !m.saved[id] || m.discarded[id], "an acknowledged snapshot is kept")
		deleted := m.count(`SELECT count(*) FROM snapshots WHERE id = $1 AND state = 'deleted'`, id) == 1
		require.Equal(t, deleted, m.host.wasToldToDelete(id), "the host has been told of every deletion, and no other")
	}
}

// clear empties the host for the next case.
func (m *model) clear() {
	m.host.recover()
	m.clearSandboxes()
}

func (m *model) clearSandboxes() {
	m.sql(`UPDATE quotas SET sandboxes = NULL, storage_mib = NULL`)
	for _, id := range m.sandboxes {
		if err := m.remove(id); !problem.Is(err, problem.NotFound) {
			require.NoError(m.t, err)
		}
	}
}
