package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	sweepBatch = 256
	// maxFailedPauses takes about half an hour to reach.
	maxFailedPauses = 36
	probeTimeout    = 5 * time.Second
)

// sweep begins the work that is due and waits for none of it, so a slow host delays no other. Sweeps may overlap.
func (s *Scheduler) sweep(ctx context.Context) error {
	suspended, suspensionErr := s.queries.BeginSuspensions(ctx, s.config.RepairAfter, sweepBatch)
	expired, expiryErr := s.queries.BeginExpiries(ctx, db.BeginExpiriesParams{
		RepairAfter: s.config.RepairAfter, MaxFailures: maxFailedPauses, Batch: sweepBatch,
	})
	overdue, repairErr := s.queries.ClaimSandboxRepairs(ctx, s.config.RepairAfter, sweepBatch)
	for _, box := range slices.Concat(suspended, expired, overdue) {
		s.drive(ctx, box)
	}
	snapshots, snapshotErr := s.queries.ClaimSnapshotRepairs(ctx, s.config.RepairAfter, sweepBatch)
	for _, snapshot := range snapshots {
		s.driveSnapshot(ctx, snapshot.ID, snapshot.State)
	}
	return errors.Join(suspensionErr, expiryErr, repairErr, snapshotErr, s.watchHosts(ctx))
}

// watchHosts probes the hosts that have no heartbeat, or were silent when last probed.
func (s *Scheduler) watchHosts(ctx context.Context) error {
	hosts, err := s.queries.ListHostsToWatch(ctx)
	if err != nil {
		return err
	}
	hostIDs := make([]string, len(hosts))
	for i, host := range hosts {
		hostIDs[i] = host.ID
	}
	beats := s.readBeats(ctx, hostIDs...)
	for _, host := range hosts {
		if _, fresh := beats[host.ID]; fresh && !host.Suspect {
			continue
		}
		s.flights.start(ctx, "probe/"+host.ID, func(ctx context.Context) error {
			if err := s.probe(ctx, host); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "a probe's result could not be recorded", "host", host.ID, "error", err)
			}
			return nil
		})
	}
	return nil
}

func (s *Scheduler) probe(ctx context.Context, host db.ListHostsToWatchRow) error {
	brief, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, silence := s.agent(host.ID, host.Address).Ping(brief, &agentv1.PingRequest{})
	if silence == nil {
		if !host.Suspect {
			return nil
		}
		return errors.Join(s.queries.NoteHostAnswered(ctx, host.ID), s.queries.MarkReachable(ctx, host.ID))
	}
	if err := s.queries.NoteHostSilent(ctx, host.ID); err != nil {
		return err
	}
	marked, err := s.queries.MarkUnreachable(ctx, host.ID, s.config.HostGrace)
	if marked > 0 {
		slog.WarnContext(ctx, "a host does not answer", "host", host.ID, "sandboxes", marked, "error", silence)
	}
	return err
}
