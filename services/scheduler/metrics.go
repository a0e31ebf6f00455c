package scheduler

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const metricsTimeout = 5 * time.Second

// observeFleet reports the whole installation, so every replica gives the same figures.
func (s *Scheduler) observeFleet() (metric.Registration, error) {
	var problems error
	gauge := func(name, unit, description string) metric.Int64ObservableGauge {
		made, err := telemetry.Meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		problems = errors.Join(problems, err)
		return made
	}
	sandboxes := gauge("glovebox.sandboxes", "{sandbox}", "Sandboxes that have not ended.")
	vcpus := gauge("glovebox.host.vcpus", "{vcpu}", "A host's vCPUs, reserved and free, overcommit included.")
	memory := gauge("glovebox.host.memory", "By", "A host's memory, reserved and free, overcommit included.")
	if problems != nil {
		return nil, problems
	}
	return telemetry.Meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
		defer cancel()
		counts, countErr := s.queries.CountSandboxes(ctx)
		for _, row := range counts {
			observer.ObserveInt64(sandboxes, row.Count,
				metric.WithAttributes(attribute.String("state", string(row.State)), attribute.String("runtime", row.Runtime)))
		}
		hosts, hostErr := s.queries.ListHostReservations(ctx)
		for _, host := range hosts {
			share := func(state string) metric.ObserveOption {
				return metric.WithAttributes(attribute.String("host", host.ID), attribute.String("state", state))
			}
			observer.ObserveInt64(vcpus, int64(host.ReservedVcpus), share("reserved"))
			observer.ObserveInt64(vcpus, int64(host.VcpuCapacity-host.ReservedVcpus), share("free"))
			observer.ObserveInt64(memory, host.ReservedMemoryMiB<<20, share("reserved"))
			observer.ObserveInt64(memory, (host.MemoryCapacityMiB-host.ReservedMemoryMiB)<<20, share("free"))
		}
		return errors.Join(countErr, hostErr)
	}, sandboxes, vcpus, memory)
}
