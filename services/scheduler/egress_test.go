package scheduler

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func TestDecisionsAreAuditedOnceAndOnlyFromTheirHost(t *testing.T) {
	w := newWorld(t)
	owner := w.addHost(1, gvisor)
	id := w.create(&pb.CreateRequest{})
	other := w.addHost(1, gvisor)
	egressOf := func(h *host) pb.EgressServiceClient {
		clients := w.clientsOf(w.identity(rpc.Peer{Role: rpc.Agent, HostID: h.id}))
		return pb.NewEgressServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), w.url, rpc.Options())
	}
	report := &pb.ReportDecisionsRequest{Decisions: []*pb.Decision{
		{Id: ids.New(), SandboxId: id, Kind: pb.Decision_KIND_BLOCKED, Host: "example.com", Port: 443, Path: "/\x00", Count: 1},
		{Id: ids.New(), SandboxId: id, Kind: pb.Decision_KIND_SECRET_USED, Secret: "token", Count: 7, Summary: true},
		{Id: ids.New(), SandboxId: id, Kind: 99},
		{Id: "\x00", SandboxId: id, Kind: pb.Decision_KIND_ALLOWED},
		{Id: ids.New(), SandboxId: "\x00", Kind: pb.Decision_KIND_ALLOWED},
	}}
	const recorded = `SELECT count(*) FROM audit_events WHERE actor = 'sandbox:' || sandbox_id AND tenant_id = 'tenant'`
	for _, step := range []struct {
		from *host
		want int
	}{{other, 0}, {owner, 2}, {owner, 2}} {
		_, err := egressOf(step.from).ReportDecisions(w.ctx, report)
		require.NoError(t, err)
		require.Equal(t, step.want, w.count(recorded))
	}
	require.Equal(t, 1, w.count(recorded+` AND action = 'network.blocked' AND outcome = 'refused' AND details->>'host' = 'example.com'`))
	require.Equal(t, 1, w.count(recorded+` AND action = 'secret.used' AND details->>'secret' = 'token' AND details->>'count' = '7'`))

	own, err := egressOf(owner).ListOwnRanges(w.ctx, &pb.ListOwnRangesRequest{})
	require.NoError(t, err)
	require.Contains(t, own.GetRanges(), "127.0.0.1/32")
}
