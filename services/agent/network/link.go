// Package network gives each sandbox a private link to a network namespace that nothing joins to the host's.
//
// The agent reaches the guest by opening sockets inside that namespace. Every address is local there, so whatever the
// guest sends can go no further: it reaches the sockets of the egress proxy, or is refused at once.
package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/thread"
)

// Kind is the way in which a runtime attaches to a link.
type Kind int

const (
	// Veth ends in a second namespace, whose configured interface the runtime takes over.
	Veth Kind = iota
	// Tap ends in a file descriptor.
	Tap
)

// Link is one sandbox's network.
type Link struct {
	hostEnd *os.File
	// guestEnd is set for a new Veth link.
	guestEnd *os.File

	counting sync.Mutex
	counters *os.File
}

// Reopen returns the link that was pinned at path.
func Reopen(path string) (*Link, error) {
	namespace, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if kind, err := unix.IoctlRetInt(int(namespace.Fd()), unix.NS_GET_NSTYPE); err != nil || kind != unix.CLONE_NEWNET {
		return nil, errors.Join(fmt.Errorf("%s is no longer a network namespace", path), namespace.Close())
	}
	return &Link{hostEnd: namespace}, nil
}

// Pin mounts the link at path, so that it outlives this process.
func (l *Link) Pin(path string) error { return pin(l.hostEnd, path) }

// PinGuest mounts the far namespace of a new Veth link at path, for a runtime that needs it after Close.
func (l *Link) PinGuest(path string) error { return pin(l.guestEnd, path) }

func pin(namespace *os.File, path string) error {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	if err := unix.Mount(descriptorPath(namespace), path, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount a network namespace at %s: %w", path, err)
	}
	return nil
}

// Unpin undoes Pin. It succeeds if nothing is pinned at path.
func Unpin(path string) error {
	err := unix.Unmount(path, unix.MNT_DETACH)
	if err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("unmount %s: %w", path, err)
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Close lets go of the link. The kernel removes it once it is neither pinned nor in use.
func (l *Link) Close() {
	_ = l.hostEnd.Close()
	_ = l.guestEnd.Close()
	l.counting.Lock()
	defer l.counting.Unlock()
	_ = l.counters.Close()
}

// GuestNamespace returns a path to the far namespace of a new Veth link, valid until Close.
func (l *Link) GuestNamespace() string { return descriptorPath(l.guestEnd) }

// OpenTap returns the far end of a Tap link. Only one holder can have it at a time.
func (l *Link) OpenTap() (tap *os.File, err error) {
	err = l.inside(func() error {
		tap, err = openTap()
		return err
	})
	return tap, err
}

// DialGuest connects to the guest daemon.
func (l *Link) DialGuest(ctx context.Context) (conn net.Conn, err error) {
	err = l.inside(func() error {
		// With a literal address the dialer makes its socket on the calling thread.
		conn, err = (&net.Dialer{}).DialContext(ctx, "tcp4", net.JoinHostPort(guestlink.GuestIP, guestlink.Port))
		return err
	})
	return conn, err
}

func (l *Link) inside(work func() error) error {
	return thread.Disposable(func() error {
		if err := enter(l.hostEnd); err != nil {
			return err
		}
		return work()
	})
}

// enter fails for a closed file, whose descriptor may by now be another sandbox's namespace.
func enter(namespace *os.File) error {
	raw, err := namespace.SyscallConn()
	if err != nil {
		return err
	}
	var refused error
	err = raw.Control(func(fd uintptr) { refused = unix.Setns(int(fd), unix.CLONE_NEWNET) })
	if err = errors.Join(err, refused); err != nil {
		return fmt.Errorf("enter a sandbox's network: %w", err)
	}
	return nil
}

func descriptorPath(file *os.File) string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
}
