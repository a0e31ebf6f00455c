// Package reflinkfs clones files without copying their data, and provides a filesystem that can where there is none.
package reflinkfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/durable"
)

const minVolumeBytes = 4 << 30

// Clone makes target, which must not exist, a copy-on-write copy of source.
func Clone(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.IoctlFileClone(int(to.Fd()), int(from.Fd())), to.Close()); err != nil {
		return errors.Join(fmt.Errorf("clone %s: %w", source, err), os.Remove(target))
	}
	return nil
}

// Supported reports whether files in dir can be cloned.
func Supported(dir string) (bool, error) {
	var files [2]int
	for i := range files {
		file, err := unix.Open(dir, unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, 0o600)
		if errors.Is(err, unix.EOPNOTSUPP) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("make a file in %s: %w", dir, err)
		}
		defer unix.Close(file)
		files[i] = file
	}
	return unix.IoctlFileClone(files[0], files[1]) == nil, nil
}

// Ensure makes dir a folder in which files can be cloned. If its filesystem cannot do that, it mounts a sparse XFS
// volume there, kept in volumeFile.
func Ensure(ctx context.Context, dir, volumeFile string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(volumeFile); errors.Is(err, fs.ErrNotExist) {
		if supported, err := Supported(dir); supported || err != nil {
			return err
		}
		if err := makeVolume(ctx, volumeFile); err != nil {
			return err
		}
	}
	if mounted, err := isMountPoint(dir); mounted || err != nil {
		return err
	}
	// nouuid lets a copy of a data folder run beside the original.
	if err := run(ctx, "mount", "-t", "xfs", "-o", "loop,noatime,discard,nouuid,nosuid", "--", volumeFile, dir); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

// Release unmounts what Ensure mounted. It fails while a sandbox still uses the volume.
func Release(dir, volumeFile string) error {
	if _, err := os.Stat(volumeFile); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if mounted, err := isMountPoint(dir); !mounted || err != nil {
		return err
	}
	if err := unix.Unmount(dir, 0); err != nil {
		return fmt.Errorf("unmount %s: %w", dir, err)
	}
	// Mount namespaces made meanwhile, such as those of another installation's sandboxes, may hold copies of the
	// mount. Removing the mount point detaches them all.
	return os.Remove(dir)
}

// makeVolume sizes the volume below the free space, since XFS shuts down when its backing file cannot grow.
func makeVolume(ctx context.Context, path string) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(path), &disk); err != nil {
		return err
	}
	size := int64(disk.Bavail) * disk.Bsize / 10 * 8 &^ (1<<20 - 1)
	if size < minVolumeBytes {
		return fmt.Errorf("%s needs at least 5 GiB of free space", filepath.Dir(path))
	}
	partial := path + ".partial"
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	if err := os.Truncate(partial, size); err != nil {
		return err
	}
	if err := run(ctx, "mkfs.xfs", "-q", "-f", "-m", "reflink=1", partial); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(path))
}

func isMountPoint(dir string) (bool, error) {
	var own, parent unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &own), unix.Stat(dir+"/..", &parent)); err != nil {
		return false, fmt.Errorf("look at %s: %w", dir, err)
	}
	return own.Dev != parent.Dev, nil
}

func run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(output))
	}
	return nil
}
