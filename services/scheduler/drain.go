package scheduler

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// The steps of a move. A running sandbox takes the first three, and keeps its reservation and expiry throughout. A
// paused one is only adopted.
const (
	stepPause  = "pause"
	stepUpload = "upload"
	stepResume = "resume"
	stepAdopt  = "adopt"
)

const (
	movesAtOnce = 4
	// blockedMoveRetry is for a move that could not begin. One that failed has disturbed its sandbox, and waits longer.
	blockedMoveRetry = 3 * time.Second
	firstMoveRetry   = 10 * time.Second
	longestMoveRetry = 10 * time.Minute
)

// drain moves the running sandboxes of a draining host, until none is due. All progress is in the rows.
func (s *Scheduler) drain(ctx context.Context, hostID string) error {
	for {
		due, err := s.queries.ListDueMoves(ctx, hostID, movesAtOnce)
		if err != nil || len(due) == 0 {
			return err
		}
		var moves sync.WaitGroup
		begun, storeErr := 0, s.checkStore(ctx)
		for _, box := range due {
			group, obstacle := s.sharersOf(ctx, box)
			if obstacle = cmp.Or(obstacle, storeErr, requireAllRunning(group)); obstacle == nil {
				obstacle = s.checkMove(ctx, group, begun)
			}
			if obstacle != nil && begun > 0 {
				break // There may be room for it alone.
			}
			if cause, shown := problem.As(obstacle); shown {
				err = s.queries.PostponeMove(ctx, db.PostponeMoveParams{ID: box.ID, Epoch: box.Epoch, Problem: cause.Detail, Delay: blockedMoveRetry})
			} else if err = obstacle; err == nil {
				group, err = s.beginMove(ctx, group)
				for _, box := range group {
					begun++
					moves.Go(func() { _ = s.finish(ctx, box) }) // The row says how it ended.
				}
			}
			if err != nil {
				break
			}
		}
		moves.Wait()
		if errors.Is(err, errOvertaken) {
			return nil // The next sweep looks again.
		} else if err != nil {
			return err
		}
	}
}

// checkMove returns why sandboxes that move together should not be paused for that now: no other host has room for
// them and for so many more like the first, or could restore the memory that their own would save.
func (s *Scheduler) checkMove(ctx context.Context, group []db.Sandbox, more int) error {
	fleet, err := s.currentCatalog(ctx)
	if err != nil {
		return err
	}
	searches := make([]search, len(group))
	for i, box := range group {
		searches[i] = search{demand: demandOf(box), count: 1, template: box.TemplateDigest, avoid: []string{box.HostID}, inTurn: true}
		searches[i].Saved = true
		for _, o := range fleet.byHost[box.HostID] {
			if o.Runtime == box.Runtime {
				searches[i].MemoryBuilds = o.MemoryBuilds
			}
		}
	}
	searches[0].count += int64(more)
	want, err := s.forAll(ctx, searches)
	if err != nil {
		return err
	}
	err = s.place(ctx, want, func(offer) (bool, error) { return true, nil })
	if refusal, refused := problem.As(err); refused && len(group) > 1 {
		return problem.New(refusal.Code, "%d sandboxes share volumes and must move together, but for that %s", len(group), refusal.Detail)
	}
	return err
}

// beginMove counts the host's moves under its lock, so the bound holds for all schedulers together. Only sandboxes
// that must move together pass it.
func (s *Scheduler) beginMove(ctx context.Context, group []db.Sandbox) (begun []db.Sandbox, err error) {
	hostID := group[0].HostID
	draining := func(host db.Host) bool { return host.Draining && inService(host) }
	taken, err := s.commitAllOn(ctx, group, hostID, draining, func(q *db.Queries, locked []db.Sandbox) error {
		moving, err := q.CountMoves(ctx, hostID)
		if err != nil {
			return err
		}
		if moving >= movesAtOnce {
			return errOvertaken
		}
		begun = make([]db.Sandbox, len(locked))
		for i := 0; i < len(locked) && err == nil; i++ {
			begun[i], err = s.begin(ctx, q, locked[i], transition{to: db.Moving, step: stepPause, reason: "its host is being drained"})
		}
		return err
	})
	if !taken {
		return nil, cmp.Or(err, errOvertaken)
	}
	return begun, nil
}

// carry takes a move that has paused its sandbox a step further: to the store, and then to a host.
func (d *driver) carry(ctx context.Context, row db.GetSandboxRow) error {
	box := row.Sandbox
	if err := d.finishCopies(ctx, box); err != nil {
		return err
	}
	var failure error
	if box.StoredKey == "" {
		if failure = d.uploadSandbox(ctx, box, row.Address); failure == nil {
			return nil
		}
		if !isRefusedUpload(failure) {
			return failure
		}
	} else {
		if len(box.Volumes) > 0 {
			failure = d.sendTogether(ctx, box)
		} else {
			failure = d.sendToBest(ctx, row, leg{})
		}
		if !isUnplaced(failure) {
			return failure
		}
	}
	if sent, err := d.sendHome(ctx, box, leg{failure: failure.Error()}); err != nil || sent {
		return err
	}
	_, err := d.record(ctx, box, outcome{state: db.Paused, failure: *problem.New(problem.Unavailable, "%s", failure)})
	return err
}

// finishCopies settles the snapshots and forks that were asked of a sandbox before its move, since they need it on this
// host. No more can begin while it is moving.
func (s *Scheduler) finishCopies(ctx context.Context, box db.Sandbox) error {
	snapshotIDs, snapshotErr := s.queries.ListUnfinishedSnapshots(ctx, box.ID, box.HostID)
	forkIDs, forkErr := s.queries.ListUnfinishedForks(ctx, box.ID, box.HostID)
	err := errors.Join(snapshotErr, forkErr)
	for _, id := range snapshotIDs {
		// The host has made one that only waits for the quota.
		if held := await(ctx, s.driveSnapshot(ctx, id, db.Creating)); !errors.Is(held, stalledByPauses) {
			err = cmp.Or(err, held)
		}
	}
	for _, id := range forkIDs {
		err = cmp.Or(err, await(ctx, s.driveFork(ctx, id)))
	}
	return err
}
