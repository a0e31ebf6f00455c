package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// Register records the calling host and opens it to placement.
func (s *Scheduler) Register(ctx context.Context, request *schedulerv1.RegisterRequest) (*schedulerv1.Done, error) {
	host := db.UpsertHostParams{
		ID: rpc.Caller(ctx).HostID, Address: request.GetAddress(),
		Vcpus: int32(request.GetVcpus()), MemoryMiB: int64(request.GetMemoryMib()), DiskMiB: int64(request.GetDiskMib()),
		VcpuCapacity: int32(request.GetVcpuCapacity()), MemoryCapacityMiB: int64(request.GetMemoryCapacityMib()),
		Version: storable(request.GetVersion()),
	}
	if host.ID == "" {
		return nil, problem.New(problem.Forbidden, "the agent's certificate names no host; issue it one that does")
	}
	if _, _, err := net.SplitHostPort(host.Address); err != nil {
		return nil, problem.New(problem.InvalidRequest, "the address %q is not a host and a port", host.Address)
	}
	if min(int64(host.Vcpus), int64(host.VcpuCapacity), host.MemoryMiB, host.MemoryCapacityMiB, host.DiskMiB) <= 0 {
		return nil, problem.New(problem.InvalidRequest, "a host's CPUs, memory, disk and capacities must be positive")
	}
	if err := cmp.Or(checkHostText("address", host.Address), checkRuntimes(request.GetRuntimes())); err != nil {
		return nil, err
	}
	var err error
	if host.Labels, err = hostLabels(request.GetLabels()); err != nil {
		return nil, err
	}
	if err := s.queries.RetryTransfers(ctx, host.ID); err != nil {
		return nil, err
	}
	return done(s.transact(ctx, func(q *db.Queries) error {
		if err := q.MarkReachable(ctx, host.ID); err != nil {
			return err
		}
		if registered, err := q.UpsertHost(ctx, host); err != nil {
			return err
		} else if registered == 0 {
			return problem.New(problem.Forbidden, "host %s has been removed from the fleet; join it again as a new host", host.ID)
		}
		if err := q.ClearHostRuntimes(ctx, host.ID); err != nil {
			return err
		}
		for _, runtime := range request.GetRuntimes() {
			if err := q.AddHostRuntime(ctx, db.AddHostRuntimeParams{
				HostID: host.ID, Runtime: runtime.GetName(), Isolation: runtime.GetIsolation(),
				Capabilities: runtime.GetCapabilities(), MinMemoryMiB: int32(runtime.GetMinMemoryMib()),
				MemoryBuilds: runtime.GetMemoryBuilds(),
			}); err != nil {
				return err
			}
		}
		return nil
	}))
}

// isCurrent reports whether the calling host has the sandbox at the epoch.
func (s *Scheduler) isCurrent(ctx context.Context, id string, epoch uint64) (bool, error) {
	if !ids.Valid(id) {
		return false, nil
	}
	row, err := s.queries.GetSandbox(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return err == nil && speaksFor(ctx, row.Sandbox, epoch), err
}

func speaksFor(ctx context.Context, box db.Sandbox, epoch uint64) bool {
	return box.HostID == rpc.Caller(ctx).HostID && uint64(box.Epoch) == epoch
}

// Report records a state that a sandbox reached by itself. A report that overtakes the answer to its epoch's change
// waits for that to be written, or it would be overwritten. Only a change that was written off wakes a paused sandbox.
func (s *Scheduler) Report(ctx context.Context, request *schedulerv1.ReportRequest) (*schedulerv1.Done, error) {
	state, known := hostStates[request.GetState()]
	if !known {
		return nil, problem.New(problem.InvalidRequest, "%s is not a state that can be reported", request.GetState())
	}
	if current, err := s.isCurrent(ctx, request.GetSandboxId(), request.GetEpoch()); !current {
		return done(err)
	}
	reason := storable(request.GetReason())
	if state != db.Running {
		reason = cmp.Or(reason, fmt.Sprintf("its host found it %s", state))
	}
	var pausing db.Sandbox
	err := s.whenSettled(ctx, request.GetSandboxId(), func(q *db.Queries, box db.Sandbox) (err error) {
		if !speaksFor(ctx, box, request.GetEpoch()) || box.EndedAt.Valid || box.State == state {
			return nil
		}
		if state == db.Failed && box.StoredKey != "" {
			return nil // Its host's copy is not the only one.
		}
		params := settlement(box, outcome{state: state, saved: saved{
			bytes: int64(request.GetStoredBytes()), memoryBuild: storable(request.GetMemoryBuild()),
		}})
		params.Reason = reason
		if _, err = q.SettleSandbox(ctx, params); err == nil && box.State == db.Paused && state == db.Running {
			pausing, err = s.undoLateStart(ctx, q, box.ID)
		}
		return err
	})
	if err == nil && pausing.ID != "" {
		s.drive(ctx, pausing)
	}
	return done(err)
}

// ReportIdle applies a sandbox's on_timeout.
func (s *Scheduler) ReportIdle(ctx context.Context, request *schedulerv1.ReportIdleRequest) (*schedulerv1.Done, error) {
	if current, err := s.isCurrent(ctx, request.GetSandboxId(), request.GetEpoch()); !current {
		return done(err)
	}
	return done(s.change(ctx, request.GetSandboxId(), func(q *db.Queries, box db.Sandbox) (*transition, error) {
		if !speaksFor(ctx, box, request.GetEpoch()) || !box.Reserved {
			return nil, nil
		}
		// It is unused because its agent is refused. The host reports it again.
		if held, err := q.IsTakenOver(ctx, box.ID); held || err != nil {
			return nil, err
		}
		// A suspension must cost a tenant no sandbox, and is itself what leaves them idle.
		suspended, err := q.IsSuspended(ctx, box.TenantID)
		if err != nil {
			return nil, err
		}
		next := &transition{to: db.Deleting, reason: "its idle timeout passed"}
		if box.OnTimeout == onTimeoutPause || suspended {
			next.to = db.Pausing
		}
		return next, nil
	}))
}

// Shutdown closes the calling host to placement and pauses what runs there. It tries every sandbox, and then returns
// the problem of the first that still runs.
func (s *Scheduler) Shutdown(ctx context.Context, _ *schedulerv1.ShutdownRequest) (*schedulerv1.Done, error) {
	hostID := rpc.Caller(ctx).HostID
	// Whatever starts a sandbox checks this under the host's lock, so the list that follows misses nothing.
	if err := s.queries.StopAccepting(ctx, hostID); err != nil {
		return nil, err
	}
	awake, err := s.queries.ListAwakeSandboxes(ctx, hostID)
	if err != nil {
		return nil, err
	}
	var pauses errgroup.Group
	pauses.SetLimit(callsAtOnce)
	giveUp := time.Now().Add(s.config.Patience)
	for _, id := range awake {
		pauses.Go(func() error { return s.pauseForShutdown(ctx, id, giveUp) })
	}
	return done(pauses.Wait())
}

func (s *Scheduler) pauseForShutdown(ctx context.Context, id string, giveUp time.Time) error {
	for {
		err := s.change(ctx, id, func(_ *db.Queries, box db.Sandbox) (*transition, error) {
			if !box.Reserved || box.HostID != rpc.Caller(ctx).HostID {
				return nil, nil
			}
			return &transition{to: db.Pausing, reason: "its host was shut down"}, nil
		})
		refusal, refused := problem.As(err)
		if !refused {
			return err
		}
		if refusal.Code == problem.Interrupted {
			return nil // It was deleted.
		}
		busy := refusal.Code == problem.InTransaction || refusal.Code == problem.SandboxBusy
		if !busy || time.Now().After(giveUp) || clock.Sleep(ctx, longestRetry) != nil {
			return problem.New(refusal.Code, "sandbox %s was not paused: %s", id, refusal.Detail)
		}
	}
}
