package scheduler

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// findSandbox returns the caller's sandbox. Another tenant's does not exist.
func (s *Scheduler) findSandbox(ctx context.Context, caller *schedulerv1.Caller, id string) (db.Sandbox, error) {
	if ids.Valid(id) {
		row, err := s.queries.GetSandbox(ctx, id)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return db.Sandbox{}, err
		}
		if err == nil && row.Sandbox.TenantID == caller.GetTenantId() {
			return row.Sandbox, nil
		}
	}
	return db.Sandbox{}, problem.New(problem.NotFound, "there is no sandbox %q", id)
}

// whenSettled runs step in a transaction that holds the sandbox's row, first finishing any change that is under way.
func (s *Scheduler) whenSettled(ctx context.Context, id string, step func(*db.Queries, db.Sandbox) error) error {
	if err := s.abandonEarlierTries(ctx); err != nil {
		return err
	}
	for {
		var box db.Sandbox
		err := s.transact(ctx, func(q *db.Queries) (err error) {
			if box, err = q.LockSandbox(ctx, id); err != nil || box.State.Transitional() {
				return err
			}
			if err := requireLatestTry(ctx, q); err != nil {
				return err
			}
			return step(q, box)
		})
		if err != nil || !box.State.Transitional() {
			return err
		}
		if err := await(ctx, s.drive(ctx, box)); err != nil {
			if cause, stalled := errors.AsType[stall](err); stalled {
				return problem.New(problem.Unavailable, "sandbox %s is still %s, since %s; try again later", id, box.State, string(cause))
			}
			return err
		}
	}
}

// transition is the first half of a change.
type transition struct {
	to         db.State
	reason     string
	snapshotID *string
	rollbackID string
	diskOnly   bool
	step       string
	// hostID is set to send a paused sandbox to another host.
	hostID string
	// wantsBytes holds a pause to the storage quota. An automatic one is never refused, since data comes first.
	wantsBytes int64
}

// change makes the change that decide picks for the settled row, if any, and returns how it ended.
func (s *Scheduler) change(
	ctx context.Context, id string, decide func(*db.Queries, db.Sandbox) (*transition, error),
) error {
	var begun db.Sandbox
	err := s.whenSettled(ctx, id, func(q *db.Queries, box db.Sandbox) error {
		next, err := decide(q, box)
		if err == nil && next != nil {
			begun, err = s.begin(ctx, q, box, *next)
		}
		return err
	})
	if err != nil || begun.ID == "" {
		return err
	}
	return s.finish(ctx, begun)
}

// begin records a change of a locked row. For one that wakes a paused sandbox, admit must have passed.
func (s *Scheduler) begin(ctx context.Context, q *db.Queries, box db.Sandbox, next transition) (db.Sandbox, error) {
	begun, err := q.BeginChange(ctx, db.BeginChangeParams{
		ID: box.ID, State: next.to, Reason: next.reason, SnapshotID: next.snapshotID, DiskOnly: next.diskOnly,
		Step: next.step, HostID: cmp.Or(next.hostID, box.HostID),
		Reserved:    box.Reserved || goals[next.to] == db.Running,
		WantsBytes:  next.wantsBytes,
		RepairAfter: s.config.RepairAfter,
	})
	if err == nil && next.rollbackID != "" {
		err = q.NoteRollback(ctx, db.NoteRollbackParams{SandboxID: box.ID, ID: next.rollbackID, Epoch: begun.Epoch})
	}
	return begun, err
}

// requireLive refuses a settled sandbox that is neither running nor paused.
func requireLive(box db.Sandbox) error {
	switch box.State {
	case db.Running, db.Paused:
		return nil
	case db.Unreachable:
		return hostSilent(box)
	default:
		return problem.New(problem.WrongState, "sandbox %s is %s (%s); create another", box.ID, box.State, box.Reason)
	}
}

func hostSilent(box db.Sandbox) error {
	return problem.New(problem.Unavailable, "the host of sandbox %s does not answer; try again later", box.ID)
}
