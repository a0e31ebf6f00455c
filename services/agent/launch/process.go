package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// ErrGone means that a process has ended.
var ErrGone = errors.New("the process has ended")

// Identity names a process for good, although its pid will be used again.
type Identity struct {
	PID     int    `json:"pid"`
	Started string `json:"started"`
	Boot    string `json:"boot"`
	// Namespace is the one in which PID holds.
	Namespace string `json:"namespace"`
}

// BootID changes when the host restarts.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// PIDNamespace names the namespace of the pids that this process sees.
var PIDNamespace = sync.OnceValue(func() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
})

// Identify returns the identity of a live process.
func Identify(pid int) (Identity, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields are counted from the end of the name, which may itself hold spaces and brackets.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const stateField, startField = 0, 19
	if err != nil || len(fields) <= startField || string(fields[stateField]) == "Z" {
		return Identity{}, ErrGone
	}
	return Identity{PID: pid, Started: string(fields[startField]), Boot: BootID(), Namespace: PIDNamespace()}, nil
}

// Watch follows a process that need not be a child.
type Watch struct {
	// Exited is closed when the process ends, and not by Close.
	Exited <-chan struct{}
	handle *os.File
}

// Follow begins to watch the process, or returns ErrGone.
func (i Identity) Follow() (*Watch, error) {
	fd, err := unix.PidfdOpen(i.PID, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil, ErrGone
	} else if err != nil {
		return nil, fmt.Errorf("watch process %d: %w", i.PID, err)
	}
	if now, err := Identify(i.PID); err != nil || now != i {
		return nil, errors.Join(ErrGone, unix.Close(fd))
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	handle := os.NewFile(uintptr(fd), "pidfd")
	raw, err := handle.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	exited := make(chan struct{})
	go func() {
		if raw.Read(readable) == nil {
			close(exited)
		}
	}()
	return &Watch{Exited: exited, handle: handle}, nil
}

func readable(fd uintptr) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

// Close stops watching.
func (w *Watch) Close() { _ = w.handle.Close() }
