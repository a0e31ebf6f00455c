package volume

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// topID is FUSE's number for the top of a mount.
	topID          = 1
	maxNameBytes   = 255
	maxTargetBytes = 4095
	permissions    = 0o7777

	attributesName = "user.glovebox"
	draftPrefix    = "replacing-"
)

// nodes is the open folder that holds a volume's files and folders. It does no locking and no accounting.
type nodes struct{ *os.File }

func openNodes(path string) (nodes, error) {
	folder, err := os.Open(path)
	return nodes{folder}, err
}

func (ns nodes) fd() int { return int(ns.Fd()) }

// attributes are what the host's own cannot hold safely. They are stored as they are laid out here.
type attributes struct {
	// Mode has the type too.
	Mode, UID, GID uint32
	// Links counts the entries that name the node, and Parent is the folder of a folder. A check works both out anew.
	Links  uint32
	Parent uint64
	// The last append, so that a repeat of it lands in the same place.
	AppendToken  uint64
	AppendOffset int64
}

func (a attributes) kind() uint32   { return a.Mode & unix.S_IFMT }
func (a attributes) isFolder() bool { return a.kind() == unix.S_IFDIR }

// assign leaves what is nil as it is.
func (a *attributes) assign(uid, gid, mode *uint32) {
	if uid != nil {
		a.UID = *uid
	}
	if gid != nil {
		a.GID = *gid
	}
	if mode != nil {
		a.Mode = a.kind() | *mode&permissions
	}
}

// node is a file or a folder as it was when it was read.
type node struct {
	id uint64
	attributes
	// stat gives its length and times.
	stat unix.Stat_t
}

func (n *node) size() int64 {
	if n.isFolder() {
		return 0
	}
	return n.stat.Size
}

// openNode is a node with its file on the host.
type openNode struct {
	node
	fd int
}

func nodeName(id uint64) string { return strconv.FormatUint(id, 16) }

// open returns ESTALE for a node that is gone.
func (ns nodes) open(id uint64, access int) (*openNode, error) {
	fd, err := unix.Openat(ns.fd(), nodeName(id), access|unix.O_NOFOLLOW|unix.O_NOATIME|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil, unix.ESTALE
	} else if err != nil {
		return nil, err
	}
	n := &openNode{node: node{id: id}, fd: fd}
	var encoded [64]byte
	length, err := unix.Fgetxattr(fd, attributesName, encoded[:])
	if err == nil {
		_, err = binary.Decode(encoded[:length], binary.LittleEndian, &n.attributes)
	}
	if err == nil {
		err = n.refresh()
	}
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (ns nodes) read(id uint64) (node, error) {
	n, err := ns.open(id, unix.O_RDONLY)
	if err != nil {
		return node{}, err
	}
	n.close()
	return n.node, nil
}

// change rewrites a node's attributes.
func (ns nodes) change(id uint64, change func(*attributes)) (node, error) {
	n, err := ns.open(id, unix.O_RDONLY)
	if err != nil {
		return node{}, err
	}
	defer n.close()
	change(&n.attributes)
	err = n.store()
	return n.node, err
}

// make returns a new node that no entry names yet. On the host all but folders are plain files.
func (ns nodes) make(id uint64, fresh attributes) (_ *openNode, err error) {
	flags := unix.O_RDWR | unix.O_CREAT | unix.O_EXCL
	switch fresh.kind() {
	case unix.S_IFREG, unix.S_IFLNK, unix.S_IFIFO, unix.S_IFSOCK:
	case unix.S_IFDIR:
		if err := unix.Mkdirat(ns.fd(), nodeName(id), 0o700); err != nil {
			return nil, err
		}
		flags = unix.O_RDONLY | unix.O_DIRECTORY
	default:
		return nil, unix.EPERM
	}
	n := &openNode{node: node{id: id, attributes: fresh}}
	if n.fd, err = unix.Openat(ns.fd(), nodeName(id), flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600); err != nil {
		return nil, err
	}
	if err := n.store(); err != nil {
		n.close()
		return nil, errors.Join(err, ns.remove(id))
	}
	return n, nil
}

func (ns nodes) remove(id uint64) error {
	err := unix.Unlinkat(ns.fd(), nodeName(id), 0)
	if errors.Is(err, unix.EISDIR) {
		return unix.Unlinkat(ns.fd(), nodeName(id), unix.AT_REMOVEDIR)
	}
	return err
}

func (ns nodes) setTimes(id uint64, accessed, modified unix.Timespec) error {
	return unix.UtimesNanoAt(ns.fd(), nodeName(id), []unix.Timespec{accessed, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

func (n *openNode) close()         { _ = unix.Close(n.fd) }
func (n *openNode) refresh() error { return unix.Fstat(n.fd, &n.stat) }

func (n *openNode) store() error {
	encoded, err := binary.Append(nil, binary.LittleEndian, n.attributes)
	if err == nil {
		err = unix.Fsetxattr(n.fd, attributesName, encoded, 0)
	}
	if err != nil {
		return err
	}
	return n.refresh()
}

func (n *openNode) writeAt(data []byte, offset int64) error {
	for len(data) > 0 {
		written, err := unix.Pwrite(n.fd, data, offset)
		if err != nil {
			return err
		}
		data, offset = data[written:], offset+int64(written)
	}
	return nil
}

// target returns where a symbolic link leads.
func (ns nodes) target(id uint64) (string, error) {
	n, err := ns.open(id, unix.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer n.close()
	if n.kind() != unix.S_IFLNK {
		return "", unix.EINVAL
	}
	target := make([]byte, maxTargetBytes)
	length, err := unix.Pread(n.fd, target, 0)
	return string(target[:max(length, 0)]), err
}

// entry is a name in a folder.
type entry struct {
	folder uint64
	name   string
}

// path is the only way in which a tenant's name reaches the host's kernel. It is always a path's last part, and no call
// that is given it follows a link there.
func (e entry) path() (string, error) {
	switch {
	case len(e.name) > maxNameBytes:
		return "", unix.ENAMETOOLONG
	case e.name == "" || e.name == "." || e.name == ".." || strings.ContainsAny(e.name, "/\x00"):
		return "", unix.EINVAL
	}
	return nodeName(e.folder) + "/" + e.name, nil
}

// find returns the node that an entry names, and its type.
func (ns nodes) find(e entry) (id uint64, kind uint32, err error) {
	path, err := e.path()
	if err != nil {
		return 0, 0, err
	}
	var text [32]byte
	length, err := unix.Readlinkat(ns.fd(), path, text[:])
	if err != nil {
		return 0, 0, err
	}
	idText, kindText, _ := strings.Cut(string(text[:length]), ":")
	id, idErr := strconv.ParseUint(idText, 16, 64)
	shortKind, kindErr := strconv.ParseUint(kindText, 16, 4)
	return id, uint32(shortKind) << 12, errors.Join(idErr, kindErr)
}

func (ns nodes) addEntry(e entry, id uint64, kind uint32) error {
	path, err := e.path()
	if err != nil {
		return err
	}
	return unix.Symlinkat(entryText(id, kind), ns.fd(), path)
}

func entryText(id uint64, kind uint32) string {
	return nodeName(id) + ":" + strconv.FormatUint(uint64(kind>>12), 16)
}

// replaceEntry takes one step in the tree. Its draft is in no folder of the volume, and a check removes one that is left.
func (ns nodes) replaceEntry(e entry, id uint64, kind uint32) error {
	path, err := e.path()
	if err != nil {
		return err
	}
	draft := draftPrefix + nodeName(id)
	if err := unix.Symlinkat(entryText(id, kind), ns.fd(), draft); err != nil {
		return err
	}
	if err := unix.Renameat(ns.fd(), draft, ns.fd(), path); err != nil {
		return errors.Join(err, unix.Unlinkat(ns.fd(), draft, 0))
	}
	return nil
}

func (ns nodes) removeEntry(e entry) error {
	path, err := e.path()
	if err != nil {
		return err
	}
	return unix.Unlinkat(ns.fd(), path, 0)
}

func (ns nodes) moveEntry(from, to entry) error {
	source, err := from.path()
	if err != nil {
		return err
	}
	destination, err := to.path()
	if err != nil {
		return err
	}
	return unix.Renameat(ns.fd(), source, ns.fd(), destination)
}

// eachName gives the names in a folder to visit, in no order, until that returns false.
func (ns nodes) eachName(folder uint64, visit func(string) bool) error {
	fd, err := unix.Openat(ns.fd(), nodeName(folder), unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NOATIME|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	listing := os.NewFile(uintptr(fd), nodeName(folder))
	defer listing.Close()
	for {
		names, err := listing.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if !visit(name) {
				return nil
			}
		}
	}
}

// names returns the names in a folder, in order.
func (ns nodes) names(folder uint64) (names []string, err error) {
	err = ns.eachName(folder, func(name string) bool {
		names = append(names, name)
		return true
	})
	slices.Sort(names)
	return names, err
}

// walk visits every entry below a folder, a folder's own before those in it. visit says whether to enter a folder.
func (ns nodes) walk(top uint64, visit func(e entry, id uint64) (enter bool, err error)) error {
	for queue := []uint64{top}; len(queue) > 0; queue = queue[1:] {
		names, err := ns.names(queue[0])
		if err != nil {
			return err
		}
		for _, name := range names {
			e := entry{queue[0], name}
			id, kind, err := ns.find(e)
			if err != nil {
				return err
			}
			enter, err := visit(e, id)
			if err != nil {
				return err
			}
			if enter && kind == unix.S_IFDIR {
				queue = append(queue, id)
			}
		}
	}
	return nil
}
