package scheduler

import (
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
			obstacle := storeErr
			if obstacle == nil {
				obstacle = s.checkMove(ctx, box, begun+1)
			}
			if obstacle != nil && begun > 0 {
				break // There may be room for it alone.
			}
			if cause, shown := problem.As(obstacle); shown {
				err = s.queries.PostponeMove(ctx, db.PostponeMoveParams{ID: box.ID, Epoch: box.Epoch, Problem: cause.Detail, Delay: blockedMoveRetry})
			} else if err = obstacle; err == nil {
				if box, err = s.beginMove(ctx, box); err == nil {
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

// checkMove returns why a sandbox should not be paused for a move now: no other host has room for count like it, or
// could restore the memory that its own would save.
func (s *Scheduler) checkMove(ctx context.Context, box db.Sandbox, count int) error {
	fleet, err := s.currentCatalog(ctx)
	if err != nil {
		return err
	}
	want := search{demand: demandOf(box), count: int64(count), template: box.TemplateDigest, avoid: []string{box.HostID}, inTurn: true}
	want.Saved = true
	for _, o := range fleet.byHost[box.HostID] {
		if o.Runtime == box.Runtime {
			want.MemoryBuilds = o.MemoryBuilds
		}
	}
	return s.place(ctx, want, func(offer) (bool, error) { return true, nil })
}

// beginMove counts the host's moves under its lock, so the bound holds for all schedulers together.
func (s *Scheduler) beginMove(ctx context.Context, read db.Sandbox) (begun db.Sandbox, err error) {
	draining := func(host db.Host) bool { return host.Draining && inService(host) }
	taken, err := s.commitOn(ctx, read, read.HostID, draining, func(q *db.Queries, box db.Sandbox) error {
		moving, err := q.CountMoves(ctx, box.HostID)
		if err != nil {
			return err
		}
		if moving >= movesAtOnce {
			return errOvertaken
		}
		begun, err = s.begin(ctx, q, box, transition{to: db.Moving, step: stepPause, reason: "its host is being drained"})
		return err
	})
	if err == nil && !taken {
		err = errOvertaken
	}
	return begun, err
}

// carry takes a move that has paused its sandbox a step further: to the store, and then to a host.
func (d *driver) carry(ctx context.Context, row db.GetSandboxRow) error {
	box := row.Sandbox
	var failure error
	if box.StoredKey == "" {
		if failure = d.uploadSandbox(ctx, box, row.Address); failure == nil {
			return nil
		}
		if _, answered := errors.AsType[*refusedUpload](failure); !answered {
			return failure
		}
	} else {
		failure = d.sendToBest(ctx, row, leg{})
		if _, refused := errors.AsType[*unplaced](failure); !refused {
			return failure
		}
	}
	if sent, err := d.sendHome(ctx, box, leg{failure: failure.Error()}); err != nil || sent {
		return err
	}
	_, err := d.record(ctx, box, outcome{state: db.Paused, failure: *problem.New(problem.Unavailable, "%s", failure)})
	return err
}
