package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/network"
)

const (
	machineDir  = "machine"
	networkFile = "network"

	stopTimeout = 2 * time.Minute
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
		guest:        newGuestClient(link.DialGuest, patience),
		stopSampling: func() {},
		stopMounts:   func() {},
	}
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
