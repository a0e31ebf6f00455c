package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/usage"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	// Long beside any delay of a test, which adds real time.
	usageStep  = 10 * time.Hour
	usageSlack = 600
)

// pass makes time seem to have gone by.
func (w *world) pass(span time.Duration) {
	w.sql(`UPDATE usage_intervals SET started_at = started_at - $1::interval, ended_at = ended_at - $1::interval`, span)
}

func (w *world) usageByDay() []usage.Row {
	w.t.Helper()
	today := time.Now().UTC().Truncate(24 * time.Hour)
	rows, err := usage.Read(w.ctx, w.pool, usage.Filter{
		TenantID: "tenant", From: today.AddDate(0, 0, -60), To: today.AddDate(0, 0, 1), GroupBy: "team",
	}, usage.Key{}, 1000)
	require.NoError(w.t, err)
	return rows
}

func (w *world) usageOf(team string) (total usage.Row) {
	w.t.Helper()
	for _, row := range w.usageByDay() {
		if row.Label != nil && *row.Label == team {
			total.VCPUSeconds += row.VCPUSeconds
			total.MemoryGiBSeconds += row.MemoryGiBSeconds
			total.StorageGiBSeconds += row.StorageGiBSeconds
			total.EgressBytes += row.EgressBytes
		}
	}
	return total
}

func team(name string) map[string]string { return map[string]string{"team": name} }

func (w *world) relabel(id, name string) {
	w.t.Helper()
	require.NoError(w.t, errOf(w.Update(w.ctx, &pb.UpdateRequest{Caller: tenant, SandboxId: id, Labels: &pb.Labels{Values: team(name)}})))
}

func TestUsageFollowsStateAndLabels(t *testing.T) {
	w := newWorld(t)
	w.addHost(50, gvisor)
	id := w.create(&pb.CreateRequest{Vcpus: 2, Labels: team("a")})
	var snapshot string
	for _, step := range []func() error{
		func() error { return nil },
		func() error { return w.pause(id) },
		func() error { w.relabel(id, "b"); return nil },
		func() error { return w.resume(id) },
		func() error { snapshot = w.snapshot(id); return w.rollback(id, snapshot) },
		func() error { return w.remove(id) },
		func() error { return w.removeSnapshot(snapshot) },
	} {
		require.NoError(t, step())
		w.pass(usageStep)
	}
	const gib = 1 << 30
	step, a, b := usageStep.Seconds(), w.usageOf("a"), w.usageOf("b")
	require.InDelta(t, 2*step, a.VCPUSeconds, usageSlack)
	require.InDelta(t, step/2, a.MemoryGiBSeconds, usageSlack)
	require.InEpsilon(t, step*pausedBytes/gib, a.StorageGiBSeconds, 0.02)
	require.InDelta(t, 4*step, b.VCPUSeconds, usageSlack)
	require.InEpsilon(t, step*(pausedBytes+2*snapshotBytes)/gib, b.StorageGiBSeconds, 0.02)
}

func TestUsageIsSplitAtMidnightAndKeptByRollingUp(t *testing.T) {
	w := newWorld(t)
	w.addHost(50, gvisor)
	ended, lasting := w.create(&pb.CreateRequest{Labels: team("a")}), w.create(&pb.CreateRequest{Labels: team("b")})
	require.NoError(t, w.remove(ended))
	midnight := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -20)
	w.sql(`UPDATE usage_intervals SET started_at = $2, ended_at = $3 WHERE object_id = $1`, ended, midnight.Add(-time.Minute), midnight.Add(time.Hour))
	w.sql(`UPDATE usage_intervals SET started_at = $2 WHERE object_id = $1`, lasting, midnight.Add(time.Hour))

	before := w.usageByDay()[:18]
	require.Equal(t, midnight.AddDate(0, 0, -1), before[0].Day)
	for i, seconds := range []float64{60, 3600, 23 * 3600, 24 * 3600} {
		require.InDelta(t, seconds, before[i].VCPUSeconds, 0)
	}
	require.Empty(t, race(3, func(int) error { return usage.RollUp(w.ctx, w.pool) }))
	w.until("old time has left the intervals", func() bool {
		return w.count(`SELECT count(*) FROM usage_intervals WHERE started_at < now() - interval '9 days'`) == 0
	})
	require.Equal(t, before, w.usageByDay()[:18])
}

func TestTimeAfterADeathIsNotBilled(t *testing.T) {
	w := newWorld(t)
	h, other := w.addHost(50, gvisor), w.addHost(1, kata)
	create := func(name string) string { return w.create(&pb.CreateRequest{Runtime: "gvisor", Labels: team(name)}) }
	failed, expired, alive := create("failed"), create("expired"), create("alive")
	w.pass(2 * usageStep)
	w.relabel(failed, "posthumous")
	w.pass(usageStep)
	require.NoError(t, w.report(h, failed, 1, agentv1.State_STATE_FAILED, "its host restarted"))
	require.NoError(t, w.remove(expired))

	report := func(from *host, ago time.Duration) {
		request := &pb.ReportUsageRequest{}
		for _, id := range []string{failed, expired, alive} {
			request.Sandboxes = append(request.Sandboxes, &pb.SandboxUsage{SandboxId: id, DeadFor: durationpb.New(ago)})
		}
		require.NoError(t, errOf(from.fleet.ReportUsage(w.ctx, request)))
	}
	report(other, 3*usageStep)
	report(h, 2*usageStep)
	report(h, 2*usageStep)
	for name, steps := range map[string]float64{"failed": 1, "expired": 1, "posthumous": 0, "alive": 3} {
		require.InDelta(t, steps*usageStep.Seconds(), w.usageOf(name).VCPUSeconds, usageSlack, name)
	}

	h.goSilent()
	w.until("the host is given up", func() bool {
		w.sql(`UPDATE hosts SET silent_since = now() - $2::interval WHERE id = $1`, h.id, usageStep)
		require.NoError(t, w.service.sweep(w.ctx))
		return w.row(alive).State == db.Unreachable
	})
	w.pass(usageStep)
	require.InDelta(t, 2*usageStep.Seconds(), w.usageOf("alive").VCPUSeconds, usageSlack)
}

func TestEgressIsCountedOnce(t *testing.T) {
	w := newWorld(t)
	h, other := w.addHost(50, gvisor), w.addHost(1, kata)
	id := w.create(&pb.CreateRequest{Runtime: "gvisor", Labels: team("a")})
	report := func(from *host, run, sent int64) error {
		return errOf(from.fleet.ReportUsage(w.ctx, &pb.ReportUsageRequest{Sandboxes: []*pb.SandboxUsage{
			{SandboxId: id, Run: run, SentBytes: sent}, {SandboxId: "unknown", Run: run, SentBytes: sent},
		}}))
	}
	require.Empty(t, race(8, func(i int) error { return report(h, 1, int64(i/2+1)*25) }))
	require.NoError(t, report(other, 9, 5000))
	w.relabel(id, "b")
	require.NoError(t, w.remove(id))
	for _, counter := range [][2]int64{{1, 130}, {2, 5}, {1, 130}, {2, 5}} {
		require.NoError(t, report(h, counter[0], counter[1]))
	}
	require.EqualValues(t, 100, w.usageOf("a").EgressBytes)
	require.EqualValues(t, 35, w.usageOf("b").EgressBytes)
}
