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
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	bootTimeout = 3 * time.Minute
	// startCPUs lets a runtime start unthrottled. Nothing of the tenant's runs before its own limit applies.
	startCPUs = 2
)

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
	defer func() { go s.manager.links.Refill(runtime.Info().Link) }()
	s.machine = s.newMachine(runtime, link, from == nil || !from.HasMemory())
	if err = link.Pin(filepath.Join(s.dir, networkFile)); err == nil {
		err = s.launch(ctx, from)
	}
	if err != nil {
		return errors.Join(err, s.stop())
	}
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

	leave, err := s.manager.launches.enter(ctx, vm.Cgroup.CPUTime)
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
		for began := time.Now(); ctx.Err() == nil; {
			if _, err := vm.guest.control.Ping(ctx, &guestv1.PingRequest{}); err == nil {
				close(answered)
				return
			}
			time.Sleep(10*time.Millisecond + time.Since(began)/50)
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
