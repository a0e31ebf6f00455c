package scheduler

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// CordonHost keeps from a host whatever could start elsewhere.
func (s *Scheduler) CordonHost(ctx context.Context, request *schedulerv1.HostRequest) (*schedulerv1.Done, error) {
	return done(changeHost(request, func(id string) (int64, error) { return s.queries.CordonHost(ctx, false, id) }, nil))
}

// UncordonHost opens a host again, and ends its drain. Moves that have begun are finished.
func (s *Scheduler) UncordonHost(ctx context.Context, request *schedulerv1.HostRequest) (*schedulerv1.Done, error) {
	return done(changeHost(request,
		func(id string) (int64, error) { return s.queries.UncordonHost(ctx, id) },
		func(id string) error { return s.queries.RetryTransfers(ctx, id) }))
}

// DrainHost cordons a host, and leaves the rest to the sweep. Asking again tries at once what has failed.
func (s *Scheduler) DrainHost(ctx context.Context, request *schedulerv1.HostRequest) (*schedulerv1.Done, error) {
	return done(changeHost(request,
		func(id string) (int64, error) { return s.queries.CordonHost(ctx, true, id) },
		func(id string) error { return s.queries.RetryTransfers(ctx, id) }))
}

// DeclareHostLost ends what ran on a host. The host is cordoned too, in case it returns.
func (s *Scheduler) DeclareHostLost(ctx context.Context, request *schedulerv1.HostRequest) (*schedulerv1.Done, error) {
	return done(changeHost(request,
		func(id string) (int64, error) { return s.queries.DeclareHostLost(ctx, id) },
		func(id string) error { return s.settleLoss(ctx, id) }))
}

// changeHost calls update, which counts the rows that it has changed, and then follow if there is one.
func changeHost(request *schedulerv1.HostRequest, update func(id string) (int64, error), follow func(id string) error) error {
	id := request.GetHostId()
	if storable(id) != id {
		return noHost(id)
	}
	switch changed, err := update(id); {
	case err != nil:
		return err
	case changed == 0:
		return noHost(id)
	case follow != nil:
		return follow(id)
	default:
		return nil
	}
}

func noHost(id string) error { return problem.New(problem.NotFound, "there is no host %.100q", id) }

// RemoveHost takes a host out of the fleet for good, with whatever a lost one alone had.
func (s *Scheduler) RemoveHost(ctx context.Context, request *schedulerv1.HostRequest) (*schedulerv1.Done, error) {
	remove := func(id string) (int64, error) {
		err := s.transact(ctx, func(q *db.Queries) error {
			row, err := q.LockHost(ctx, id)
			if err == nil && !row.Host.LostAt.Valid {
				err = requireDrained(ctx, q, row.Host)
			}
			if err != nil {
				return err
			}
			return q.RemoveHost(ctx, id)
		})
		if errors.Is(err, pgx.ErrNoRows) {
			return 0, nil
		}
		return 1, err
	}
	return done(changeHost(request, remove, func(id string) error { return s.finishRemoval(ctx, id) }))
}

// finishRemoval goes on if its caller leaves, since no sweep looks at a removed host.
func (s *Scheduler) finishRemoval(ctx context.Context, hostID string) error {
	return await(ctx, s.flights.start(ctx, "remove host "+hostID, func(ctx context.Context) error {
		if err := s.settleLoss(ctx, hostID); err != nil {
			return err
		}
		return errors.Join(s.giveUpOnlyCopies(ctx, hostID), s.giveUpVolumes(ctx, hostID))
	}))
}

// finishRemovals is for those that a crash cut short. An admin cannot ask again, since the host is gone from the API.
func (s *Scheduler) finishRemovals(ctx context.Context) error {
	hostIDs, err := s.queries.ListUnfinishedRemovals(ctx)
	for _, id := range hostIDs {
		err = errors.Join(err, s.finishRemoval(ctx, id))
	}
	return err
}

func requireDrained(ctx context.Context, q *db.Queries, host db.Host) error {
	held, err := q.CountHeldOnlyBy(ctx, host.ID)
	switch {
	case err != nil:
		return err
	case held > 0:
		return problem.New(problem.WrongState,
			"host %s has %d sandboxes, snapshots and volumes that are not safe elsewhere; drain it, or declare it lost, first", host.ID, held)
	case !host.Cordoned:
		return problem.New(problem.WrongState, "host %s is in service; cordon or drain it first", host.ID)
	default:
		return nil
	}
}
