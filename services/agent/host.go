package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/glovebox/glovebox/services/agent/hostmemory"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/version"
)

const callTimeout = 10 * time.Second

func describeHost(config Config, address string, manager *sandbox.Manager) (*schedulerv1.RegisterRequest, error) {
	memoryMiB, memoryErr := hostmemory.TotalMiB()
	diskMiB, _, diskErr := manager.DiskMiB()
	if err := errors.Join(memoryErr, diskErr); err != nil {
		return nil, err
	}
	host := &schedulerv1.RegisterRequest{
		Address:           address,
		Vcpus:             uint32(runtime.NumCPU()),
		MemoryMib:         uint64(memoryMiB),
		DiskMib:           uint64(diskMiB),
		VcpuCapacity:      uint32(float64(runtime.NumCPU()) * config.CPUOvercommit),
		MemoryCapacityMib: uint64(float64(memoryMiB) * config.MemoryOvercommit),
		Labels:            config.Labels,
		Version:           version.String(),
	}
	var failures error
	for _, proof := range manager.Proofs() {
		if proof.Err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s (%s): %w", proof.Name, proof.Isolation, proof.Err))
			continue
		}
		host.Runtimes = append(host.Runtimes, &schedulerv1.RuntimeOffer{
			Name:         proof.Name,
			Isolation:    proof.Isolation,
			Capabilities: proof.Info.Capabilities,
			MinMemoryMib: uint32(proof.Info.MinMemoryMiB),
			MemoryBuilds: manager.MemoryBuilds(proof.Info),
		})
	}
	if len(host.GetRuntimes()) == 0 {
		return nil, fmt.Errorf("no runtime works on this host: %w", failures)
	}
	return host, nil
}

// register tries until a scheduler answers or ctx ends.
func register(ctx context.Context, fleet schedulerv1.FleetServiceClient, host *schedulerv1.RegisterRequest) {
	failures := outage{what: "register with the scheduler"}
	for ctx.Err() == nil {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		_, err := fleet.Register(call, host)
		cancel()
		if err == nil {
			slog.InfoContext(ctx, "registered", "address", host.GetAddress(), "runtimes", len(host.GetRuntimes()))
			return
		}
		failures.observe(ctx, err)
		time.Sleep(200 * time.Millisecond)
	}
}

func beat(ctx context.Context, client *redis.Client, hostID string, manager *sandbox.Manager) error {
	failures := outage{what: "send a heartbeat"}
	for {
		availableMiB, memoryErr := hostmemory.AvailableMiB()
		_, freeMiB, diskErr := manager.DiskMiB()
		err := errors.Join(memoryErr, diskErr)
		if err == nil {
			next := heartbeat.Beat{AvailableMemoryMiB: availableMiB, FreeDiskMiB: freeMiB, Warm: warmMachines(manager.Pools())}
			next.Templates, next.Snapshots = manager.AtHand()
			err = heartbeat.Send(ctx, client, hostID, next)
		}
		failures.observe(ctx, err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeat.Interval):
		}
	}
}

func warmMachines(pools []sandbox.PoolStatus) (warm []heartbeat.Warm) {
	for _, pool := range pools {
		if shape := pool.Shape; pool.Ready > 0 {
			warm = append(warm, heartbeat.Warm{
				Runtime: shape.Runtime, Template: shape.Template, VCPUs: shape.VCPUs, MemoryMiB: shape.MemoryMiB, DiskMiB: shape.DiskMiB,
				Ready: pool.Ready,
			})
		}
	}
	return warm
}

// outage logs when a repeated task begins to fail and when it recovers, and not every try between.
type outage struct {
	what    string
	failing bool
}

func (o *outage) observe(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && !o.failing:
		slog.WarnContext(ctx, "cannot "+o.what+"; trying again", "error", err)
	case err == nil && o.failing:
		slog.InfoContext(ctx, "can "+o.what+" again")
	}
	o.failing = err != nil
}
