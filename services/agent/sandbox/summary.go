package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// LostReason is why a sandbox that its host does not have has failed.
const LostReason = "its host no longer has it, most likely after a crash of the host"

// Summary is what the host knows of a sandbox.
type Summary struct {
	Epoch uint64
	// Status has no state while the sandbox starts.
	Status *agentv1.Status
	// Idle means that no request has used it for its idle timeout.
	Idle          bool
	PolicyVersion uint64
}

// Sandboxes returns the sandboxes on the host, by id.
func (m *Manager) Sandboxes() map[string]Summary {
	summaries := map[string]Summary{}
	for _, s := range m.all() {
		current := s.current()
		timeout := time.Duration(current.IdleTimeoutSeconds) * time.Second
		summaries[s.id] = Summary{
			Epoch: current.Epoch, Status: current.status(), Idle: timeout > 0 && s.gate.idle() >= timeout,
			PolicyVersion: current.Policy.GetVersion(),
		}
	}
	return summaries
}

// AtHand returns the templates and the snapshots that the host can start with no download, the last used first.
func (m *Manager) AtHand() (templates, snapshotIDs []string) {
	names := cache.NewestFirst(filepath.Join(m.config.DataDir, snapshotsDir))
	return m.host.Templates.Unpacked(), slices.DeleteFunc(names, func(name string) bool { return !ids.Valid(name) })
}

// Snapshots returns the ids of the snapshots on the host.
func (m *Manager) Snapshots() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(m.config.DataDir, snapshotsDir))
	var names []string
	for _, entry := range entries {
		if ids.Valid(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
