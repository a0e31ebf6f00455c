// Package launch starts and follows host processes that outlive the agent.
package launch

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/internal/thread"
)

// Start starts command in group, in its own session and mount namespace. It first calls prepare in that namespace,
// on the thread from which the process will inherit.
func Start(command *exec.Cmd, group cgroup.Group, prepare func() error) error {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setsid = true
	return thread.Disposable(func() error {
		release, err := group.Enter(command.SysProcAttr)
		if err != nil {
			return err
		}
		defer release()
		if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_FS); err != nil {
			return fmt.Errorf("make a mount namespace: %w", err)
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
			return fmt.Errorf("keep mounts from reaching the host: %w", err)
		}
		unix.Umask(0o022)
		if err := prepare(); err != nil {
			return err
		}
		return command.Start()
	})
}

// Run is Start for a command that leaves other processes behind, and waits for it. It then empties the mount
// namespace, since a process that stayed there would keep all of the host's filesystems busy.
func Run(command *exec.Cmd, group cgroup.Group, prepare func() error) error {
	var namespace *os.File
	err := Start(command, group, func() (err error) {
		if namespace, err = os.Open("/proc/thread-self/ns/mnt"); err != nil {
			return err
		}
		return prepare()
	})
	if err == nil {
		err = command.Wait()
	}
	if namespace != nil {
		go empty(namespace)
	}
	return err
}

func empty(namespace *os.File) {
	defer namespace.Close()
	err := thread.Disposable(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return err
		}
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS); err != nil {
			return err
		}
		return unix.Unmount("/", unix.MNT_DETACH)
	})
	if err != nil {
		slog.Warn("a sandbox keeps the host's filesystems busy", "error", err)
	}
}

const logBytes = 64 << 10

// Log takes the first output of a runtime. It cannot grow, however much a guest prints, and a write to it never blocks.
type Log struct {
	*os.File
}

// NewLog returns an empty log.
func NewLog() (Log, error) {
	fd, err := unix.MemfdCreate("runtime-log", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return Log{}, fmt.Errorf("make a log: %w", err)
	}
	log := Log{os.NewFile(uintptr(fd), "runtime-log")}
	if err = log.Truncate(logBytes); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		_ = log.Close()
		return Log{}, fmt.Errorf("bound a log: %w", err)
	}
	return log, nil
}

// Text returns what was written.
func (l Log) Text() string {
	contents := make([]byte, logBytes)
	read, _ := l.ReadAt(contents, 0)
	return string(bytes.Trim(contents[:read], "\x00\r\n "))
}
