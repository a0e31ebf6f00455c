package sandbox

import (
	"context"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

var errChildDeleted = problem.New(problem.WrongState, "one of the children was deleted before the fork had ended")

// Fork implements agentv1.HostServiceHandler.
func (m *Manager) Fork(ctx context.Context, request *agentv1.ForkRequest) (*agentv1.ForkResponse, error) {
	childIDs := request.GetChildIds()
	if len(childIDs) == 0 {
		return nil, problem.New(problem.InvalidRequest, "a fork needs at least one child")
	}
	_, err := m.forks.do(ctx, childIDs[0], func() (struct{}, error) {
		return struct{}{}, m.fork(ctx, request.GetParentId(), childIDs, request.GetPolicy())
	}, keepForLateCalls)
	if cause, settled := outcome(err); settled || err == nil {
		return &agentv1.ForkResponse{Problem: wireProblem(cause)}, nil
	}
	return nil, err
}

func (m *Manager) fork(ctx context.Context, parentID string, childIDs []string, policy *agentv1.Policy) error {
	// Children that are already here were started by an earlier agent.
	present := 0
	for _, id := range childIDs {
		if m.buried(id) {
			return errChildDeleted
		} else if _, err := m.find(id); err == nil {
			present++
		}
	}
	if present == len(childIDs) {
		return nil
	} else if present > 0 {
		return problem.New(problem.Unavailable, "the host restarted during the fork; try again")
	}

	parent, err := m.find(parentID)
	if err != nil {
		return err
	}
	saved, err := parent.export(ctx, m.newStagingDir(), driver.SaveOptions{Memory: true})
	if err != nil {
		return parent.explain(ctx, "fork the sandbox", err)
	}
	defer os.RemoveAll(saved.Dir)

	source := parent.current()
	fresh := record{
		Shape: source.Shape, Env: source.Env, IdleTimeoutSeconds: source.IdleTimeoutSeconds, Mounts: source.Mounts,
		State: starting, Generation: saved.Generation, Policy: storedPolicy{policy},
	}
	var children []*sandbox
	for _, id := range childIDs {
		child, addErr := m.findOrAdd(id, 1, fresh)
		if addErr != nil {
			err = errChildDeleted
			break
		}
		children = append(children, child)
	}
	if err == nil {
		err = startTogether(ctx, parent, children, saved.Dir)
	}
	if m.life.Err() != nil {
		return errClosed
	}
	if err != nil {
		for _, child := range children {
			err = errors.Join(err, child.destroy())
		}
		return parent.explain(ctx, "start the fork's children", err)
	}
	return nil
}

// startTogether records no child as running until all have booted, so that a crash leaves none.
func startTogether(ctx context.Context, parent *sandbox, children []*sandbox, imageDir string) error {
	err := eachChild(ctx, children, func(ctx context.Context, child *sandbox) error {
		if err := child.makeDir(); err != nil {
			return err
		}
		if err := child.egress.Inherit(parent.egress); err != nil {
			return err
		}
		from, err := child.borrow(ctx, imageDir, false)
		if err != nil {
			return err
		}
		return child.boot(ctx, from)
	})
	if err != nil {
		return err
	}
	return eachChild(ctx, children, func(_ context.Context, child *sandbox) error {
		if current := child.current(); current.State != starting {
			return current.refusal()
		}
		defer child.tidy()
		child.note(func(r *record) { r.Epoch = 1 })
		return child.run()
	})
}

// eachChild stops at the first failure.
func eachChild(ctx context.Context, children []*sandbox, work func(context.Context, *sandbox) error) error {
	group, failure := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.NumCPU() + 1)
	for _, child := range children {
		group.Go(func() error {
			if failure.Err() != nil {
				return nil
			}
			err := child.acquire(aChange)
			if err == nil {
				defer child.release()
				ctx, cancel := child.work(ctx)
				defer cancel()
				err = work(ctx, child)
			}
			if errors.Is(child.ended(), errDeleted) {
				return errChildDeleted
			}
			return err
		})
	}
	return group.Wait()
}
