package network

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A pin ends with the mount namespace that it was made in, as when an agent's container is replaced. A link that one of
// its machine's processes holds lives on, and is found again here.

// HostNamespace returns a path to the link's near namespace, valid until Close.
func (l *Link) HostNamespace() string { return descriptorPath(l.hostEnd) }

// AroundProcess returns the link in whose near namespace a process runs.
func AroundProcess(pid int) (*Link, error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, err
	}
	return adopt(namespace)
}

// BehindTap returns the link whose far end a process has open as a descriptor.
func BehindTap(pid, descriptor int) (*Link, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, fmt.Errorf("find process %d: %w", pid, err)
	}
	defer unix.Close(process)
	tap, err := unix.PidfdGetfd(process, descriptor, 0)
	if err != nil {
		return nil, fmt.Errorf("borrow the tap device of process %d: %w", pid, err)
	}
	defer unix.Close(tap)
	namespace, err := unix.IoctlRetInt(tap, unix.TUNGETDEVNETNS)
	if err != nil {
		return nil, fmt.Errorf("find a tap device's namespace: %w", err)
	}
	return adopt(os.NewFile(uintptr(namespace), "network"))
}

// adopt refuses a namespace that is not the near end of a link.
func adopt(namespace *os.File) (*Link, error) {
	link := &Link{hostEnd: namespace}
	err := link.inside(func() error {
		device, err := netlink.LinkByName(hostInterface)
		if err != nil || !bytes.Equal(device.Attrs().HardwareAddr, hostMAC) {
			return errors.Join(errors.New("the namespace is not the near end of a sandbox's link"), err)
		}
		return nil
	})
	if err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}
