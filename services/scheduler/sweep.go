package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	sweepBatch = 256
	// maxFailedPauses takes about half an hour to reach.
	maxFailedPauses = 36
)

// sweep begins the work that is due and waits for none of it, so a slow host delays no other. Sweeps may overlap.
func (s *Scheduler) sweep(ctx context.Context) error {
	suspended, suspensionErr := s.queries.BeginSuspensions(ctx, s.config.RepairAfter, sweepBatch)
	expired, expiryErr := s.queries.BeginExpiries(ctx, db.BeginExpiriesParams{
		RepairAfter: s.config.RepairAfter, MaxFailures: maxFailedPauses, Batch: sweepBatch,
	})
	overdue, repairErr := s.queries.ClaimSandboxRepairs(ctx, db.ClaimSandboxRepairsParams{
		RepairAfter: s.config.RepairAfter, Grace: s.config.HostGrace, Batch: sweepBatch,
	})
	for _, box := range slices.Concat(suspended, expired, overdue) {
		s.drive(ctx, box)
	}
	snapshots, snapshotErr := s.queries.ClaimSnapshotRepairs(ctx, db.ClaimSnapshotRepairsParams{
		RepairAfter: s.config.RepairAfter, Grace: s.config.HostGrace, Batch: sweepBatch,
	})
	for _, snapshot := range snapshots {
		s.driveSnapshot(ctx, snapshot.ID, snapshot.State)
	}
	return errors.Join(suspensionErr, expiryErr, repairErr, snapshotErr, s.sweepVolumes(ctx), s.watchHosts(ctx))
}
