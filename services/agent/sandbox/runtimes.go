package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Runtime is one way to run sandboxes.
type Runtime struct {
	Name      string
	Isolation string
	Open      func(context.Context, driver.Host) (driver.Driver, error)
}

// Proof tells whether a runtime works on this host.
type Proof struct {
	Runtime
	// Info is set if the runtime booted, and Err if it did not.
	Info driver.Info
	Err  error
}

// Proofs returns what came of trying the runtimes. One that was not needed, since another of its name works, is absent.
func (m *Manager) Proofs() []Proof { return m.proofs }

type candidate struct {
	Runtime
	driver driver.Driver
	err    error
}

func (m *Manager) openDrivers(ctx context.Context) []candidate {
	var candidates []candidate
	for _, runtime := range m.config.Runtimes {
		opened, err := runtime.Open(ctx, m.host)
		if err == nil {
			m.drivers[runtime.Name] = opened
		}
		candidates = append(candidates, candidate{Runtime: runtime, driver: opened, err: err})
	}
	return candidates
}

// prove offers the runtimes that really boot a guest. Until the host restarts or a build changes it trusts what
// worked before, so that a restarted agent serves at once.
func (m *Manager) prove(ctx context.Context, candidates []candidate) {
	memoFile := filepath.Join(m.config.DataDir, "proved.json")
	var before, now []string
	if memo, err := os.ReadFile(memoFile); err == nil {
		_ = json.Unmarshal(memo, &before) // Without it, everything is proved again.
	}
	key := func(c candidate) string {
		if c.err != nil {
			return ""
		}
		return fmt.Sprint(launch.BootID(), " ", c.driver.Info().Build, " ", c.driver.Info().Platform, " ", c.Isolation)
	}
	for _, c := range candidates {
		passedOver := !slices.Contains(before, key(c)) && slices.ContainsFunc(candidates, func(other candidate) bool {
			return other.Name == c.Name && slices.Contains(before, key(other))
		})
		if m.offered[c.Name] != nil || passedOver {
			continue
		}
		if c.err == nil {
			m.offered[c.Name] = c.driver
			if !slices.Contains(before, key(c)) {
				c.err = m.bootOnce(ctx, c.driver.Info())
			}
		}
		if c.err != nil {
			delete(m.offered, c.Name)
			if !errors.Is(c.err, driver.ErrNotInstalled) {
				slog.WarnContext(ctx, "a runtime does not work here", "runtime", c.Name, "isolation", c.Isolation, "error", c.err)
			}
			m.proofs = append(m.proofs, Proof{Runtime: c.Runtime, Err: c.err})
			continue
		}
		m.drivers[c.Name] = c.driver
		m.proofs = append(m.proofs, Proof{Runtime: c.Runtime, Info: c.driver.Info()})
		now = append(now, key(c))
	}
	memo, err := json.Marshal(now)
	if err = errors.Join(err, durable.ReplaceFile(memoFile, memo)); err != nil {
		slog.WarnContext(ctx, "cannot remember which runtimes work", "error", err)
	}
}

func (m *Manager) bootOnce(ctx context.Context, info driver.Info) error {
	if info.Isolation == driver.MicroVM {
		// A KVM that does not work often hangs instead of failing.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, m.config.KVMBootTimeout,
			fmt.Errorf("KVM is there but did not boot it within %s", m.config.KVMBootTimeout))
		defer cancel()
	}
	shape := image.Shape{Runtime: info.Runtime, Template: cache.EmptyTemplate, VCPUs: 1, MemoryMiB: info.MinMemoryMiB, DiskMiB: 16}
	return m.withScratch(ctx, shape, func(ctx context.Context, s *sandbox) error { return s.boot(ctx, nil) })
}

func (m *Manager) offeredDriver(runtime string) (driver.Driver, error) {
	if offered, found := m.offered[runtime]; found {
		return offered, nil
	}
	return nil, problem.New(problem.Unsatisfiable, "the sandbox's host cannot run %s at present; `gloveboxd doctor` tells its operator why", runtime)
}
