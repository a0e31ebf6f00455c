package scheduler

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	fullSnapshot = "full"
	diskSnapshot = "disk"
	// snapshotEpoch is the epoch under which a snapshot's failure is kept.
	snapshotEpoch = 0
)

// Snapshot saves a running or paused sandbox, and waits until the snapshot is durable.
func (s *Scheduler) Snapshot(ctx context.Context, request *schedulerv1.SnapshotRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	id := request.GetSnapshotId()
	if err := cmp.Or(checkNewID(id), checkText("name", request.GetName())); err != nil {
		return nil, err
	}
	refusal := s.changeWhereItFits(ctx, box, func(q *db.Queries, box db.Sandbox, admit func(use) error) (*transition, error) {
		if err := requireLive(box); err != nil {
			return nil, err
		}
		if box.State == db.Paused {
			if err := admit(use{}); err != nil {
				// A repeat must not send the sandbox away from the host that is still to save it.
				return nil, cmp.Or(requireNewSnapshotID(ctx, q, id), err)
			}
		}
		return nil, q.InsertSnapshot(ctx, db.InsertSnapshotParams{
			ID: id, SandboxID: box.ID, Name: request.GetName(), CreatedBy: request.GetCaller().GetActor(),
			Kind:        kindOf(!request.GetDiskOnly() && slices.Contains(box.Capabilities, memorySnapshot)),
			RepairAfter: s.config.RepairAfter,
		})
	})
	if refusal != nil {
		// A repeated request waits for the first.
		existing, err := s.queries.GetSnapshot(ctx, id)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil, refusal
		case err != nil:
			return nil, err
		case existing.Snapshot.SandboxID != box.ID:
			return nil, idTaken(id)
		}
	}
	if err := await(ctx, s.driveSnapshot(ctx, id, db.Creating)); err != nil {
		return nil, err
	}
	return done(s.failureOf(ctx, id, snapshotEpoch))
}

func requireNewSnapshotID(ctx context.Context, q *db.Queries, id string) error {
	_, err := q.GetSnapshot(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return cmp.Or(err, idTaken(id))
}

// DeleteSnapshot removes a snapshot. Sandboxes that have begun to start from it start first.
func (s *Scheduler) DeleteSnapshot(
	ctx context.Context, request *schedulerv1.DeleteSnapshotRequest,
) (*schedulerv1.Done, error) {
	id := request.GetSnapshotId()
	if !ids.Valid(id) {
		return nil, noSnapshot(id)
	}
	row, err := s.queries.GetSnapshot(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) || (err == nil && row.Snapshot.TenantID != request.GetCaller().GetTenantId()) {
		return nil, noSnapshot(id)
	}
	if err != nil {
		return nil, err
	}
	if row.Snapshot.State == db.Creating {
		if err := await(ctx, s.driveSnapshot(ctx, id, db.Creating)); problem.Is(err, problem.Unavailable) {
			return nil, problem.New(problem.Unavailable, "snapshot %s is still being made; try again later", id)
		} else if err != nil {
			return nil, err
		}
	}
	return done(s.deleteReadySnapshot(ctx, id))
}

func (s *Scheduler) deleteReadySnapshot(ctx context.Context, id string) error {
	if err := s.queries.BeginSnapshotDeletion(ctx, s.config.RepairAfter, id); err != nil {
		return err
	}
	return await(ctx, s.driveSnapshot(ctx, id, db.Deleting))
}

func kindOf(hasMemory bool) string {
	if hasMemory {
		return fullSnapshot
	}
	return diskSnapshot
}

func noSnapshot(id string) error { return problem.New(problem.NotFound, "there is no snapshot %q", id) }

// readySnapshot returns a tenant's snapshot, which stays ready until q's transaction ends.
func readySnapshot(ctx context.Context, q *db.Queries, tenantID, id string) (db.Snapshot, error) {
	if !ids.Valid(id) {
		return db.Snapshot{}, noSnapshot(id)
	}
	snapshot, err := q.HoldReadySnapshot(ctx, id, tenantID)
	if errors.Is(err, pgx.ErrNoRows) {
		err = noSnapshot(id)
	}
	return snapshot, err
}

// driveSnapshot sets about moving a snapshot out of a transitional state. It is in each of them at most once.
func (s *Scheduler) driveSnapshot(ctx context.Context, id string, state db.State) <-chan singleflight.Result {
	return s.flights.start(ctx, "snapshot/"+id+"/"+string(state), func(ctx context.Context) error {
		return s.persist(ctx, "snapshot "+id, func() error {
			row, err := s.queries.GetSnapshot(ctx, id)
			if err != nil || row.Snapshot.State != state {
				return err
			}
			switch {
			case state != db.Creating:
				return s.removeSnapshot(ctx, row)
			case row.HostLost:
				return s.abandonSnapshot(ctx, id, *problem.New(problem.WrongState, "the host of sandbox %s was lost", row.Snapshot.SandboxID))
			default:
				return s.takeSnapshot(ctx, s.agent(row.Snapshot.HostID, row.Address), row.Snapshot)
			}
		})
	})
}

func (s *Scheduler) takeSnapshot(ctx context.Context, agent agentv1.HostServiceClient, snapshot db.Snapshot) error {
	answer, err := agent.Snapshot(ctx, &agentv1.SnapshotRequest{
		SandboxId: snapshot.SandboxID, SnapshotId: snapshot.ID, DiskOnly: snapshot.Kind == diskSnapshot,
	})
	if err != nil {
		return err
	}
	if answer.GetProblem() == nil {
		settled, err := s.queries.SettleSnapshot(ctx, db.SettleSnapshotParams{
			ID: snapshot.ID, Kind: kindOf(answer.GetHasMemory()), MemoryBuild: storable(answer.GetMemoryBuild()),
			SizeBytes: int64(answer.GetSizeBytes()), StoppedMicros: int64(answer.GetStoppedMicros()),
		})
		if excess, refused := problem.As(quota.Explain(err)); refused && !errors.Is(excess, quota.ErrRoomHeld) {
			return s.abandonSnapshot(ctx, snapshot.ID, *excess)
		}
		if err != nil || settled > 0 {
			return err
		}
		// If another scheduler has given the snapshot up, its deletion may have come before this call.
		row, err := s.queries.GetSnapshot(ctx, snapshot.ID)
		if err != nil || row.Snapshot.State == db.Ready {
			return err
		}
		return s.removeSnapshot(ctx, row)
	}
	return s.abandonSnapshot(ctx, snapshot.ID, problemOf(answer.GetProblem()))
}

// abandonSnapshot tells the host to delete a snapshot even if it made none, since another scheduler's call may have.
func (s *Scheduler) abandonSnapshot(ctx context.Context, id string, failure problem.Error) error {
	if abandoned, err := s.queries.AbandonSnapshot(ctx, db.AbandonSnapshotParams{
		ID: id, ProblemCode: string(failure.Code), ProblemDetail: failure.Detail, ProblemQuota: failure.Quota,
		RepairAfter: s.config.RepairAfter,
	}); err != nil || abandoned == 0 {
		return err
	}
	_ = await(ctx, s.driveSnapshot(ctx, id, db.Deleting)) // The outcome stands, and repair finishes the rest.
	return nil
}

func (s *Scheduler) removeSnapshot(ctx context.Context, row db.GetSnapshotRow) error {
	id, hostID := row.Snapshot.ID, row.Snapshot.HostID
	// No more users can appear, since the snapshot is no longer ready.
	users, err := s.queries.ListSnapshotUsers(ctx, id)
	if err != nil {
		return err
	}
	for _, box := range users {
		if err := await(ctx, s.drive(ctx, box)); err != nil {
			return err
		}
	}
	if row.HostLost || row.HostSilence > s.config.HostGrace {
		// The host removes it by itself when it is back.
		err = s.queries.NoteDeparture(ctx, db.NoteDepartureParams{HostID: hostID, ObjectID: id, Kind: "snapshot"})
	} else {
		_, err = s.agent(hostID, row.Address).DeleteSnapshot(ctx, &agentv1.DeleteSnapshotRequest{SnapshotId: id})
	}
	if err != nil {
		return err
	}
	return s.queries.SettleSnapshotDeletion(ctx, id)
}
