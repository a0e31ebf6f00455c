package boot

import (
	"encoding/binary"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Machine is the kernel that the daemon runs on.
type Machine struct {
	gvisor bool
	// random is open only in a virtual machine, from boot on, so that nothing done to /dev can prevent a reseed.
	random *os.File
}

// EnforcesMemoryLimits reports whether the kernel acts on a cgroup's memory.max.
func (m *Machine) EnforcesMemoryLimits() bool { return !m.gvisor }

// TimesEveryChange reports whether a file's ctime moves with all that can change it. On gVisor it stands still for a
// write through a mapping and for extended attributes.
func (m *Machine) TimesEveryChange() bool { return !m.gvisor }

// IsLinux reports whether the kernel is Linux itself.
func (m *Machine) IsLinux() bool { return !m.gvisor }

// IsVirtual reports whether the daemon is the init of a whole virtual machine, and not of a container.
func (m *Machine) IsVirtual() bool { return m.random != nil }

// Refresh gives a virtual machine's kernel new entropy and the time. In a container it does nothing: the kernel may
// be the host's, gVisor takes both from the host, and Kata never restores memory.
func (m *Machine) Refresh(entropy []byte, now time.Time) error {
	if !m.IsVirtual() {
		return nil
	}
	if err := m.reseed(entropy); err != nil {
		return fmt.Errorf("reseed the kernel: %w", err)
	}
	timespec := unix.NsecToTimespec(now.UnixNano())
	if err := unix.ClockSettime(unix.CLOCK_REALTIME, &timespec); err != nil {
		return fmt.Errorf("set the clock: %w", err)
	}
	return nil
}

func (m *Machine) reseed(entropy []byte) error {
	// The kernel's rand_pool_info: bits to credit, length in bytes, data.
	info := binary.NativeEndian.AppendUint32(nil, uint32(8*len(entropy)))
	info = binary.NativeEndian.AppendUint32(info, uint32(len(entropy)))
	info = append(info, entropy...)
	fd := m.random.Fd()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.RNDADDENTROPY, uintptr(unsafe.Pointer(&info[0]))); errno != 0 {
		return errno
	}
	// Without this, new entropy reaches readers only at the next periodic reseed.
	return unix.IoctlSetInt(int(fd), unix.RNDRESEEDCRNG, 0)
}
