package scheduler

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// Update changes a sandbox's timeout, labels and policy, all or none.
func (s *Scheduler) Update(ctx context.Context, request *schedulerv1.UpdateRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	labels, err := storableStrings("labels", request.GetLabels().GetValues())
	if err != nil {
		return nil, err
	}
	err = s.whenSettled(ctx, box.ID, func(q *db.Queries, box db.Sandbox) error {
		if box.EndedAt.Valid {
			return requireLive(box)
		}
		if err := s.changePolicy(ctx, q, box, request); err != nil {
			return err
		}
		if request.TimeoutSeconds != nil {
			if err := s.setTimeout(ctx, q, box, request.GetTimeoutSeconds()); err != nil {
				return err
			}
		}
		if request.GetLabels() == nil {
			return nil
		}
		return q.SetLabels(ctx, labels, box.ID)
	})
	if err == nil && len(request.GetPolicy()) > 0 {
		err = s.deliverPolicy(ctx, box.ID)
	}
	return done(err)
}

func (s *Scheduler) setTimeout(ctx context.Context, q *db.Queries, box db.Sandbox, timeout uint32) error {
	if err := s.checkTimeout("timeout_seconds", timeout); err != nil {
		return err
	}
	var ran int64
	if box.ExpiresAt.Valid {
		var err error
		if ran, err = q.SecondsRunning(ctx, box.ID); err != nil {
			return err
		}
		limit := int64(seconds(s.config.MaxTimeout))
		if int64(timeout) > limit-ran {
			return problem.New(problem.InvalidRequest,
				"timeout_seconds is %d, but a sandbox runs for at most %d seconds and this one has %d left; "+
					"ask for less, or pause and resume it", timeout, limit, max(limit-ran, 0))
		}
	}
	return q.SetTimeout(ctx, db.SetTimeoutParams{ID: box.ID, Seconds: int32(timeout), Ran: ran})
}

// Delete ends a sandbox. It alone does not wait for a change that is under way.
func (s *Scheduler) Delete(ctx context.Context, request *schedulerv1.DeleteRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	err = s.transact(ctx, func(q *db.Queries) (err error) {
		if box, err = q.LockSandbox(ctx, box.ID); err != nil || box.State == db.Deleting || box.State == db.Deleted {
			return err
		}
		if box.State.Transitional() {
			if err := q.RecordFailure(ctx, db.RecordFailureParams{
				ObjectID: box.ID, Epoch: box.FirstEpoch(),
				Code: string(problem.Interrupted), Detail: "sandbox " + box.ID + " was deleted meanwhile",
			}); err != nil {
				return err
			}
		}
		reason := "deleted on request"
		if box.State == db.Failed {
			reason = box.Reason
		}
		box, err = s.begin(ctx, q, box, transition{to: db.Deleting, reason: reason})
		return err
	})
	if err != nil || box.State == db.Deleted {
		return done(err)
	}
	return done(await(ctx, s.drive(ctx, box)))
}

// Pause saves a running sandbox and frees its reservation.
func (s *Scheduler) Pause(ctx context.Context, request *schedulerv1.PauseRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return done(s.pauseWithinQuota(ctx, box, request.GetDiskOnly()))
}

// Resume reserves room for a paused sandbox and starts it, with its timeout afresh.
func (s *Scheduler) Resume(ctx context.Context, request *schedulerv1.ResumeRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	return done(s.changeWhereItFits(ctx, box, func(q *db.Queries, box db.Sandbox, admit func(use) error) (*transition, error) {
		if box.State != db.Paused {
			return nil, requireLive(box)
		}
		if err := s.checkStart(ctx, q, box); err != nil {
			return nil, err
		}
		next := &transition{to: db.Resuming, reason: box.Reason, diskOnly: request.GetDiskOnly()}
		return next, admit(use{count: 1, memoryBuild: box.MemoryBuild, diskOnly: next.diskOnly})
	}))
}

// Rollback replaces a sandbox with a snapshot, under the same id. A repeated request gets the outcome of the first.
func (s *Scheduler) Rollback(ctx context.Context, request *schedulerv1.RollbackRequest) (*schedulerv1.Done, error) {
	box, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	id := request.GetRollbackId()
	if id != "" {
		if err := checkNewID(id); err != nil {
			return nil, err
		}
	}
	var beganAt int64
	err = s.changeWhereItFits(ctx, box, func(q *db.Queries, box db.Sandbox, admit func(use) error) (*transition, error) {
		// The row is settled, so a rollback that has begun is also over.
		if epoch, err := q.GetRollbackEpoch(ctx, box.ID, id); !errors.Is(err, pgx.ErrNoRows) {
			beganAt = epoch
			return nil, err
		}
		if err := requireLive(box); err != nil {
			return nil, err
		}
		snapshot, err := readySnapshot(ctx, q, box.TenantID, request.GetSnapshotId())
		if err != nil {
			return nil, err
		}
		if difference := differenceBetween(snapshot, box); difference != "" {
			return nil, problem.New(problem.SnapshotIncompatible,
				"snapshot %s and sandbox %s differ in %s; create a new sandbox from the snapshot instead",
				snapshot.ID, box.ID, difference)
		}
		if err := s.checkRollback(ctx, q, request.GetCaller(), box, snapshot); err != nil {
			return nil, err
		}
		if snapshot.HostID != box.HostID && snapshot.StoredKey == "" {
			return nil, s.outOfReach(ctx, q, snapshot, box)
		}
		next := &transition{to: db.RollingBack, snapshotID: &snapshot.ID, rollbackID: id, diskOnly: request.GetDiskOnly()}
		if box.State == db.Running {
			return next, nil
		}
		next.reason = box.Reason
		return next, admit(use{count: 1, memoryBuild: snapshot.MemoryBuild, diskOnly: next.diskOnly, pinned: snapshot.StoredKey == ""})
	})
	if err == nil && beganAt != 0 {
		err = s.failureOf(ctx, box.ID, beganAt)
	}
	return done(err)
}

// outOfReach explains why a sandbox cannot have a snapshot that only another host holds.
func (s *Scheduler) outOfReach(ctx context.Context, q *db.Queries, snapshot db.Snapshot, box db.Sandbox) error {
	switch home, err := q.GetHost(ctx, snapshot.HostID); {
	case err != nil:
		return err
	case s.isGone(home.Host, home.Silence):
		return onlyCopyLost("snapshot " + snapshot.ID)
	case s.config.Upload == UploadAlways || home.Host.Draining:
		return problem.New(problem.Unavailable,
			"snapshot %s is on another host than sandbox %s; try again once its storage is shared", snapshot.ID, box.ID)
	default:
		return problem.New(problem.SnapshotIncompatible,
			"snapshot %s and sandbox %s differ in host; create a new sandbox from the snapshot instead", snapshot.ID, box.ID)
	}
}

func differenceBetween(snapshot db.Snapshot, box db.Sandbox) string {
	switch {
	case snapshot.Runtime != box.Runtime:
		return "runtime"
	case snapshot.TemplateDigest != box.TemplateDigest:
		return "template"
	case snapshot.Vcpus != box.Vcpus:
		return "vcpus"
	case snapshot.MemoryMiB != box.MemoryMiB:
		return "memory_mib"
	case snapshot.DiskMiB != box.DiskMiB:
		return "disk_mib"
	default:
		return ""
	}
}
