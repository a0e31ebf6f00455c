package sandbox

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// watch fails the sandbox if the process ends while its machine is still wanted.
func (s *sandbox) watch(process launch.Identity) (err error) {
	vm := s.machine
	if vm.watch, err = process.Follow(); err != nil {
		return err
	}
	exited, unwatched := vm.watch.Exited, make(chan struct{})
	vm.unwatched = unwatched
	go func() {
		select {
		case <-unwatched:
			return
		case <-exited:
		}
		s.acquireRegardless()
		defer s.release()
		if s.machine == vm && vm.unwatched == unwatched && s.ended() == nil {
			s.fail(s.causeOfDeath())
		}
	}()
	return nil
}

func (vm *machine) unwatch() {
	if vm.watch != nil {
		close(vm.unwatched)
		vm.watch.Close()
		vm.watch, vm.unwatched = nil, nil
	}
}

func (vm *machine) exited() bool {
	select {
	case <-vm.watch.Exited:
		return true
	default:
		return false
	}
}

// whileAlive returns a context that ends with the machine. A call to a guest that dies would only time out.
func (vm *machine) whileAlive(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	exited := vm.watch.Exited
	go func() {
		select {
		case <-exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// within is whileAlive with a timeout.
func (vm *machine) within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	ctx, stop := vm.whileAlive(ctx)
	return ctx, func() { stop(); cancel() }
}

// dead returns why a machine whose process lives will never run again, or "".
func (vm *machine) dead(ctx context.Context) string {
	checker, ok := vm.driver.(driver.Checker)
	if !ok {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return checker.Check(ctx, vm.Machine)
}

// checkMachines finds the machines that died without their process ending. The same round forgets old deletions, and
// writes the records that could not be written.
func (m *Manager) checkMachines() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-time.After(5 * time.Second):
		}
		m.forgetOldDeletions()
		for _, s := range m.all() {
			if !s.acquireIfFree() {
				continue
			}
			if s.machine != nil {
				if reason := s.machine.dead(s.life); reason != "" {
					s.fail(problem.New(problem.RuntimeFailed, "its machine stopped: %s", reason))
				}
			}
			s.rewrite()
			s.release()
		}
	}
}

func (s *sandbox) causeOfDeath() *problem.Error {
	switch current := s.current(); {
	case current.Process.Boot != launch.BootID():
		return problem.New(problem.RuntimeFailed, "its host restarted while it was running")
	case s.cgroup().OutOfMemory():
		return problem.New(problem.RuntimeFailed, "it used far more than its %d MiB of memory, and the host stopped it", current.Shape.MemoryMiB)
	}
	return problem.New(problem.RuntimeFailed, "its machine stopped: it was shut down from inside, or it crashed")
}

// fail ends the sandbox and frees all but its record, which stays until the scheduler knows.
func (s *sandbox) fail(cause *problem.Error) {
	if s.unseen {
		s.manager.spool.DiedUnwatched(s.id)
	} else if s.current().State == running {
		s.manager.spool.Died(s.id)
	}
	s.note(func(r *record) { r.State, r.Problem, r.Image = failed, cause, "" })
	s.gate.shut(s.current().refusal())
	s.gate.interrupt("lost")
	s.tidy()
	s.manager.announce()
}
