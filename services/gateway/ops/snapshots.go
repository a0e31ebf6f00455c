package ops

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// CreateSnapshot saves a sandbox, and returns once the snapshot is durable.
func (s *Service) CreateSnapshot(ctx context.Context, who auth.Principal, seed Seed, sandboxID, name string, diskOnly bool) (db.Snapshot, error) {
	if err := s.requireChangeable(ctx, who, auth.SnapshotsWrite, sandboxID); err != nil {
		return db.Snapshot{}, err
	}
	err := ask(ctx, s, s.scheduler.Snapshot, &schedulerv1.SnapshotRequest{
		Caller: callerOf(who), SandboxId: sandboxID, SnapshotId: seed.id(0), Name: name, DiskOnly: diskOnly,
	})
	if err != nil {
		return db.Snapshot{}, s.noteSpent(ctx, seed, "", err)
	}
	return s.snapshot(ctx, who, seed.id(0))
}

// GetSnapshot returns a snapshot that is ready for use.
func (s *Service) GetSnapshot(ctx context.Context, who auth.Principal, id string) (db.Snapshot, error) {
	if err := who.Require(auth.SnapshotsRead); err != nil {
		return db.Snapshot{}, err
	}
	return s.snapshot(ctx, who, id)
}

// SnapshotFilter narrows a list. Its zero value passes every snapshot.
type SnapshotFilter struct {
	SandboxID string
	Name      string
}

// ListSnapshots lists snapshots, newest first.
func (s *Service) ListSnapshots(ctx context.Context, who auth.Principal, filter SnapshotFilter, page PageRequest) (Page[db.Snapshot], error) {
	if err := who.Require(auth.SnapshotsRead); err != nil {
		return Page[db.Snapshot]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.Snapshot, error) {
		return s.queries.ListSnapshots(ctx, db.ListSnapshotsParams{
			TenantID: who.TenantID, SandboxID: filter.SandboxID, Name: filter.Name, Within: who.Sandboxes,
			BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Snapshot) position { return position{row.CreatedAt, row.ID} })
}

// DeleteSnapshot deletes a snapshot, and leaves the sandboxes that were made from it.
func (s *Service) DeleteSnapshot(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.SnapshotsWrite); err != nil {
		return err
	}
	if _, err := s.snapshot(ctx, who, id); err != nil {
		return err
	}
	return ask(ctx, s, s.scheduler.DeleteSnapshot, &schedulerv1.DeleteSnapshotRequest{Caller: callerOf(who), SnapshotId: id})
}

func (s *Service) snapshot(ctx context.Context, who auth.Principal, id string) (db.Snapshot, error) {
	row, err := s.queries.GetSnapshot(ctx, db.GetSnapshotParams{TenantID: who.TenantID, ID: id})
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !who.Reaches(row.SandboxID) {
		return db.Snapshot{}, notFound("snapshot", id)
	}
	return row, databaseError(ctx, err)
}
