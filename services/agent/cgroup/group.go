package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	for _, controller := range controllers {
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
func (g Group) SetCPUs(cpus int) error {
	quota := strconv.Itoa(cpus * cpuPeriodMicros)
	if g.parent.Unified {
		return write(g.dir("cpu"), "cpu.max", quota+" "+strconv.Itoa(cpuPeriodMicros))
	}
	err := write(g.dir("cpu"), "cpu.cfs_quota_us", quota)
	if errors.Is(err, unix.EINVAL) {
		return nil // v1 refuses a quota above an ancestor's, which is then the tighter limit.
	}
	return err
}

// Enter arranges that the next process started by the calling thread with attributes is born in the group. The thread
// must be disposable. This avoids moving a whole process, which waits on a lock shared by the entire host.
func (g Group) Enter(attributes *syscall.SysProcAttr) (release func(), err error) {
	if g.parent.Unified {
		dir, err := os.Open(g.dir("memory"))
		if err != nil {
			return nil, err
		}
		attributes.UseCgroupFD, attributes.CgroupFD = true, int(dir.Fd())
		return func() { _ = dir.Close() }, nil
	}
	for _, controller := range controllers {
		if err := write(g.dir(controller), "tasks", "0"); err != nil {
			return nil, err
		}
	}
	return func() {}, nil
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

// Kill ends every process in the group and waits until they are gone.
func (g Group) Kill(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		list, err := os.ReadFile(filepath.Join(g.dir("pids"), "cgroup.procs"))
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		for field := range strings.FieldsSeq(string(list)) {
			// On v1 this process is listed until the thread that called Enter has ended.
			if pid, err := strconv.Atoi(field); err == nil && pid > 0 && pid != os.Getpid() {
				_ = unix.Kill(pid, unix.SIGKILL) // It may have ended since.
			}
		}
		return len(list) == 0, nil
	})
}

// Remove kills the group's processes and removes it. It succeeds if there is no such group.
func (g Group) Remove(ctx context.Context) error {
	return poll(ctx, func() (bool, error) {
		if err := g.Kill(ctx); err != nil {
			return false, err
		}
		for _, controller := range controllers {
			if err := unix.Rmdir(g.dir(controller)); errors.Is(err, unix.EBUSY) {
				return false, nil
			} else if err != nil && !errors.Is(err, unix.ENOENT) {
				return false, fmt.Errorf("remove %s: %w", g.dir(controller), err)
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
