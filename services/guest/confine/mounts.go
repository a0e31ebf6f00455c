package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/thread"
)

// kernelControls obey uid 0 with no capability, and some of them make the kernel run a program or write a device.
var kernelControls = []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/bus", "/proc/irq", "/proc/fs", "/proc/acpi", "/proc/scsi"}

var mountFlags = map[string]uintptr{
	"ro": unix.MS_RDONLY, "nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV, "noexec": unix.MS_NOEXEC, "noatime": unix.MS_NOATIME,
}

type mount struct {
	point, kind string
	flags       uintptr
}

// lockMounts leaves the disk writable in the given folders alone. They are mounts of the disk itself, so snapshots,
// its size and the tracking of changes treat them as before.
func lockMounts(writable []string) error {
	mounts, err := readMounts()
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(writable, kernelControls) {
		if slices.ContainsFunc(mounts, func(m mount) bool { return m.point == name }) {
			continue
		}
		if err := unix.Mount(name, name, "", unix.MS_BIND|unix.MS_REC, ""); err != nil && (slices.Contains(writable, name) || !errors.Is(err, unix.ENOENT)) {
			return fmt.Errorf("mount %s: %w", name, err)
		}
	}
	if mounts, err = readMounts(); err != nil {
		return err
	}
	// That covers whatever root has mounted before, such as a second view of the disk.
	for _, m := range mounts {
		flags := m.flags | unix.MS_NODEV
		switch {
		case slices.Contains(writable, m.point):
			flags &^= unix.MS_RDONLY
		case m.point == "/dev", m.point == "/dev/pts", m.point == "/proc", m.kind == "cgroup2":
			continue
		case !withinAny(m.point, writable) && (m.kind != "tmpfs" || !withinAny(m.point, memoryFolders)):
			flags |= unix.MS_RDONLY
		}
		if flags == m.flags {
			continue
		}
		// A mount that another one hides cannot be named, by the sandbox either.
		err := unix.Mount("", m.point, "", unix.MS_REMOUNT|unix.MS_BIND|flags, "")
		if err != nil && (m.point == "/" || !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EINVAL)) {
			return fmt.Errorf("restrict the mount at %s: %w", m.point, err)
		}
	}
	return removeDisks()
}

// readMounts returns the topmost mount at each point.
func readMounts() (mounts []mount, err error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		own, shared, _ := strings.Cut(line, " - ")
		fields := strings.Split(own, " ")
		if len(fields) < 6 {
			return nil, fmt.Errorf("cannot read the mount %q", line)
		}
		m := mount{point: unescape(fields[4])}
		m.kind, _, _ = strings.Cut(shared, " ")
		for option := range strings.SplitSeq(fields[5], ",") {
			m.flags |= mountFlags[option]
		}
		mounts = append(slices.DeleteFunc(mounts, func(below mount) bool { return below.point == m.point }), m)
	}
	return mounts, err
}

// unescape undoes the kernel's octal for a space, tab, line break or backslash.
func unescape(point string) string {
	parts := strings.Split(point, `\`)
	for i, part := range parts[1:] {
		if code, err := strconv.ParseUint(part[:min(3, len(part))], 8, 8); err == nil {
			parts[i+1] = string(rune(code)) + part[min(3, len(part)):]
		}
	}
	return strings.Join(parts, "")
}

// removeDisks takes the block devices out of /dev, the one filesystem whose devices still work.
func removeDisks() error {
	return filepath.WalkDir("/dev", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == "/dev/shm", name == "/dev/pts":
			return fs.SkipDir
		case entry.Type()&(fs.ModeDevice|fs.ModeCharDevice) == fs.ModeDevice:
			return os.Remove(name)
		}
		return nil
	})
}

func (p Policy) setKernel(setting, value string) error {
	return p.Writing("/proc/sys", func() error { return os.WriteFile("/proc/sys/"+setting, []byte(value), 0) })
}

// Writing runs action with a mount writable for it alone. action must not start a goroutine or keep a file open.
func (p Policy) Writing(point string, action func() error) error {
	if !p.ReadOnlyRoot {
		return action()
	}
	return thread.Disposable(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("copy the mounts: %w", err)
		}
		if err := unix.Mount("", point, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_NODEV|unix.MS_NOATIME, ""); err != nil {
			return fmt.Errorf("make a writable view of %s: %w", point, err)
		}
		return action()
	})
}
