package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// load reads the records, and removes the sandboxes whose start was never acknowledged.
func (m *Manager) load(ctx context.Context) error {
	entries, err := os.ReadDir(filepath.Join(m.config.DataDir, sandboxesDir))
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(m.config.DataDir, sandboxesDir, entry.Name())
		found, err := readRecord(dir)
		if versioned.IsNewer(err) {
			return err
		} else if err != nil {
			found = salvage(dir)
			slog.ErrorContext(ctx, "cannot read a sandbox's record", "sandbox", entry.Name(), "taken_as", found.State, "error", err)
		}
		s := m.newSandbox(entry.Name(), found)
		if err := s.checkWithinReach(); err != nil {
			return err
		}
		if found.State != starting {
			name, _ := s.home()
			m.sandboxes[s.id], names[name] = s, true
			continue
		}
		if err := s.destroy(); err != nil {
			return err
		}
		if found.Machine != s.id {
			m.spool.DiedUnwatched(s.id) // It may have run, with a record that a crash of the host undid.
		}
	}
	groups, err := m.cgroups.Names()
	for _, name := range groups {
		if !names[name] {
			err = errors.Join(err, m.cgroups.Group(name).Remove(ctx))
		}
	}
	// After a crash of the host, the record that named a machine may be lost.
	for _, dir := range glob(os.DirFS(m.config.DataDir), machinesDir+"/*") {
		if !names[filepath.Base(dir)] {
			dir = filepath.Join(m.config.DataDir, dir)
			err = errors.Join(err, network.Unpin(filepath.Join(dir, driver.GuestNetworkFile)), os.RemoveAll(dir))
		}
	}
	return err
}

// checkWithinReach keeps an agent that is wrongly set up from taking a sandbox that runs for one that has died.
func (s *sandbox) checkWithinReach() error {
	current := s.current()
	if current.State != running || current.Process.Boot != launch.BootID() {
		return nil
	}
	if current.Process.Namespace != launch.PIDNamespace() && s.cgroup().Occupied() {
		return fmt.Errorf("sandbox %s runs in another pid namespace than this agent; give the agent the host's", s.id)
	}
	if alive, _ := launch.Identify(current.Process.PID); alive == current.Process && s.manager.drivers[current.Shape.Runtime] == nil {
		return fmt.Errorf("sandbox %s runs on %s, which is now turned off or not installed; bring it back until its sandboxes have ended",
			s.id, current.Shape.Runtime)
	}
	return nil
}

// reclaim removes unfinished images, and the builds and templates that nothing needs any more.
func (m *Manager) reclaim() error {
	dataDir := os.DirFS(m.config.DataDir)
	builds, templates := map[string]bool{}, map[string]bool{}
	for _, runtime := range m.drivers {
		builds[runtime.Info().Build] = true
	}
	var err error
	for _, dir := range glob(dataDir, bootDir+"/*") {
		dir = filepath.Join(m.config.DataDir, dir)
		if boot, openErr := image.Open(dir); openErr != nil || !builds[boot.Build] || filepath.Ext(dir) == cache.PartialSuffix {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	for _, dir := range glob(dataDir, snapshotsDir+"/*"+cache.PartialSuffix, "templates/*/*"+cache.PartialSuffix+"*") {
		err = errors.Join(err, os.RemoveAll(filepath.Join(m.config.DataDir, dir)))
	}
	for _, s := range m.sandboxes {
		builds[s.record.Build], templates[s.record.Shape.Template] = true, true
	}
	for _, dir := range glob(dataDir, bootDir+"/*", snapshotsDir+"/*", sandboxesDir+"/*/"+imagePrefix+"*") {
		saved, openErr := image.Open(filepath.Join(m.config.DataDir, dir))
		if problem.Is(openErr, problem.SnapshotDamaged) {
			continue
		} else if openErr != nil {
			return err // An image that cannot be read may need any of them.
		}
		builds[saved.Build], templates[saved.Shape.Template] = true, true
	}
	return errors.Join(err, m.keepBuilds(builds), m.keepTemplatesAtStart(templates))
}

// sweep frees what runtimes keep for machines that ended while they could not be told, and what was made from unused templates.
func (m *Manager) sweep() {
	for {
		for name, runtime := range m.drivers {
			if releaser, ok := runtime.(driver.Releaser); ok {
				if err := releaser.Sweep(m.life); err != nil && m.life.Err() == nil && m.offered[name] != nil {
					slog.Warn("cannot sweep a runtime's leftovers", "runtime", name, "error", err)
				}
			}
		}
		select {
		case <-m.life.Done():
			return
		case <-time.After(time.Minute):
		}
		m.reclaimTemplates()
	}
}

// recoverAll holds each sandbox's requests and changes until it has been recovered. A slow one delays no other.
func (m *Manager) recoverAll(ctx context.Context) {
	for _, s := range m.all() {
		s.acquireRegardless()
		m.background.Go(func() {
			defer s.release()
			ctx, cancel := s.work(ctx)
			defer cancel()
			if s.current().State == running {
				s.recover(ctx)
			}
			if current := s.current(); current.State != running {
				s.gate.shut(current.refusal())
			}
			s.tidy()
		})
	}
}

// recover takes over a sandbox that was running, wherever in a change the last agent died.
func (s *sandbox) recover(ctx context.Context) {
	s.unseen = true
	defer func() { s.unseen = false }()
	current := s.current()
	if current.Image != "" {
		target, err := image.Open(s.imageDir(current.Image))
		if err == nil && (target.Sealed() || current.Process.Boot == launch.BootID()) && target.Verify(ctx) == nil {
			_ = s.goBack(ctx, target) // The record tells of a failure.
		} else if s.ended() == nil {
			s.fail(s.causeOfDeath())
		}
		return
	}
	runtime := s.manager.drivers[current.Shape.Runtime]
	if runtime == nil {
		s.fail(s.causeOfDeath()) // With a live one, the agent would not have started.
		return
	}
	link, err := s.findLink()
	if err != nil {
		s.fail(s.causeOfDeath())
		return
	}
	s.machine = s.newMachine(runtime, link, false)
	if err := s.watch(current.Process); errors.Is(err, launch.ErrGone) {
		s.fail(s.causeOfDeath())
		return
	} else if err != nil {
		s.fail(s.explain(ctx, "take over the sandbox", err))
		return
	}
	if err := s.connect(); err != nil {
		slog.ErrorContext(ctx, "a sandbox runs on with no way out", "sandbox", s.id, "error", err)
	}
	if err := s.serveMounts(); err != nil {
		slog.ErrorContext(ctx, "a sandbox runs on without a volume", "sandbox", s.id, "error", err)
	}
	s.proceed(ctx)
	if s.current().State == running {
		s.startSampling()
		s.gate.open(s.machine.guest)
	}
}

// findLink returns the link of a machine that an earlier agent started.
func (s *sandbox) findLink() (*network.Link, error) {
	current := s.current()
	link, err := network.Reopen(filepath.Join(s.dir, networkFile))
	if holder, ok := s.manager.drivers[current.Shape.Runtime].(driver.LinkHolder); err != nil && ok && s.cgroup().Contains(current.Process.PID) {
		return holder.HeldLink(driver.Machine{Cgroup: s.cgroup(), PID: current.Process.PID})
	}
	return link, err
}

// EndsWithAgent reports whether stopping the agent's systemd unit or container would kill the sandboxes.
func (m *Manager) EndsWithAgent() bool { return os.Getpid() == 1 || m.cgroups.BelowOwn() }

func glob(dir fs.FS, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(dir, pattern) // It fails only for a malformed pattern.
		paths = append(paths, matches...)
	}
	return paths
}
