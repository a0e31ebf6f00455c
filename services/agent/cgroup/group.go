package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cpuPeriodMicros = 100_000
	pollInterval    = time.Millisecond
)

// Limits bound all of a sandbox's host processes together.
type Limits struct {
	CPUs        int
	MemoryBytes int64
	Tasks       int
}

// Group is one sandbox's cgroup.
type Group struct {
	parent *Parent
	name   string
}

func (g Group) dir(controller string) string {
	return filepath.Join(g.parent.Dirs[controller], g.name)
}

// Create makes the group if it is missing, and applies the limits.
func (g Group) Create(limits Limits) error {
	for controller := range g.parent.Dirs {
		if err := os.Mkdir(g.dir(controller), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	memoryFile, swapFile := "memory.limit_in_bytes", "memory.swappiness"
	if g.parent.Unified {
		memoryFile, swapFile = "memory.max", "memory.swap.max"
	}
	if err := write(g.dir("memory"), swapFile, "0"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(
		write(g.dir("memory"), memoryFile, strconv.FormatInt(limits.MemoryBytes, 10)),
		write(g.dir("pids"), "pids.max", strconv.Itoa(limits.Tasks)),
		g.SetCPUs(limits.CPUs),
	)
}

// SetCPUs changes the limit on processor time.
func (g Group) SetCPUs(cpus int) error { return g.Throttle(100 * cpus) }

// Throttle is SetCPUs in hundredths of a processor.
func (g Group) Throttle(percent int) error {
	quota := strconv.Itoa(percent * cpuPeriodMicros / 100)
	if g.parent.Unified {
		return write(g.dir("cpu"), "cpu.max", quota+" "+strconv.Itoa(cpuPeriodMicros))
	}
	err := write(g.dir("cpu"), "cpu.cfs_quota_us", quota)
	if errors.Is(err, unix.EINVAL) {
		return nil // v1 refuses a quota above an ancestor's, which is then the tighter limit.
	}
	return err
}

// SetBackground gives the group a tenth of the usual weight when processors are scarce, or the usual weight again.
func (g Group) SetBackground(background bool) error {
	file, weight := "cpu.shares", 1024
	if g.parent.Unified {
		file, weight = "cpu.weight", 100
	}
	if background {
		weight /= 10
	}
	return write(g.dir("cpu"), file, strconv.Itoa(weight))
}

// Enter arranges that the next process started by the calling thread with attributes is born in the group. The thread
// must be disposable. This avoids moving a whole process, which waits on a lock shared by the entire host.
func (g Group) Enter(attributes *syscall.SysProcAttr) (release func(), err error) {
	if g.parent.Unified {
		return bornIn(g.dir("memory"), attributes)
	}
	dirs := slices.Clone(g.parent.othersV1)
	for controller := range g.parent.Dirs {
		dirs = append(dirs, g.dir(controller))
	}
	for _, dir := range dirs {
		if err := write(dir, "tasks", "0"); err != nil {
			return nil, err
		}
	}
	if g.parent.otherV2 != "" {
		return bornIn(g.parent.otherV2, attributes)
	}
	return func() {}, nil
}

func bornIn(path string, attributes *syscall.SysProcAttr) (release func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	attributes.UseCgroupFD, attributes.CgroupFD = true, int(dir.Fd())
	return func() { _ = dir.Close() }, nil
}

// OutOfMemory reports whether the host has killed one of the group's processes for memory.
func (g Group) OutOfMemory() bool {
	file := "memory.oom_control"
	if g.parent.Unified {
		file = "memory.events"
	}
	events, _ := os.ReadFile(filepath.Join(g.dir("memory"), file))
	_, count, found := strings.Cut(string(events), "oom_kill ")
	return found && !strings.HasPrefix(count, "0")
}

// Path returns the group's place in the hierarchy of cgroup v2.
func (g Group) Path() string { return strings.TrimPrefix(g.dir("pids"), mountRoot) }

// Contains reports whether a process is in the group, or in one below it.
func (g Group) Contains(pid int) bool {
	controller := "pids"
	if g.parent.Unified {
		controller = ""
	}
	// A listing would miss a process that is moving to a new group, as a container's init does when it starts. The path is
	// relative to this process's cgroup namespace, so it is the group's name, an id, that tells.
	path, err := cgroupOf(strconv.Itoa(pid), controller)
	return err == nil && slices.Contains(strings.Split(path, "/"), g.name)
}

// Occupied reports whether the group has a process, even one that is in no pid namespace that this one can see.
func (g Group) Occupied() bool {
	count, err := os.ReadFile(filepath.Join(g.dir("pids"), "pids.current"))
	return err == nil && strings.TrimSpace(string(count)) != "0"
}

// Processes lists those in or below the group.
func (g Group) Processes() (pids []int, err error) {
	for _, dir := range tree(g.dir("pids")) {
		list, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENODEV) {
			return nil, err
		}
		for field := range strings.FieldsSeq(string(list)) {
			if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
				pids = append(pids, pid)
			}
		}
	}
	return pids, nil
}

// tree lists a cgroup's folder after those of the cgroups that a runtime made below it.
func tree(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir) // It may be gone.
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, tree(filepath.Join(dir, entry.Name()))...)
		}
	}
	return append(dirs, dir)
}

// Kill ends every process in or below the group and waits until they are gone.
func (g Group) Kill(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		list, err := g.Processes()
		if err != nil {
			return false, err
		}
		for _, pid := range list {
			// On v1 this process is listed until the thread that called Enter has ended.
			if pid != os.Getpid() {
				_ = unix.Kill(pid, unix.SIGKILL) // It may have ended since.
			}
		}
		return len(list) == 0 && !g.populated(), nil
	})
}

// populated sees what v2 leaves out of its lists: a process that has begun to exit, and still holds its memory and files.
func (g Group) populated() bool {
	events, _ := os.ReadFile(filepath.Join(g.dir("pids"), "cgroup.events")) // v1 has no such file, and no need of it.
	return strings.Contains(string(events), "populated 1")
}

// Remove kills the group's processes and removes it. It succeeds if there is no such group.
func (g Group) Remove(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		if err := g.Kill(ctx); err != nil {
			return false, err
		}
		for controller := range g.parent.Dirs {
			for _, dir := range tree(g.dir(controller)) {
				if err := unix.Rmdir(dir); errors.Is(err, unix.EBUSY) {
					return false, nil
				} else if err != nil && !errors.Is(err, unix.ENOENT) {
					return false, fmt.Errorf("remove %s: %w", dir, err)
				}
			}
		}
		return true, nil
	})
}

func poll(ctx context.Context, finished func() (bool, error)) error {
	for {
		if done, err := finished(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for a cgroup to empty: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
