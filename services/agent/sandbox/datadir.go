package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

const (
	layoutVersion = "1"

	sandboxesDir = "sandboxes"
	snapshotsDir = "snapshots"
	bootDir      = "boot"
	machinesDir  = "machines"
)

func (m *Manager) openDataDir() (err error) {
	dir := m.config.DataDir
	for _, name := range []string{sandboxesDir, snapshotsDir, bootDir, machinesDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
	}
	switch version, err := os.ReadFile(filepath.Join(dir, "version")); {
	case errors.Is(err, fs.ErrNotExist):
		if supported, err := reflinkfs.Supported(dir); !supported {
			return errors.Join(fmt.Errorf("%s must be on a filesystem with reflinks, such as XFS", dir), err)
		}
		if err := durable.WriteFile(filepath.Join(dir, "version"), []byte(layoutVersion+"\n")); err != nil {
			return err
		}
	case err != nil:
		return err
	case strings.TrimSpace(string(version)) != layoutVersion:
		return fmt.Errorf("%s has layout %q, which needs a newer Glovebox", dir, strings.TrimSpace(string(version)))
	}
	m.lock, err = lockDir(dir)
	return err
}

// lockDir keeps a second agent out of a data folder.
func lockDir(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another agent uses %s: %w", dir, err), folder.Close())
	}
	return folder, nil
}

// DiskMiB returns the size and the free space of the data folder's filesystem.
func (m *Manager) DiskMiB() (total, free int64, err error) {
	var disk syscall.Statfs_t
	err = syscall.Statfs(m.config.DataDir, &disk)
	return int64(disk.Blocks) * disk.Bsize >> 20, int64(disk.Bavail) * disk.Bsize >> 20, err
}
