package sandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// While less than this part of the disk is free, root filesystems that have been idle for so long are removed.
const templateFreeShare, templateIdleTime = 4, 10 * time.Minute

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
	err = errors.Join(err, m.host.Templates.Keep(used), m.evictTemplates(templateIdleTime, m.diskIsRoomy))
	if err != nil {
		slog.Warn("cannot remove what was made from unused templates", "error", err)
	}
}

// keepTemplatesAtStart leaves the templates of a remote store to reclaimTemplates, so that a start waits for no scheduler.
func (m *Manager) keepTemplatesAtStart(used map[string]bool) error {
	if templates := m.host.Templates; templates.Store.Source != nil {
		return templates.Store.RemoveUnfinished(0)
	}
	return m.host.Templates.Keep(used)
}

func (m *Manager) diskIsRoomy() bool {
	totalMiB, _, err := m.DiskMiB()
	return err != nil || m.hasFree(totalMiB/templateFreeShare)
}

func (m *Manager) hasFree(neededMiB int64) bool {
	_, freeMiB, err := m.DiskMiB()
	if err == nil && freeMiB < neededMiB {
		reflinkfs.Settle(m.config.DataDir) // An eviction would otherwise seem to have freed nothing.
		_, freeMiB, err = m.DiskMiB()
	}
	return err != nil || freeMiB >= neededMiB
}

// makeRoomFor keeps work that will write so many bytes out of the reserve for running sandboxes.
func (m *Manager) makeRoomFor(work string, bytes int64) error {
	if m.config.DiskReserveMiB == 0 {
		return nil
	}
	neededMiB := m.config.DiskReserveMiB + bytes>>20
	err := errors.Join(m.freeCache(neededMiB), m.evictTemplates(0, func() bool { return m.hasFree(neededMiB) }))
	if !m.hasFree(neededMiB) {
		slog.Warn("the disk is too full", "for", work, "needed_mib", neededMiB, "eviction_error", err)
		return fmt.Errorf("%s needs %d MiB free: %w", work, neededMiB, syscall.ENOSPC)
	}
	return nil
}

// evictTemplates removes root filesystems on which nothing runs or was saved, whose links would keep the space.
func (m *Manager) evictTemplates(idle time.Duration, enough func() bool) error {
	if enough() {
		return nil
	}
	since, used := time.Now().Add(-idle), map[string]bool{}
	for _, pool := range m.Pools() {
		used[pool.Shape.Template] = true
	}
	// Sandboxes are listed twice, since meanwhile one may become an image, or an image one.
	before := m.all()
	for _, dir := range glob(os.DirFS(m.config.DataDir), bootDir+"/*", snapshotsDir+"/*") {
		saved, err := image.Open(filepath.Join(m.config.DataDir, dir))
		if err == nil {
			used[saved.Shape.Template] = true
		} else if !errors.Is(err, os.ErrNotExist) && !problem.Is(err, problem.SnapshotDamaged) {
			return err // An image that cannot be read may need any of them.
		}
	}
	for _, s := range append(before, m.all()...) {
		used[s.current().Shape.Template] = true
	}
	return m.host.Templates.Evict(used, since, enough)
}
