package scheduler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	maxChildren = 100
	// callsAtOnce bounds the calls that one request makes to a host together.
	callsAtOnce = 4
)

// Fork starts all of the children beside their parent, or none.
func (s *Scheduler) Fork(ctx context.Context, request *schedulerv1.ForkRequest) (*schedulerv1.Done, error) {
	parent, err := s.findSandbox(ctx, request.GetCaller(), request.GetSandboxId())
	if err != nil {
		return nil, err
	}
	childIDs := request.GetChildIds()
	if err := checkChildIDs(childIDs); err != nil {
		return nil, err
	}
	forkID := ids.New()
	if refusal := s.insertChildren(ctx, request, parent, forkID); refusal != nil {
		// A repeated request waits for the first.
		existing, err := s.queries.GetSandbox(ctx, childIDs[0])
		child := existing.Sandbox
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil, refusal
		case err != nil:
			return nil, err
		case child.ForkID == nil || *child.ParentID != parent.ID:
			return nil, idTaken(child.ID)
		}
		forkID = *child.ForkID
	}
	if err := await(ctx, s.driveFork(ctx, forkID)); err != nil {
		return nil, err
	}
	// Every child of a failed fork has a failure, so any one of them tells.
	return done(s.failureOf(ctx, childIDs[0], firstEpoch))
}

func checkChildIDs(childIDs []string) error {
	if len(childIDs) < 1 || len(childIDs) > maxChildren {
		return problem.New(problem.InvalidRequest, "count is %d; give a value from 1 to %d", len(childIDs), maxChildren)
	}
	for i, id := range childIDs {
		if slices.Contains(childIDs[:i], id) {
			return idTaken(id)
		}
		if err := checkNewID(id); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) insertChildren(
	ctx context.Context, request *schedulerv1.ForkRequest, parent db.Sandbox, forkID string,
) error {
	labels, err := storableStrings("labels", request.GetLabels().GetValues())
	if err != nil {
		return err
	}
	return s.changeWhereItFits(ctx, parent, func(q *db.Queries, parent db.Sandbox, admit func(use) error) (*transition, error) {
		timeout := cmp.Or(request.GetTimeoutSeconds(), uint32(parent.TimeoutSeconds))
		if err := cmp.Or(s.checkTimeout("timeout_seconds", timeout), requireLive(parent)); err != nil {
			return nil, err
		}
		document, err := s.policyOfFork(ctx, q, request, parent)
		if err != nil {
			return nil, err
		}
		if err := admit(use{count: len(request.GetChildIds()), memoryBuild: parent.MemoryBuild}); err != nil {
			return nil, cmp.Or(requireNewID(ctx, q, request.GetChildIds()[0]), err)
		}
		if request.GetLabels() == nil {
			labels = maps.Clone(parent.Labels)
		}
		delete(labels, templates.BuildLabel) // A build deletes what has its label when it ends.
		return nil, q.InsertChildren(ctx, db.InsertChildrenParams{
			ParentID: parent.ID, ForkID: forkID, ChildIds: request.GetChildIds(),
			TimeoutSeconds: int32(timeout), TimeoutChosen: request.GetTimeoutSeconds() != 0,
			Labels: labels, CreatedBy: request.GetCaller().GetActor(), Policy: document,
			RepairAfter: s.config.RepairAfter,
		})
	})
}

func (s *Scheduler) driveFork(ctx context.Context, forkID string) <-chan singleflight.Result {
	return s.flights.start(ctx, "fork/"+forkID, func(ctx context.Context) error {
		return s.persist(ctx, "the fork's parent", func() error { return s.settleFork(ctx, forkID) })
	})
}

// settleFork moves a fork's children out of creating, all together. The host is only ever asked for the whole set, so
// it cannot be made to start again a child that has been deleted.
func (s *Scheduler) settleFork(ctx context.Context, forkID string) error {
	children, err := s.queries.ListChildren(ctx, forkID)
	if err != nil {
		return err
	}
	var waiting []string
	for _, child := range children {
		if child.Sandbox.State == db.Creating {
			waiting = append(waiting, child.Sandbox.ID)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	failure := *problem.New(problem.Interrupted, "one of the children was deleted before they all ran")
	if children[0].HostLost {
		failure = *problem.New(problem.WrongState, lostReason)
	} else if len(waiting) == len(children) {
		first := children[0]
		effective, err := s.effectivePolicy(ctx, first.Sandbox)
		if err != nil {
			return err
		}
		err = s.openMounts(ctx, first.Sandbox)
		if refusal, refused := problem.As(err); refused {
			return s.abandonFork(ctx, forkID, *refusal)
		} else if err != nil {
			return err
		}
		answer, err := s.agent(first.Sandbox.HostID, first.Address).Fork(ctx, &agentv1.ForkRequest{
			ParentId: *first.Sandbox.ParentID, ChildIds: waiting, Policy: effective.ForHost(),
		})
		if err != nil {
			return err
		}
		if answer.GetProblem() == nil {
			if settled, err := s.queries.SettleFork(ctx, forkID); err != nil || settled > 0 {
				return err
			}
		} else if refusal := problemOf(answer.GetProblem()); refusal.Code != problem.StaleEpoch {
			failure = refusal
		}
	}
	return s.abandonFork(ctx, forkID, failure)
}

// abandonFork deletes the children that are still being created. It does so on the host as well, where another
// scheduler's call may have started them.
func (s *Scheduler) abandonFork(ctx context.Context, forkID string, failure problem.Error) error {
	if err := s.queries.AbandonFork(ctx, db.AbandonForkParams{
		ForkID: forkID, ProblemCode: string(failure.Code), ProblemDetail: failure.Detail,
		RepairAfter: s.config.RepairAfter,
	}); err != nil {
		return err
	}
	children, err := s.queries.ListChildren(ctx, forkID)
	if err != nil {
		return err
	}
	deletions, live := errgroup.WithContext(ctx)
	deletions.SetLimit(callsAtOnce)
	for _, child := range children {
		if child.Sandbox.State == db.Deleting && live.Err() == nil {
			deletions.Go(func() error { return await(live, s.drive(live, child.Sandbox)) })
		}
	}
	_ = deletions.Wait() // The fork's outcome stands, and repair finishes what is left.
	return nil
}
