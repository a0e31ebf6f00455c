package sandbox

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent/image"
)

// reclaimTemplates removes the root filesystems and boot images of templates that have left the store. The store keeps
// what a sandbox or a snapshot has. This host's own are spared all the same, since a store can be out of reach.
func (m *Manager) reclaimTemplates() {
	dataDir, used := os.DirFS(m.config.DataDir), map[string]bool{}
	for _, s := range m.all() {
		used[s.current().Shape.Template] = true
	}
	var err error
	for _, dir := range glob(dataDir, snapshotsDir+"/*") {
		saved, unreadable := image.Open(filepath.Join(m.config.DataDir, dir))
		if unreadable == nil {
			used[saved.Shape.Template] = true
		}
	}
	for _, dir := range glob(dataDir, bootDir+"/*") {
		dir = filepath.Join(m.config.DataDir, dir)
		boot, unreadable := image.Open(dir)
		if unreadable == nil && !used[boot.Shape.Template] && !m.host.Templates.Stored(boot.Shape.Template) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	if err = errors.Join(err, m.host.Templates.Keep(used)); err != nil {
		slog.Warn("cannot remove what was made from deleted templates", "error", err)
	}
}
