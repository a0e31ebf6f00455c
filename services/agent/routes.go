package agent

import (
	"context"
	"net/http"
	"strconv"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func routes(manager *sandbox.Manager) http.Handler {
	mux := http.NewServeMux()
	path, handler := agentv1.NewHostServiceHandler(manager, rpc.Options())
	mux.Handle(path, rpc.Only(rpc.Scheduler, handler))
	path, handler = agentv1.NewPolicyServiceHandler(manager, rpc.Options())
	mux.Handle(path, rpc.Only(rpc.Scheduler, handler))
	path, handler = agentv1.NewInventoryServiceHandler(manager, rpc.Options())
	mux.Handle(path, rpc.Only(rpc.Scheduler, handler))
	path, handler = agentv1.NewVolumeServiceHandler(manager.Volumes(), rpc.Options())
	mux.Handle(path, rpc.Only(rpc.Scheduler, handler))
	mux.Handle("/", rpc.Only(rpc.Gateway, GatewayRoutes(manager)))
	return mux
}

// GatewayRoutes serves transactions, metrics and the files in volumes, and relays guest requests. It does not check who calls.
func GatewayRoutes(manager *sandbox.Manager) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(agentv1.NewTransactionServiceHandler(transactions{manager}, rpc.Options()))
	mux.Handle(agentv1.NewMetricsServiceHandler(metrics{manager}, rpc.Options()))
	mux.Handle(agentv1.NewVolumeFileServiceHandler(manager.Volumes(), rpc.Options()))
	manager.Volumes().Route(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		id, epoch := addressee(r.Header)
		manager.Relay(w, r, id, epoch)
	})
	return mux
}

// addressee reads the sandbox that a request is for. A missing epoch reads as zero, which is always stale.
func addressee(header http.Header) (id string, epoch uint64) {
	epoch, _ = strconv.ParseUint(header.Get(guestlink.EpochHeader), 10, 63)
	return header.Get(guestlink.SandboxHeader), epoch
}

type transactions struct {
	manager *sandbox.Manager
}

func (t transactions) Transact(ctx context.Context, request *agentv1.TransactRequest) (*agentv1.TransactResponse, error) {
	call, found := connect.CallInfoForHandlerContext(ctx)
	if !found || request.GetExec().GetId() == "" {
		return nil, problem.New(problem.InvalidRequest, "a transaction needs a command with an id")
	}
	id, epoch := addressee(call.RequestHeader())
	return t.manager.Transact(ctx, id, epoch, request)
}

type metrics struct {
	manager *sandbox.Manager
}

func (m metrics) ListSamples(_ context.Context, request *agentv1.ListSamplesRequest) (*agentv1.ListSamplesResponse, error) {
	response := &agentv1.ListSamplesResponse{}
	for _, sample := range m.manager.Samples(request.GetSandboxId(), request.GetFrom().AsTime(), request.GetTo().AsTime()) {
		wire := &agentv1.Sample{
			Time: timestamppb.New(sample.Time), CpuPercent: sample.CPUPercent,
			SentBytes: sample.SentBytes, ReceivedBytes: sample.ReceivedBytes,
		}
		if inside := sample.Inside; inside != nil {
			wire.MemoryUsedBytes, wire.MemoryCacheBytes, wire.MemoryTotalBytes = &inside.MemoryUsed, &inside.MemoryCache, &inside.MemoryTotal
			wire.DiskUsedBytes, wire.DiskTotalBytes = &inside.DiskUsed, &inside.DiskTotal
		}
		response.Samples = append(response.Samples, wire)
	}
	return response, nil
}
