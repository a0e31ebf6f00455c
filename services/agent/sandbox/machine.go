package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	machineDir  = "machine"
	networkFile = "network"

	bootTimeout = 3 * time.Minute
	stopTimeout = 2 * time.Minute
	// startCPUs lets a runtime start unthrottled. Nothing of the tenant's runs before its own limit applies.
	startCPUs = 2
)

// machine is a sandbox's present run.
type machine struct {
	driver.Machine
	driver driver.Driver
	guest  *guestClient
	watch  *launch.Watch
	// unwatched is closed when the machine's end is no longer news.
	unwatched    chan struct{}
	stopSampling func()
	stopMounts   func()
}

// home returns the name of the sandbox's machines, which is that of their cgroup, and their folder. Neither can change
// under a running machine, so a sandbox that came from a pool keeps those that it found.
func (s *sandbox) home() (name, dir string) {
	if name := s.current().Machine; name != "" {
		return name, filepath.Join(s.manager.config.DataDir, machinesDir, name)
	}
	return s.id, filepath.Join(s.dir, machineDir)
}

func (s *sandbox) cgroup() cgroup.Group {
	name, _ := s.home()
	return s.manager.cgroups.Group(name)
}

// newMachine is for a machine that boots, or else for one whose guest is up as soon as it runs.
func (s *sandbox) newMachine(runtime driver.Driver, link *network.Link, boots bool) *machine {
	patience := 20 * time.Millisecond
	if !boots && runtime.Info().Link == network.Tap {
		patience = 250 * time.Millisecond // It gets the first packet, and each further try would be work for it.
	}
	current := s.current()
	name, dir := s.home()
	return &machine{
		Machine: driver.Machine{
			Shape:     current.Shape,
			SandboxID: name,
			Dir:       dir,
			Build:     current.Build,
			Cgroup:    s.cgroup(),
			Link:      link,
			PID:       current.Process.PID,
		},
		driver:       runtime,
		guest:        newGuestClient(link, patience),
		stopSampling: func() {},
		stopMounts:   func() {},
	}
}

// boot starts a machine on a new link, from an image or else the template, and configures its guest. The caller
// opens the gate. If it fails, nothing runs.
func (s *sandbox) boot(ctx context.Context, from *image.Image) error {
	err := s.tryBoot(ctx, from)
	if errors.Is(err, driver.ErrFalseStart) && ctx.Err() == nil {
		slog.WarnContext(ctx, "a machine did not start, and is tried once more", "sandbox", s.id, "error", err)
		err = s.tryBoot(ctx, from)
	}
	return err
}

func (s *sandbox) tryBoot(ctx context.Context, from *image.Image) (err error) {
	runtime, err := s.manager.offeredDriver(s.current().Shape.Runtime)
	if err != nil {
		return err
	}
	if !s.current().tenantless {
		defer s.manager.beginStart()()
		s.makeRoom()
	}
	link, err := s.manager.links.Take(runtime.Info().Link)
	if err != nil {
		return err
	}
	s.machine = s.newMachine(runtime, link, from == nil || !from.HasMemory())
	if err = link.Pin(filepath.Join(s.dir, networkFile)); err == nil {
		err = s.launch(ctx, from)
	}
	if err != nil {
		return errors.Join(err, s.stop())
	}
	go s.manager.links.Refill(runtime.Info().Link)
	return nil
}

// launch starts the processes of s.machine and configures its guest.
func (s *sandbox) launch(ctx context.Context, from *image.Image) (err error) {
	ctx, end := s.step(ctx, "start")
	defer func() { end(err) }()
	vm := s.machine
	vm.Build = vm.driver.Info().Build
	if from != nil && from.HasMemory() {
		vm.Build = from.Build
	}
	overhead, tasks := vm.driver.Overhead(vm.Shape, s.manager.maxProcesses(vm.MemoryMiB))
	limits := cgroup.Limits{CPUs: max(vm.VCPUs, startCPUs), MemoryBytes: vm.MemoryMiB<<20 + overhead, Tasks: tasks}
	if err := errors.Join(os.Mkdir(vm.Dir, 0o700), vm.Cgroup.Create(limits)); err != nil {
		return err
	}
	if current := s.current(); current.tenantless && current.Machine != "" {
		if err := vm.Cgroup.SetBackground(true); err != nil {
			return err
		}
	}
	log, err := launch.NewLog()
	if err != nil {
		return err
	}
	defer log.Close()
	withLog := func(err error) error {
		text := log.Text()
		if text == "" {
			return err
		} else if strings.Contains(strings.ToLower(text), "no space left on device") {
			err = errors.Join(err, syscall.ENOSPC)
		}
		return fmt.Errorf("%w; the runtime said: %.4000s", err, text)
	}

	leave, err := s.manager.launches.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if vm.PID, err = vm.driver.Start(ctx, vm.Machine, from, log.File); err != nil {
		return withLog(err)
	}
	process, err := launch.Identify(vm.PID)
	if err == nil {
		err = s.watch(process)
	}
	if err == nil {
		err = vm.awaitGuest(ctx)
	}
	leave()
	if err != nil {
		if from != nil && from.HasMemory() && (errors.Is(err, launch.ErrGone) || vm.watch != nil && vm.exited()) {
			// The image is unchanged, and nothing has left the machine. An emulated guest's kernel can crash by chance.
			err = fmt.Errorf("%w: %w", driver.ErrFalseStart, err)
		}
		return withLog(err)
	}
	ctx, cancel := vm.whileAlive(ctx)
	defer cancel()
	if err = vm.Cgroup.SetCPUs(vm.VCPUs); err == nil && (from == nil || !from.HasMemory()) {
		err = s.runStartup(ctx, from != nil)
	}
	if err == nil && s.current().tenantless {
		err = s.configure(ctx)
	} else if err == nil {
		err = s.personalise(ctx)
	}
	if err != nil {
		return withLog(err)
	}
	return s.update(func(r *record) { r.Build, r.Process = vm.Build, process })
}

// personalise gives s.machine, which may have been nobody's so far, all that is its tenant's.
func (s *sandbox) personalise(ctx context.Context) error {
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.serveMounts(); err != nil {
		return err
	}
	return s.configure(ctx)
}

// awaitGuest waits until the guest daemon answers, or the machine is seen to be dead.
func (vm *machine) awaitGuest(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, bootTimeout)
	defer stop()
	answered := make(chan struct{})
	go func() {
		for ctx.Err() == nil {
			if _, err := vm.guest.control.Ping(ctx, &guestv1.PingRequest{}); err == nil {
				close(answered)
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	for {
		select {
		case <-answered:
			return nil
		case <-vm.watch.Exited:
			return errors.New("the machine stopped before its guest answered")
		case <-ctx.Done():
			return fmt.Errorf("the guest did not answer: %w", context.Cause(ctx))
		case <-time.After(time.Second):
			if reason := vm.dead(ctx); reason != "" {
				return errors.New(reason)
			}
		}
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

func (vm *machine) exited() bool {
	select {
	case <-vm.watch.Exited:
		return true
	default:
		return false
	}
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

// tidy removes all that the record does not need. A new agent tries again if that fails.
func (s *sandbox) tidy() {
	current := s.current()
	var err error
	if current.State != running {
		err = s.stop()
	}
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, imagePrefix) && name != current.Image {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, name)))
		}
	}
	if err != nil {
		slog.Error("cannot free what a sandbox no longer needs", "sandbox", s.id, "error", err)
	}
}

// stop ends the machine, or whatever an earlier agent left of one.
func (s *sandbox) stop() error {
	s.detach()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	name, dir := s.home()
	group := s.manager.cgroups.Group(name)
	if current := s.current(); current.Machine != "" && current.State == starting {
		_ = group.SetCPUs(startCPUs) // A standby would be slow to die. It may have no cgroup.
	}
	own := s.current().Shape.Runtime // A damaged record names none.
	for runtime, each := range s.manager.drivers {
		if releaser, ok := each.(driver.Releaser); ok && (runtime == own || own == "") {
			if err := releaser.Release(ctx, driver.Machine{Dir: dir, Cgroup: group}); err != nil {
				return err
			}
		}
	}
	if err := group.Remove(ctx); err != nil {
		return err
	}
	return errors.Join(network.Unpin(filepath.Join(s.dir, networkFile)), network.Unpin(filepath.Join(dir, driver.GuestNetworkFile)), os.RemoveAll(dir))
}

// detach lets go of the machine without ending it.
func (s *sandbox) detach() {
	if vm := s.machine; vm != nil {
		vm.unwatch()
		vm.stopSampling()
		vm.stopMounts()
		s.egress.Detach()
		s.countLastBytes()
		vm.guest.transport.CloseIdleConnections()
		vm.Link.Close()
		s.machine = nil
	}
}

func (m *Manager) announce() { nudge(m.changes) }

// checkMachines finds the machines that died without their process ending.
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
			s.release()
		}
	}
}
