package agent

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const poolSyncInterval = time.Second

// followPools keeps the host's pools as the scheduler says, and as they were while it does not answer.
func followPools(ctx context.Context, clients *rpc.Clients, manager *sandbox.Manager) error {
	observations, err := observePools(manager)
	if err != nil {
		return err
	}
	defer observations.Unregister() //nolint:errcheck // The agent is ending.
	client := schedulerv1.NewPoolServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options())
	failures := outage{what: "learn the host's pools"}
	for {
		failures.observe(ctx, syncPools(ctx, client, manager))
		select {
		case <-ctx.Done():
			return nil
		case <-manager.PoolFills():
		case <-time.After(poolSyncInterval):
		}
	}
}

func syncPools(ctx context.Context, client schedulerv1.PoolServiceClient, manager *sandbox.Manager) error {
	request := &schedulerv1.SyncPoolsRequest{}
	for _, status := range manager.Pools() {
		request.Pools = append(request.Pools, &schedulerv1.PoolStatus{
			Id: status.ID, TemplateDigest: status.Shape.Template, Ready: uint32(status.Ready), Taken: uint64(status.Taken), Problem: status.Problem,
		})
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := client.SyncPools(ctx, request)
	if err != nil {
		return err
	}
	var wanted []sandbox.Pool
	for _, pool := range answer.GetPools() {
		wanted = append(wanted, sandbox.Pool{ID: pool.GetId(), Minimum: int(pool.GetMinimum()), Shape: image.Shape{
			Runtime: pool.GetRuntime(), Template: pool.GetTemplateDigest(),
			VCPUs: int(pool.GetVcpus()), MemoryMiB: int64(pool.GetMemoryMib()), DiskMiB: int64(pool.GetDiskMib()),
		}})
	}
	manager.SetPools(wanted, sandbox.PoolRoom{
		VCPUs: int(answer.GetVcpuCapacity()), MemoryMiB: int64(answer.GetMemoryCapacityMib()),
		FreeMemoryMiB: int64(answer.GetFreeMemoryMib()), FreeDiskMiB: int64(answer.GetFreeDiskMib()),
	})
	return nil
}

func observePools(manager *sandbox.Manager) (metric.Registration, error) {
	machines, err := telemetry.Meter.Int64ObservableGauge("glovebox.pool.machines", metric.WithUnit("{machine}"),
		metric.WithDescription("A pool's machines on this host: those that are ready, and those that it lacks."))
	if err != nil {
		return nil, err
	}
	return telemetry.Meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		for _, pool := range manager.Pools() {
			for state, count := range map[string]int{"ready": pool.Ready, "missing": max(0, pool.Minimum-pool.Ready)} {
				observer.ObserveInt64(machines, int64(count), metric.WithAttributes(
					attribute.String("pool", pool.ID), attribute.String("runtime", pool.Shape.Runtime), attribute.String("state", state)))
			}
		}
		return nil
	}, machines)
}
