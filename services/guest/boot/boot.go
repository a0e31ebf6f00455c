// Package boot does an init's first duties, and hides how the kernels under the daemon differ.
package boot

import (
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// CgroupMount is where Boot leaves a cgroup2 filesystem.
const CgroupMount = "/sys/fs/cgroup"

const (
	softOpenFiles = 1 << 16
	hardOpenFiles = 1 << 20
)

// Boot readies the filesystems, the network and the state that commands inherit.
func Boot(mode string) (*Machine, error) {
	unix.Umask(0o022)
	discardSignals()
	if err := raiseOpenFiles(); err != nil {
		return nil, fmt.Errorf("raise the limit on open files: %w", err)
	}
	switch mode {
	case guestlink.BootContainer:
		return bootContainer()
	case guestlink.BootVM:
		return bootVM()
	default:
		return nil, fmt.Errorf("unknown boot mode %q", mode)
	}
}

func bootContainer() (*Machine, error) {
	disinherit()
	restoreRunFolders()
	var filesystem unix.Statfs_t
	if err := unix.Statfs(CgroupMount, &filesystem); err != nil || filesystem.Type != unix.CGROUP2_SUPER_MAGIC {
		if err := cgroupMount.apply(); err != nil {
			return nil, err
		}
	}
	var kernel unix.Utsname
	if err := unix.Uname(&kernel); err != nil {
		return nil, fmt.Errorf("identify the kernel: %w", err)
	}
	return &Machine{gvisor: strings.HasSuffix(unix.ByteSliceToString(kernel.Release[:]), "-gvisor")}, nil
}

// disinherit keeps from commands what Kata's agent leaves to the daemon: an open descriptor, and an ignored signal
// that Go takes for the C library's and leaves alone. A runtime that lacks these calls leaves neither.
func disinherit() {
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	const reservedSignal, maskBytes = 32, 8
	var defaultAction [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, reservedSignal, uintptr(unsafe.Pointer(&defaultAction)), 0, maskBytes, 0, 0)
}

// discardSignals catches the signals that would end a Go program. Ignoring them instead would pass on to commands.
func discardSignals() {
	signal.Notify(make(chan os.Signal, 1),
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE,
		unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS)
}

// raiseOpenFiles goes through package syscall, which otherwise gives children the limit that the daemon began with.
func raiseOpenFiles() error {
	limit := syscall.Rlimit{Cur: softOpenFiles, Max: hardOpenFiles}
	if syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		return nil
	}
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Max, softOpenFiles)
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}
