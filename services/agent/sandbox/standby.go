package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// A standby is a sandbox in a pool. It has no tenant, is not among the manager's sandboxes, and its record says that it
// is starting, so a new agent removes it.

const (
	// standbyCPUPercent holds for a standby whose guest has been made to thaw its processes.
	standbyCPUPercent = 5
	// standbyCheckEach is well within the time after which a guest thaws by itself, or its connection is dropped.
	standbyCheckEach = 30 * time.Second
	// standbyPatience bounds a call to a guest that has another to take its place.
	standbyPatience = 20 * time.Second
)

func (m *Manager) newStandby(shape image.Shape) *sandbox {
	id := ids.New()
	return m.newSandbox(id, record{Shape: shape, State: starting, Machine: id, tenantless: true})
}

// standBy boots a standby's machine and leaves it waiting.
func (s *sandbox) standBy(ctx context.Context) error {
	if err := s.acquire(aChange); err != nil {
		return err
	}
	defer s.release()
	defer context.AfterFunc(ctx, func() { s.endLife(errDeleted) })()
	ctx, cancel := s.work(ctx)
	defer cancel()
	if err := s.makeDir(); err != nil {
		return err
	}
	// The record is how a new agent finds the machine.
	if err := s.update(func(*record) {}); err != nil {
		return err
	}
	from, err := s.borrowBootImage(ctx)
	if err != nil {
		return err
	}
	if err := s.boot(ctx, from); err != nil {
		return err
	}
	s.warmUp(ctx)
	if from != nil {
		err = os.RemoveAll(from.Dir)
	}
	return errors.Join(err, s.freezeProcesses(ctx), s.machine.Cgroup.Throttle(standbyCPUPercent))
}

// freezeProcesses lasts until the next configure.
func (s *sandbox) freezeProcesses(ctx context.Context) error {
	ctx, cancel := s.machine.within(ctx, standbyPatience)
	defer cancel()
	if _, err := s.machine.guest.control.Quiesce(ctx, &guestv1.QuiesceRequest{}); err != nil {
		return guestFailure("quiesce", err)
	}
	return nil
}

// checkStandby fails a standby whose guest no longer answers.
func (s *sandbox) checkStandby() {
	if !s.acquireIfFree() {
		return
	}
	defer s.release()
	if s.machine != nil && (s.machine.dead(s.life) != "" || s.freezeProcesses(s.life) != nil) && s.ended() == nil {
		s.fail(errStandbyDied)
	}
}

func (s *sandbox) discard() {
	if err := s.destroy(); err != nil {
		slog.Error("cannot remove a pool's machine, which the next agent will", "machine", s.id, "error", err)
	}
}

// startFromPool reports whether the sandbox now has a configured machine. If not, it has nothing yet.
func (s *sandbox) startFromPool(ctx context.Context) (bool, error) {
	current := s.current()
	plan, err := s.manager.startupOf(current.Shape.Template)
	if err != nil || current.needsOwnBoot(plan) {
		return false, nil //nolint:nilerr // A boot meets the same error.
	}
	from, standby := s.manager.pools.take(current.Shape)
	if standby == nil {
		return false, nil
	}
	defer s.manager.beginStart()()
	ctx, end := s.step(ctx, "take")
	err = s.takeOver(ctx, standby)
	end(err)
	s.manager.pools.noteTaken(from, err == nil)
	if err == nil {
		return true, nil
	}
	slog.WarnContext(ctx, "a pool's machine was of no use", "sandbox", s.id, "error", err)
	if s.machine == nil {
		standby.discard()
		return false, nil
	}
	return false, s.stop()
}

// takeOver makes the standby's folder and machine the sandbox's. Until s.machine is set, they are still the standby's.
func (s *sandbox) takeOver(ctx context.Context, standby *sandbox) error {
	group := standby.cgroup()
	if err := errors.Join(group.SetCPUs(standby.current().Shape.VCPUs), group.SetBackground(false)); err != nil {
		return err
	}
	if err := standby.acquire(aChange); err != nil {
		return err
	}
	defer standby.release()
	found := standby.current()
	if found.State != starting {
		return found.refusal()
	}
	if err := os.Rename(standby.dir, s.dir); err != nil {
		return err
	}
	standby.endLife(errDeleted)
	standby.machine.unwatch()
	s.machine, standby.machine = standby.machine, nil
	// The record that came with the folder already names the machine.
	s.remember(func(r *record) { r.Machine, r.Build, r.Process = found.Machine, found.Build, found.Process })
	if err := s.watch(found.Process); err != nil {
		return err
	}
	ctx, cancel := s.machine.within(ctx, standbyPatience)
	defer cancel()
	return s.personalise(ctx)
}
