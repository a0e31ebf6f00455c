package scheduler

import (
	"context"
	"errors"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	lostReason    = "its host was lost"
	removedReason = "its host was removed, and had its only copy"
)

// settleLoss ends what ran on a lost host, and the changes that were under way there. What is saved there is left as
// it is, since the host may return.
func (s *Scheduler) settleLoss(ctx context.Context, hostID string) error {
	for {
		awake, err := s.queries.ListAwakeSandboxes(ctx, hostID)
		if err != nil {
			return err
		}
		if len(awake) == 0 {
			return errors.Join(s.queries.NoteOnlyCopiesLost(ctx, lostReason+", and has its only copy", hostID), s.queries.SettleVolumeLoss(ctx, hostID))
		}
		for _, id := range awake {
			row, err := s.queries.GetSandbox(ctx, id)
			switch box := row.Sandbox; {
			case err != nil:
				return err
			case box.HostID != hostID || !box.Reserved && !box.State.Transitional():
			case !row.HostLost:
				return nil // It is back.
			default:
				if over, err := (&driver{Scheduler: s}).writeOff(ctx, row); err != nil {
					return err
				} else if !over {
					s.drive(ctx, box)
				}
			}
		}
	}
}

// doesWithoutHost reports whether a change ends without its host's answer. A host removes by itself what has been
// deleted, so only a sandbox that may still be running there needs the host to be lost.
func (s *Scheduler) doesWithoutHost(row db.GetSandboxRow) bool {
	return row.HostLost || row.Sandbox.State == db.Deleting && !row.Sandbox.Reserved && row.HostSilence > s.config.HostGrace
}

// writeOff answers for a host that cannot, and reports whether the sandbox has settled. What ran there has failed.
// What was saved there, and was not yet known to run again, is as it was saved.
func (d *driver) writeOff(ctx context.Context, row db.GetSandboxRow) (over bool, err error) {
	box := row.Sandbox
	result := outcome{state: db.Paused, withoutHost: true}
	switch saved := box.State == db.Moving && box.PendingStep != stepPause || !box.ExpiresAt.Valid && box.State != db.Creating; {
	case box.State == db.Deleting:
		result.state = db.Deleted
	case !saved:
		result.state, result.failure = db.Failed, *problem.New(problem.WrongState, lostReason)
	case box.StoredKey == "":
		result.failure = *onlyCopyLost("sandbox " + box.ID)
	default:
		result.failure = *problem.New(problem.Unavailable, lostReason+" meanwhile; it is paused as it was stored, so resume it")
		if box.PendingStep == stepUpload {
			err = d.sendToBest(ctx, row, leg{})
			if !isUnplaced(err) {
				return false, err
			}
		} else if sent, err := d.tryAnother(ctx, row, true, leg{failure: "the host that was to take it was lost"}); err != nil || sent {
			return false, err
		}
	}
	return d.record(ctx, box, result)
}

// undoLateStart begins to pause a sandbox whose start was written off, and took effect on its lost host all the same.
// Its tenant was told that it stays paused, and may have given its place in the quotas to another.
func (s *Scheduler) undoLateStart(ctx context.Context, q *db.Queries, id string) (db.Sandbox, error) {
	running, err := q.LockSandbox(ctx, id)
	if err != nil {
		return db.Sandbox{}, err
	}
	return s.begin(ctx, q, running, transition{to: db.Pausing, reason: lostReason + " while it was being started"})
}

// giveUpOnlyCopies ends the paused sandboxes and the snapshots that a removed host alone had.
func (s *Scheduler) giveUpOnlyCopies(ctx context.Context, hostID string) error {
	sandboxIDs, err := s.queries.ListUnsharedSandboxes(ctx, hostID)
	if err != nil {
		return err
	}
	for _, id := range sandboxIDs {
		row, err := s.queries.GetSandbox(ctx, id)
		if box := row.Sandbox; err == nil && box.State == db.Paused && box.StoredKey == "" {
			_, err = s.record(ctx, box, outcome{state: db.Failed, failure: *problem.New(problem.WrongState, removedReason), withoutHost: true})
		}
		if err != nil {
			return err
		}
	}
	snapshotIDs, err := s.queries.ListUnsharedSnapshots(ctx, hostID)
	for i := 0; i < len(snapshotIDs) && err == nil; i++ {
		err = s.deleteReadySnapshot(ctx, snapshotIDs[i])
	}
	return err
}
