package qemu

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/internal/thread"
)

// The only files that QEMU can write.
const (
	jailedDisk    = "/dev/disk"
	jailedDevices = "/dev/saved-devices"
)

// jail confines QEMU: a user of its own with no capabilities, empty namespaces, and its build as a read-only root.
type jail struct {
	machine driver.Machine
	root    string
	kvm     bool
}

// user returns an id far above those of accounts and of subordinate ranges.
func (j jail) user() int {
	sum := sha256.Sum256([]byte(j.machine.SandboxID))
	return 1<<30 + 1<<29 + int(binary.BigEndian.Uint32(sum[:])%(1<<28))
}

func (j jail) start(ctx context.Context, args []string, inherited []*os.File, log *os.File) (int, error) {
	memory, err := os.Open(filepath.Join(j.machine.Dir, memoryFile))
	if err != nil {
		return 0, err
	}
	defer memory.Close()
	disk, err := os.Stat(filepath.Join(j.machine.Dir, diskFile))
	if err != nil {
		return 0, err
	}
	command := &exec.Cmd{
		Path:       "/" + program,
		Args:       append([]string{"/" + program}, args...),
		Env:        []string{"LD_LIBRARY_PATH=" + libraryDir, "QEMU_MODULE_DIR=" + libraryDir},
		Stdout:     log,
		Stderr:     log,
		ExtraFiles: inherited,
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWNET | unix.CLONE_NEWCGROUP,
			Credential: &syscall.Credential{Uid: uint32(j.user()), Gid: uint32(j.user()), Groups: []uint32{}},
		},
	}
	var trap *openTrap
	err = launch.Start(command, j.machine.Cgroup, func() (err error) {
		if err := j.enterRoot(); err != nil {
			return fmt.Errorf("make QEMU's root: %w", err)
		}
		trap, err = trapWritableOpens()
		return err
	})
	if trap != nil {
		defer trap.close()
	}
	if err != nil {
		return 0, err
	}
	pid := command.Process.Pid
	// QEMU waits for its memory, so these are in force before the guest runs.
	err = errors.Join(j.limit(pid, unix.RLIMIT_FSIZE, disk.Size()), j.limit(pid, unix.RLIMIT_CORE, 0))
	go command.Wait() //nolint:errcheck // This only reaps. The agent follows the process by its pid.
	if err != nil {
		return 0, fmt.Errorf("limit QEMU: %w", err)
	}
	return pid, trap.answer(ctx, memory)
}

// limit acts as QEMU's user, since root may lack the capability to set another user's limits.
func (j jail) limit(pid, resource int, bytes int64) error {
	return thread.Disposable(func() error {
		for _, call := range []uintptr{unix.SYS_SETRESGID, unix.SYS_SETRESUID} {
			// Raw calls change this thread alone, and only its real ids.
			if _, _, errno := unix.RawSyscall(call, uintptr(j.user()), ^uintptr(0), ^uintptr(0)); errno != 0 {
				return errno
			}
		}
		return unix.Prlimit(pid, resource, &unix.Rlimit{Cur: uint64(bytes), Max: uint64(bytes)}, nil)
	})
}

// enterRoot runs on the thread that starts QEMU, in a mount namespace of its own.
func (j jail) enterRoot() error {
	if err := errors.Join(
		unix.Mount(j.root, j.root, "", unix.MS_BIND, ""),
		unix.Mount("", j.root, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, ""),
		unix.Mount("tmpfs", filepath.Join(j.root, "dev"), "tmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "size=4k,mode=755"),
	); err != nil {
		return err
	}
	devices := map[string]uint64{"/dev/null": unix.Mkdev(1, 3), "/dev/urandom": unix.Mkdev(1, 9)}
	if j.kvm {
		devices["/dev/kvm"] = unix.Mkdev(10, 232)
	}
	for name, number := range devices {
		path := filepath.Join(j.root, name)
		if err := errors.Join(unix.Mknod(path, unix.S_IFCHR|0o600, int(number)), os.Chown(path, j.user(), j.user())); err != nil {
			return err
		}
	}
	for name, file := range map[string]string{jailedDisk: diskFile, jailedDevices: devicesFile} {
		source, target := filepath.Join(j.machine.Dir, file), filepath.Join(j.root, name)
		if err := errors.Join(
			os.Chown(source, j.user(), j.user()),
			os.WriteFile(target, nil, 0o600),
			unix.Mount(source, target, "", unix.MS_BIND, ""),
		); err != nil {
			return err
		}
	}
	if err := unix.Chdir(j.root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}
