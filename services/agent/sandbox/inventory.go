package sandbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// TakeInventory reads what the host holds from its disk and its cgroups. It waits for no change, and so may see one
// half done.
func (m *Manager) TakeInventory(context.Context, *agentv1.TakeInventoryRequest) (*agentv1.Inventory, error) {
	groups, groupsErr := m.cgroups.Names()
	entries, entriesErr := os.ReadDir(filepath.Join(m.config.DataDir, sandboxesDir))
	snapshots, snapshotsErr := m.Snapshots()
	if err := errors.Join(groupsErr, entriesErr, snapshotsErr); err != nil {
		return nil, err
	}
	unclaimed := map[string]bool{}
	for _, name := range groups {
		if m.cgroups.Group(name).Occupied() {
			unclaimed[name] = true
		}
	}
	inventory := &agentv1.Inventory{}
	for _, entry := range entries {
		held, machine, tenantless := m.inspect(entry.Name())
		held.Alive = unclaimed[machine]
		if !tenantless {
			inventory.Sandboxes = append(inventory.Sandboxes, held)
		}
		delete(unclaimed, machine)
	}
	inventory.StrayMachines = slices.Sorted(maps.Keys(unclaimed))
	for _, id := range snapshots {
		_, unmarked := os.Stat(filepath.Join(m.snapshotDir(id), fetchedMark))
		held := &agentv1.HeldSnapshot{Id: id, Fetched: unmarked == nil}
		if _, err := image.Open(m.snapshotDir(id)); err != nil {
			held.Damage = err.Error()
		}
		inventory.Snapshots = append(inventory.Snapshots, held)
	}
	return inventory, nil
}

func (m *Manager) inspect(id string) (held *agentv1.HeldSandbox, machine string, tenantless bool) {
	dir := filepath.Join(m.config.DataDir, sandboxesDir, id)
	found, err := readRecord(dir)
	if err == nil && found.State == paused && found.Image != "" {
		_, err = image.Open(filepath.Join(dir, found.Image))
	}
	held = &agentv1.HeldSandbox{Id: id, State: string(found.State), Epoch: found.Epoch}
	if err != nil {
		held.Damage = err.Error()
	}
	tenantless = found.Machine == id // It waits in a pool.
	if s, err := m.find(id); err == nil {
		s.mutex.Lock()
		held.Busy, tenantless = s.holder != nobody, s.record.tenantless
		s.mutex.Unlock()
	}
	return held, cmp.Or(found.Machine, id), tenantless
}
