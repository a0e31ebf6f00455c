package network

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/thread"
)

const (
	hostInterface  = "sandbox"
	guestInterface = "eth0"
)

var (
	hostIP, guestIP = net.ParseIP(guestlink.HostIP), net.ParseIP(guestlink.GuestIP)
	hostMAC, _      = net.ParseMAC(guestlink.HostMAC)
	guestMAC, _     = net.ParseMAC(guestlink.GuestMAC)
)

func create(kind Kind) (*Link, error) {
	link := &Link{}
	err := thread.Disposable(func() (err error) {
		if kind == Veth {
			if link.guestEnd, err = newNamespace(); err != nil {
				return err
			}
		}
		if link.hostEnd, err = newNamespace(); err != nil {
			return err
		}
		if kind == Tap {
			return errors.Join(addTap(), configureHostEnd())
		}
		if err := errors.Join(addVeth(link.guestEnd), configureHostEnd()); err != nil {
			return err
		}
		if err := enter(link.guestEnd); err != nil {
			return err
		}
		return configureGuestEnd()
	})
	if err != nil {
		link.Close()
		return nil, fmt.Errorf("make a sandbox's network: %w", err)
	}
	return link, nil
}

// newNamespace moves the calling thread into a new network namespace.
func newNamespace() (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, fmt.Errorf("unshare: %w", err)
	}
	// A new namespace copies some of the host's settings.
	for setting, value := range map[string]string{
		"ipv6/conf/default/disable_ipv6": "1",
		"ipv4/ip_forward":                "0",
		"ipv4/icmp_ratelimit":            "0",
	} {
		err := os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0o600)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}
	if err := netlink.LinkSetUp(loopback); err != nil {
		return nil, err
	}
	return os.Open("/proc/thread-self/ns/net")
}

func addVeth(guestEnd *os.File) error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.NumTxQueues, attributes.NumRxQueues = hostInterface, 1, 1
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerNamespace = guestInterface, netlink.NsFd(guestEnd.Fd())
	return netlink.LinkAdd(veth)
}

func addTap() error {
	tap, err := openTap()
	if err != nil {
		return err
	}
	defer tap.Close()
	return unix.IoctlSetInt(int(tap.Fd()), unix.TUNSETPERSIST, 1)
}

func openTap() (*os.File, error) {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/net/tun: %w", err)
	}
	tap := os.NewFile(uintptr(fd), "tap")
	request, err := unix.NewIfreq(hostInterface)
	if err == nil {
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("attach to the tap device: %w", err), tap.Close())
	}
	return tap, nil
}

func configureHostEnd() error {
	device, err := bringUp(hostInterface, hostMAC, hostIP)
	if err != nil {
		return err
	}
	const loopbackIndex = 1
	return errors.Join(
		intercept(),
		netlink.NeighAdd(&netlink.Neigh{
			LinkIndex: device.Attrs().Index, State: netlink.NUD_PERMANENT, IP: guestIP, HardwareAddr: guestMAC,
		}),
		// In the main table, so that the link's own narrower route still wins.
		netlink.RouteAdd(&netlink.Route{
			LinkIndex: loopbackIndex, Table: unix.RT_TABLE_MAIN, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
			Dst: &net.IPNet{IP: net.IPv4zero, Mask: net.CIDRMask(0, 32)},
		}),
	)
}

func configureGuestEnd() error {
	device, err := bringUp(guestInterface, guestMAC, guestIP)
	if err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{LinkIndex: device.Attrs().Index, Gw: hostIP})
}

func bringUp(name string, mac net.HardwareAddr, ip net.IP) (netlink.Link, error) {
	device, err := netlink.LinkByName(name)
	if err != nil {
		return nil, err
	}
	return device, errors.Join(
		netlink.LinkSetHardwareAddr(device, mac),
		netlink.LinkSetMTU(device, guestlink.MTU),
		netlink.AddrAdd(device, &netlink.Addr{IPNet: &net.IPNet{IP: ip, Mask: net.CIDRMask(guestlink.PrefixLen, 32)}}),
		netlink.LinkSetUp(device),
	)
}
