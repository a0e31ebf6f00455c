package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func (w *world) report(h *host, id string, epoch uint64, state agentv1.State, reason string) error {
	return errOf(h.fleet.Report(w.ctx, &pb.ReportRequest{SandboxId: id, Epoch: epoch, State: state, Reason: reason}))
}

func TestEachServiceAnswersOnlyItsOwnCallers(t *testing.T) {
	w := newWorld(t)
	scheduler := rpc.Peer{Role: rpc.Scheduler}
	asGateway := pb.NewFleetServiceClient(w.gateway.For(scheduler), w.url, rpc.Options())
	requireProblem(t, errOf(asGateway.Shutdown(w.ctx, &pb.ShutdownRequest{})), problem.Forbidden)
	agent := w.clientsOf(w.identity(rpc.Peer{Role: rpc.Agent, HostID: "one"}))
	asAgent := pb.NewLifecycleServiceClient(agent.For(scheduler), w.url, rpc.Options())
	requireProblem(t, errOf(asAgent.Create(w.ctx, &pb.CreateRequest{})), problem.Forbidden)
}

func TestAReportCountsOnlyFromTheRightHostAndEpoch(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	other := w.addHost(1, gvisor)
	require.NoError(t, w.report(other, id, 1, agentv1.State_STATE_FAILED, ""))
	require.NoError(t, w.report(h, id, 2, agentv1.State_STATE_FAILED, ""))
	require.NoError(t, w.report(h, "unknown", 1, agentv1.State_STATE_FAILED, ""))
	require.NoError(t, errOf(other.fleet.ReportIdle(w.ctx, &pb.ReportIdleRequest{SandboxId: id, Epoch: 1})))
	assert.Equal(t, db.Running, w.row(id).State)

	require.NoError(t, w.report(h, id, 1, agentv1.State_STATE_PAUSED, "the host restarted"))
	row := w.row(id)
	assert.Equal(t, []any{db.Paused, "the host restarted", false, 0}, []any{row.State, row.Reason, row.ExpiresAt.Valid, w.reserved(h)})
	h.next("Pause", fault{refuse: problem.RuntimeFailed})
	require.NoError(t, w.report(h, id, 1, agentv1.State_STATE_RUNNING, ""))
	row = w.untilState(id, db.Running)
	assert.Contains(t, row.Reason, "could not be paused")
	assert.Equal(t, []any{true, 1}, []any{row.ExpiresAt.Valid, w.reserved(h)})

	require.NoError(t, w.report(h, id, 2, agentv1.State_STATE_FAILED, "panic\x00"+strings.Repeat("€", 10_000)))
	require.NoError(t, w.report(h, id, 2, agentv1.State_STATE_RUNNING, ""))
	row = w.row(id)
	assert.Equal(t, []any{db.Failed, true, 0}, []any{row.State, row.EndedAt.Valid, w.reserved(h)})
	assert.Less(t, len(row.Reason), 5000)
}

func TestAReportThatOvertakesTheAnswerIsNotLost(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id, held, other := ids.New(), newGate(), w.addReplica()
	h.next("Start", fault{after: held})
	created := background(func() error { return errOf(other.Create(w.ctx, &pb.CreateRequest{Caller: tenant, SandboxId: id})) })
	<-held.reached
	h.crash(id)
	require.NoError(t, w.report(h, id, 1, agentv1.State_STATE_FAILED, "its kernel panicked"))
	held.open()
	require.NoError(t, <-created)
	assert.Equal(t, db.Failed, w.row(id).State)
}

func TestIdlenessAppliesOnTimeout(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(2, gvisor)
	for action, want := range map[string]db.State{"delete": db.Deleted, "pause": db.Paused} {
		id := w.create(&pb.CreateRequest{OnTimeout: action})
		require.NoError(t, errOf(h.fleet.ReportIdle(w.ctx, &pb.ReportIdleRequest{SandboxId: id, Epoch: 1})))
		assert.Equal(t, []any{want, want, "its idle timeout passed"}, []any{w.row(id).State, h.state(id), w.row(id).Reason})
	}
}

func TestIdlenessWaitsForTheEndOfATakeover(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(1, gvisor)
	id := w.create(nil)
	w.sql(`WITH person AS (INSERT INTO users (id, email, name, verified) VALUES ('person', 'person', '', true)),
		member AS (INSERT INTO memberships (tenant_id, user_id, role) VALUES ($2, 'person', 'member')),
		session AS (INSERT INTO sessions (id, user_id, hash, expires_at) VALUES ('session', 'person', '', 'infinity'))
		INSERT INTO takeovers (sandbox_id, tenant_id, user_id, session_id, reason, expires_at)
		VALUES ($1, $2, 'person', 'session', '', now() + '1 hour')`, id, w.row(id).TenantID)
	for _, want := range []db.State{db.Running, db.Deleted} {
		require.NoError(t, errOf(h.fleet.ReportIdle(w.ctx, &pb.ReportIdleRequest{SandboxId: id, Epoch: 1})))
		assert.Equal(t, want, w.row(id).State)
		w.sql(`UPDATE takeovers SET expires_at = now()`)
	}
}

func TestShutdownPausesEverythingAndStopsPlacement(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(10, gvisor)
	var all []string
	for range 6 {
		all = append(all, w.create(nil))
	}
	h.next("Pause", fault{refuse: problem.InTransaction})
	require.NoError(t, errOf(h.fleet.Shutdown(w.ctx, &pb.ShutdownRequest{})))
	for _, id := range all {
		assert.Equal(t, []any{db.Paused, "its host was shut down"}, []any{h.state(id), w.row(id).Reason})
	}
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.NoCapacity)
	requireProblem(t, w.resume(all[0]), problem.Unavailable, "shut down")

	require.NoError(t, errOf(h.fleet.Register(w.ctx, h.registration)))
	require.NoError(t, w.resume(all[0]))
	assert.Empty(t, w.row(all[0]).Reason)
	h.next("Pause", fault{refuse: problem.DiskFull})
	requireProblem(t, errOf(h.fleet.Shutdown(w.ctx, &pb.ShutdownRequest{})), problem.DiskFull, all[0])
}

func TestASilentHostsSandboxesAreUnreachableUntilItAnswers(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(3, gvisor)
	id, paused := w.create(nil), w.create(nil)
	require.NoError(t, w.pause(paused))
	expiry := w.row(id).ExpiresAt.Time
	lose := func() {
		h.goSilent()
		w.until("a probe fails", func() bool { return w.count(`SELECT count(silent_since) FROM hosts`) == 1 })
		require.Equal(t, db.Running, w.row(id).State, "the grace period has not passed")
		w.sql(`UPDATE hosts SET silent_since = now() - $1::interval`, 2*time.Hour)
		w.untilState(id, db.Unreachable)
	}

	lose()
	assert.Equal(t, 1, w.reserved(h))
	requireProblem(t, w.pause(id), problem.Unavailable)
	requireProblem(t, w.resume(paused), problem.Unavailable)
	requireProblem(t, w.tryCreate(&pb.CreateRequest{}), problem.NoCapacity)
	assert.Equal(t, db.Paused, w.row(paused).State)
	h.recover()
	row := w.untilState(id, db.Running)
	assert.Equal(t, []any{"", expiry}, []any{row.Reason, row.ExpiresAt.Time})

	lose()
	w.until("registering brings the sandbox back", func() bool {
		require.NoError(t, errOf(h.fleet.Register(w.ctx, h.registration)))
		return w.row(id).State == db.Running
	})
}

func TestWhatAHostOffersIsBounded(t *testing.T) {
	w := newWorld(t)
	h := w.addHost(3, gvisor)
	for want, runtimes := range map[string][]*pb.RuntimeOffer{
		"17 runtimes":     slices.Repeat([]*pb.RuntimeOffer{{Name: "a"}}, 17),
		"name of its own": {{Name: "a"}, {Name: "a"}},
		"32 capabilities": {{Name: "a", Capabilities: make([]string, 33)}},
		"256 builds":      {{Name: "a", MemoryBuilds: make([]string, 257)}},
		"2147483647 MiB":  {{Name: "a", MinMemoryMib: 1 << 31}},
		"4096 bytes":      {{Name: "a", Isolation: strings.Repeat("x", 4097)}},
		"no NUL":          {{Name: "a", MemoryBuilds: []string{"\x00"}}},
	} {
		h.registration.Runtimes = runtimes
		requireProblem(t, errOf(h.fleet.Register(w.ctx, h.registration)), problem.InvalidRequest, want)
	}
	assert.Equal(t, 1, w.count(`SELECT count(*) FROM host_runtimes WHERE runtime = 'gvisor'`), "it keeps what it offered before")
}
