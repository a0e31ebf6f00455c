package sandbox

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
)

const platformSeparator = " under "

// memoryBuild names all that saved memory depends on, for a scheduler to compare between hosts.
func memoryBuild(build, platform string) string {
	if platform == "" {
		return build
	}
	return build + platformSeparator + platform
}

// MemoryBuilds returns those whose memory a runtime can restore on this host, the one that it boots first.
func (m *Manager) MemoryBuilds(runtime driver.Info) (builds []string) {
	if !slices.Contains(runtime.Capabilities, driver.MemorySnapshot) {
		return nil
	}
	builds = append(builds, memoryBuild(runtime.Build, runtime.Platform))
	for _, id := range cache.NewestFirst(m.host.Builds.Dir) {
		if id != runtime.Build && strings.HasPrefix(id, runtime.Runtime+"-") && !strings.HasSuffix(id, cache.PartialSuffix) {
			builds = append(builds, memoryBuild(id, runtime.Platform))
		}
	}
	return builds
}

// keepBuilds removes the builds that neither the host nor the rest of the fleet needs. In doubt it removes none.
func (m *Manager) keepBuilds(needed map[string]bool) error {
	spare := slices.ContainsFunc(cache.NewestFirst(m.host.Builds.Dir), func(id string) bool { return !needed[id] })
	if spare && m.config.Store != nil {
		ctx, cancel := context.WithTimeout(m.life, askTimeout)
		defer cancel()
		elsewhere, err := m.config.Store.MemoryBuilds(ctx)
		if err != nil {
			slog.Info("old runtime builds stay until the next start, since no scheduler tells which are needed", "error", err)
			return nil
		}
		for _, name := range elsewhere {
			id, _, _ := strings.Cut(name, platformSeparator)
			needed[id] = true
		}
	}
	return m.host.Builds.Keep(needed)
}
