package process

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alarm is a sleep that wakes one thread. A Go timer or an ordinary system call also wakes the runtime's monitor,
// and under gVisor that costs an idle sandbox several times more than the work itself.
type alarm struct {
	timer syscall.RawConn
}

// newAlarm falls back on ordinary sleeps if the kernel gives no timer.
func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return alarm{}
	}
	timer, _ := os.NewFile(uintptr(fd), "alarm").SyscallConn() // It fails only for a nil file.
	return alarm{timer}
}

func (a alarm) sleep(pause time.Duration) {
	armed := false
	// Arming also forgets the last expiry, so the timer is never read.
	arm := func(fd uintptr) (done bool) {
		if armed {
			return true
		}
		setting := unix.ItimerSpec{Value: unix.NsecToTimespec(pause.Nanoseconds())}
		_, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
		armed = errno == 0
		return !armed
	}
	if a.timer == nil || a.timer.Read(arm) != nil || !armed {
		time.Sleep(pause)
	}
}
