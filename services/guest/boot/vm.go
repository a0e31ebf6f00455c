package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
)

const (
	newRoot = "/sysroot"
	inert   = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
)

type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

var (
	deviceMount = mount{"devtmpfs", "/dev", "devtmpfs", unix.MS_NOSUID, "mode=0755,size=1m"}
	// Initialising inode tables in the background would dirty an idle sandbox's disk and memory.
	rootMount   = mount{"/dev/vda", newRoot, "ext4", unix.MS_NOATIME, "noinit_itable"}
	cgroupMount = mount{"cgroup2", CgroupMount, "cgroup2", inert, ""}

	// No process can be killed to free a tmpfs, so together they must stay well below the memory limit.
	systemMounts = []mount{
		deviceMount,
		{"proc", "/proc", "proc", inert, ""},
		{"sysfs", "/sys", "sysfs", inert, ""},
		{"devpts", "/dev/pts", "devpts", unix.MS_NOSUID | unix.MS_NOEXEC, "gid=5,mode=0620,ptmxmode=0666"},
		{"shm", "/dev/shm", "tmpfs", unix.MS_NOSUID | unix.MS_NODEV, "mode=1777,size=40%"},
		{"run", "/run", "tmpfs", unix.MS_NOSUID | unix.MS_NODEV, "mode=0755,size=10%"},
		cgroupMount,
	}

	deviceLinks = map[string]string{
		"/dev/fd":     "/proc/self/fd",
		"/dev/stdin":  "/proc/self/fd/0",
		"/dev/stdout": "/proc/self/fd/1",
		"/dev/stderr": "/proc/self/fd/2",
	}
)

func (m mount) apply() error {
	if err := os.Mkdir(m.target, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", m.source, m.target, err)
	}
	return nil
}

func bootVM() (*Machine, error) {
	for _, step := range []func() error{loadModules, switchRoot, mountSystem, allowOvercommit, configureNetwork} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	restoreRunFolders()
	random, err := os.Open("/dev/urandom")
	if err != nil {
		return nil, err
	}
	return &Machine{random: random}, nil
}

func loadModules() error {
	entries, err := os.ReadDir(guestlink.ModuleDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if err := loadModule(filepath.Join(guestlink.ModuleDir, entry.Name())); err != nil {
			return fmt.Errorf("load module %s: %w", entry.Name(), err)
		}
	}
	return nil
}

func loadModule(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// ENODEV comes from a module for a CPU feature that is missing; a generic module stands in for it.
	err = unix.FinitModule(int(file.Fd()), "", 0)
	if err != nil && !errors.Is(err, unix.EEXIST) && !errors.Is(err, unix.ENODEV) {
		return err
	}
	return os.Remove(path) // The initramfs stays in memory for good.
}

func switchRoot() error {
	if err := deviceMount.apply(); err != nil {
		return err
	}
	if err := rootMount.apply(); err != nil {
		return err
	}
	if err := os.Chdir(newRoot); err != nil {
		return err
	}
	if err := unix.Mount(".", "/", "", unix.MS_MOVE, ""); err != nil {
		return fmt.Errorf("move the root filesystem into place: %w", err)
	}
	if err := unix.Chroot("."); err != nil {
		return fmt.Errorf("enter the root filesystem: %w", err)
	}
	return os.Chdir("/")
}

func mountSystem() error {
	for _, each := range systemMounts {
		if err := each.apply(); err != nil {
			return err
		}
	}
	for link, target := range deviceLinks {
		if err := os.Symlink(target, link); err != nil {
			return err
		}
	}
	// Debian's /var/lock points here.
	if err := os.Mkdir("/run/lock", 0o755); err != nil {
		return err
	}
	return os.Chmod("/run/lock", 0o777|fs.ModeSticky)
}

// allowOvercommit lets a program ask for more memory than there is, as it could in a container, and be killed for
// memory if it uses it.
func allowOvercommit() error {
	return os.WriteFile("/proc/sys/vm/overcommit_memory", []byte("1"), 0)
}
