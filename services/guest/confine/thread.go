package confine

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// harmless are the capabilities that root keeps on a read-only root. Each of the others leads to a mount, the disk, the
// kernel, the daemon's memory, or the address from which the daemon takes orders.
var harmless = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID,
	unix.CAP_SETPCAP, unix.CAP_SETFCAP, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_CHROOT, unix.CAP_SYS_NICE,
	unix.CAP_SYS_RESOURCE, unix.CAP_IPC_LOCK, unix.CAP_IPC_OWNER, unix.CAP_AUDIT_WRITE,
}

// BindChildren restricts what the calling thread starts from now on. The caller must be locked to the thread, which
// itself loses no power.
func (p Policy) BindChildren() error {
	if p.NoRoot {
		// Set-id bits and file capabilities then do nothing.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("forbid new privileges: %s", err.Error()) // Not to be taken for an error about the program.
		}
	}
	if !p.ReadOnlyRoot {
		return nil
	}
	// The first capability to be asked about is the last to go, so a thread that lacks it is done.
	const witness = unix.CAP_DAC_READ_SEARCH
	if held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, witness, 0, 0, 0); err == nil && held == 0 {
		return nil
	}
	for capability := uintptr(63); capability >= witness; capability-- {
		if slices.Contains(harmless, capability) {
			continue
		}
		// The kernel calls a capability that it does not know invalid.
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && (capability <= unix.CAP_SETFCAP || !errors.Is(err, unix.EINVAL)) {
			return fmt.Errorf("drop capability %d: %s", capability, err.Error())
		}
	}
	return nil
}
