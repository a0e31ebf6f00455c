package boot

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
)

const linkName = "eth0"

// routeEntry is the kernel's struct rtentry on 64-bit machines.
type routeEntry struct {
	_                          uint64
	destination, gateway, mask unix.RawSockaddrInet4
	flags                      uint16
	_                          [62]byte
}

// configureNetwork uses ioctls, since a netlink library would add to every sandbox's start-up time and memory.
func configureNetwork() error {
	// The link carries IPv4 alone, and router solicitations would wake an idle guest. A kernel may lack IPv6.
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/"+linkName+"/disable_ipv6", []byte("1"), 0)

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open a socket: %w", err)
	}
	defer unix.Close(socket)

	up := func(r *unix.Ifreq) error { r.SetUint16(unix.IFF_UP); return nil }
	address := func(ip []byte) func(*unix.Ifreq) error {
		return func(r *unix.Ifreq) error { return r.SetInet4Addr(ip) }
	}
	for _, step := range []struct {
		link, what string
		ioctl      uint
		fill       func(*unix.Ifreq) error
	}{
		{"lo", "state", unix.SIOCSIFFLAGS, up},
		{linkName, "MTU", unix.SIOCSIFMTU, func(r *unix.Ifreq) error { r.SetUint32(guestlink.MTU); return nil }},
		{linkName, "address", unix.SIOCSIFADDR, address(net.ParseIP(guestlink.GuestIP).To4())},
		{linkName, "netmask", unix.SIOCSIFNETMASK, address(net.CIDRMask(guestlink.PrefixLen, 32))},
		{linkName, "state", unix.SIOCSIFFLAGS, up},
	} {
		request, err := unix.NewIfreq(step.link)
		if err == nil {
			err = step.fill(request)
		}
		if err == nil {
			err = unix.IoctlIfreq(socket, step.ioctl, request)
		}
		if err != nil {
			return fmt.Errorf("set the %s of %s: %w", step.what, step.link, err)
		}
	}

	route := routeEntry{
		destination: unix.RawSockaddrInet4{Family: unix.AF_INET},
		gateway:     unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: netip.MustParseAddr(guestlink.HostIP).As4()},
		mask:        unix.RawSockaddrInet4{Family: unix.AF_INET},
		flags:       unix.RTF_UP | unix.RTF_GATEWAY,
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCADDRT, uintptr(unsafe.Pointer(&route))); errno != 0 {
		return fmt.Errorf("add the default route: %w", errno)
	}
	return nil
}
