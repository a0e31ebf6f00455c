// Package volumes mounts the volumes that the agent serves, as package volumelink describes.
//
// Each mount has a process of its own, its pump. The daemon could not be one: while it starts a command it stands still
// until that has entered its folder and loaded its program, and either may be in a volume.
package volumes

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/confine"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/tunnel"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// Mounts are a sandbox's volumes.
type Mounts struct {
	linux bool

	mu sync.Mutex
	// all go by volumelink.AttachQuery.
	all map[string]*mount
	// added is closed and replaced when there is a new mount.
	added chan struct{}
}

type mount struct {
	wanted *guestv1.VolumeMount
	pump   *pumpProcess
}

// NewMounts is told whether the kernel is Linux itself.
func NewMounts(linux bool) *Mounts {
	return &Mounts{linux: linux, all: map[string]*mount{}, added: make(chan struct{})}
}

func keyOf(wanted *guestv1.VolumeMount) string {
	return volumelink.AttachQuery(wanted.GetVolumeId(), wanted.GetPath(), wanted.GetReadOnly())
}

// Keep removes all other mounts. What a process has open in one of those fails from then on.
func (m *Mounts) Keep(wanted []*guestv1.VolumeMount) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.all, func(key string, present *mount) bool {
		if slices.ContainsFunc(wanted, func(each *guestv1.VolumeMount) bool { return keyOf(each) == key }) {
			return false
		}
		present.remove()
		return true
	})
}

// Add makes a mount unless it is there, and reports whether it did.
func (m *Mounts) Add(wanted *guestv1.VolumeMount, policy confine.Policy) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.all[keyOf(wanted)] != nil {
		return false, nil
	}
	err := policy.Writing("/", func() error {
		point, err := openFolder(wanted.GetPath())
		if err != nil {
			return err
		}
		return unix.Close(point)
	})
	fresh := &mount{wanted: wanted}
	if err == nil {
		err = fresh.establish(m.linux)
	}
	if err != nil {
		return false, err
	}
	m.all[keyOf(wanted)] = fresh
	close(m.added)
	m.added = make(chan struct{})
	return true, nil
}

// Attach serves volumelink.AttachPath.
func (m *Mounts) Attach(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	for m.all[r.URL.RawQuery] == nil {
		added := m.added
		m.mu.Unlock()
		select {
		case <-added:
		case <-r.Context().Done():
			return
		}
		m.mu.Lock()
	}
	defer m.mu.Unlock()
	present := m.all[r.URL.RawQuery]
	if !present.pump.alive() { // Root can kill it, which ends the agent's connection and so brings the agent here.
		present.remove()
		if err := present.establish(m.linux); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	if agent, err := tunnel.Accept(w); err == nil {
		_ = present.pump.hand(agent.Conn) // The agent comes again if its connection ends.
		_ = agent.Close()
	}
}

func (m *mount) establish(linux bool) error {
	point, err := openFolder(m.wanted.GetPath())
	if err != nil {
		return err
	}
	defer unix.Close(point)
	device, err := openDevice()
	if err != nil {
		return fmt.Errorf("open the FUSE device: %w", err)
	}
	defer unix.Close(device)
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOATIME)
	if m.wanted.GetReadOnly() {
		flags |= unix.MS_RDONLY
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions,max_read=%d", device, volumelink.MaxDataBytes)
	if err := unix.Mount("volume", fmt.Sprint("/proc/self/fd/", point), "fuse", flags, options); err != nil {
		return err
	}
	pump, err := startPump(device, linux)
	if err != nil {
		return errors.Join(err, m.unmount())
	}
	m.pump = pump
	return nil
}

func (m *mount) remove() {
	m.pump.stop()
	_ = m.unmount() // Root may have unmounted or moved it. It is dead either way.
}

func (m *mount) unmount() error {
	return unix.Unmount(m.wanted.GetPath(), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

// openFolder makes what is missing. It follows no link, with which a user could have a volume cover any folder.
func openFolder(path string) (int, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	folder, err := unix.Open("/", flags, 0)
	if err != nil {
		return 0, err
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		next, err := unix.Openat(folder, name, flags, 0)
		if errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(folder, name, 0o755); err == nil {
				next, err = unix.Openat(folder, name, flags, 0)
			}
		}
		_ = unix.Close(folder)
		if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			return 0, fmt.Errorf("%q is a file or a symbolic link", name)
		} else if err != nil {
			return 0, err
		}
		folder = next
	}
	return folder, nil
}

func openDevice() (int, error) {
	const flags, private = unix.O_RDWR | unix.O_CLOEXEC | unix.O_NOFOLLOW, "/dev/.glovebox-fuse"
	device, err := unix.Open("/dev/fuse", flags, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return device, err
	}
	// Kata makes no node for it.
	if err := unix.Mknod(private, unix.S_IFCHR|0o600, int(unix.Mkdev(10, 229))); err != nil {
		return 0, err
	}
	defer os.Remove(private)
	return unix.Open(private, flags, 0)
}
