package account

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Do runs action with the account's permissions on files. They hold for the calling goroutine alone.
func (a Account) Do(action func() error) error {
	if a.UID == 0 && a.GID == 0 {
		return action()
	}
	runtime.LockOSThread()
	defer func() {
		// A thread that cannot become root again must not serve others. Left locked, it ends with its goroutine.
		if (Account{}).assume() == nil {
			runtime.UnlockOSThread()
		}
	}()
	if err := a.assume(); err != nil {
		return fmt.Errorf("act as %s: %s", a.Name, err.Error()) // Not to be taken for an error about a file.
	}
	return action()
}

// assume changes one thread, which package unix does and package syscall does not.
func (a Account) assume() error {
	groups := make([]int, len(a.Groups))
	for i, gid := range a.Groups {
		groups[i] = int(gid)
	}
	if err := unix.Setgroups(groups); err != nil {
		return err
	}
	if err := setFileID(unix.SetfsgidRetGid, a.GID); err != nil {
		return err
	}
	if err := setFileID(unix.SetfsuidRetUid, a.UID); err != nil || !a.Elevated {
		return err
	}
	return regainCapabilities()
}

// regainCapabilities takes up again the rights over files that a thread loses with root's id.
func regainCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	for i := range sets {
		sets[i].Effective = sets[i].Permitted
	}
	return unix.Capset(&header, &sets[0])
}

// setFileID calls twice, since the kernel reports no failure: it only returns the previous id.
func setFileID(set func(int) (int, error), id uint32) error {
	if _, err := set(int(id)); err != nil {
		return err
	}
	if now, err := set(int(id)); err != nil || uint32(now) != id {
		return unix.EPERM
	}
	return nil
}
