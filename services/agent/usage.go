package agent

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func (r reconciler) reportUsage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return r.manager.SendUsage(func(reports []meter.Report) error {
		request := &schedulerv1.ReportUsageRequest{}
		for _, report := range reports {
			usage := &schedulerv1.SandboxUsage{SandboxId: report.SandboxID, Run: report.Run, SentBytes: report.SentBytes}
			if !report.LastAlive.IsZero() {
				usage.DeadFor = durationpb.New(time.Since(report.LastAlive))
			}
			request.Sandboxes = append(request.Sandboxes, usage)
		}
		_, err := r.fleet.ReportUsage(ctx, request)
		return err
	})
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
