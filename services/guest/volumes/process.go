package volumes

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// PumpMode is the first argument with which the daemon's program runs Pump.
const PumpMode = "volume"

// The descriptors that a pump starts with, besides the standard ones.
const deviceFD, controlFD = 3, 4

// pumpProcess is the daemon's hold on a pump. It shares the daemon's cgroup, so it runs while commands are frozen.
type pumpProcess struct {
	pid int
	// control carries connections to the pump, which never answers. It is -1 once the pump has been stopped.
	control int
}

func startPump(device int, linux bool) (*pumpProcess, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(ends[1])
	program, root := "/proc/self/exe", ""
	if !linux {
		// Go reads /proc/self/mountinfo as it starts, which on gVisor waits for any call on the pump's own mount.
		// So its root is the program's folder, which has no /proc.
		if program, err = os.Executable(); err != nil {
			return nil, errors.Join(err, unix.Close(ends[0]))
		}
		root, program = filepath.Split(program)
	}
	pid, err := syscall.ForkExec(program, []string{"glovebox-guest", PumpMode, strconv.FormatBool(linux)}, &syscall.ProcAttr{
		Files: []uintptr{0, 1, 2, deviceFD: uintptr(device), controlFD: uintptr(ends[1])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Chroot: root},
		Dir:   "/",
	})
	if err != nil {
		return nil, errors.Join(err, unix.Close(ends[0]))
	}
	return &pumpProcess{pid: pid, control: ends[0]}, nil
}

func (p *pumpProcess) alive() bool {
	_, _, err := unix.Recvfrom(p.control, make([]byte, 1), unix.MSG_DONTWAIT)
	return errors.Is(err, unix.EAGAIN)
}

func (p *pumpProcess) hand(conn net.Conn) error {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) {
		sendErr = unix.Sendmsg(p.control, []byte{0}, unix.UnixRights(int(fd)), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	})
	return errors.Join(err, sendErr)
}

func (p *pumpProcess) stop() {
	if p.alive() { // Otherwise its pid may be another's.
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
	_ = unix.Close(p.control)
	p.control = -1
}
