package volume

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math"
	"path"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	// defaultOwner is the user and the group of most templates.
	defaultOwner = 1000

	maxPathBytes = 4096
	maxLinkHops  = 40
)

// target is a path in a volume, as a gateway names it.
type target struct {
	*volume
	epoch uint64
	// path is clean, and begins with a slash.
	path string
}

func (s *Store) target(at *agentv1.VolumePath) (target, error) {
	t := target{volume: s.find(at.GetVolumeId()), epoch: at.GetEpoch()}
	if t.volume == nil {
		return t, movedOn(at.GetVolumeId(), t.epoch)
	}
	if err := t.reading(t.checkEpoch); err != nil {
		return t, err
	}
	return t.beside(at.GetPath())
}

// beside returns another path in the same volume.
func (t target) beside(name []byte) (target, error) {
	relative := path.Clean(strings.TrimLeft(string(name), "/"))
	if t.path = path.Join("/", relative); len(name) > maxPathBytes || strings.HasPrefix(relative+"/", "../") || strings.Contains(relative, "\x00") {
		return t, problem.New(problem.InvalidRequest, "%.200q is not a path within the volume", name)
	}
	return t, nil
}

func (t target) checkEpoch() error {
	if t.record.Epoch != t.epoch {
		return movedOn(t.id, t.epoch)
	}
	return t.inUse()
}

func (t target) look(work func() error) error {
	return t.explain(t.reading(func() error {
		if err := t.checkEpoch(); err != nil {
			return err
		}
		return work()
	}))
}

// change returns once the nodes that work names are durable.
func (t target) change(work func() (changed []uint64, err error)) error {
	var changed []uint64
	err := t.changing(func() (err error) {
		changed, err = work()
		return err
	})
	for _, id := range changed {
		if err == nil {
			if err = t.sync(id); errors.Is(err, unix.ESTALE) {
				err = nil // It has been removed since.
			}
		}
	}
	return t.explain(err)
}

// explain turns an errno into a problem, if it is the caller's to fix.
func (t target) explain(err error) error {
	if errors.Is(err, errHostFull) {
		return problem.New(problem.NoCapacity, "the disk of the volume's host has no room for %q; delete sandboxes, snapshots or files, and try again", t.path)
	}
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.ENOENT:
		return problem.New(problem.FileNotFound, "%q does not exist in the volume", t.path)
	case unix.EEXIST:
		return problem.New(problem.AlreadyExists, "%q already exists in the volume", t.path)
	case unix.ENOSPC, unix.EDQUOT:
		return problem.New(problem.DiskFull, "the volume has no room for %q; remove files, or make the volume larger", t.path)
	case unix.EISDIR:
		return problem.New(problem.InvalidRequest, "%q is a directory; give the path of a file", t.path)
	case unix.ENOTDIR:
		return problem.New(problem.InvalidRequest, "%q or one of its parents is not a directory", t.path)
	case unix.ENOTEMPTY:
		return problem.New(problem.InvalidRequest, "the directory %q is not empty; remove it recursively", t.path)
	case unix.EXDEV:
		return problem.New(problem.InvalidRequest, "%q leads through a symbolic link that is absolute or leaves the volume", t.path)
	case unix.EBUSY:
		return problem.New(problem.InvalidRequest, "the top of a volume cannot be removed, moved or replaced")
	case unix.ELOOP, unix.ENAMETOOLONG, unix.EINVAL:
		return problem.New(problem.InvalidRequest, "cannot use %q: %v", t.path, errno)
	}
	return err
}

func randomID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return newID(binary.LittleEndian.Uint64(random[:]))
}

// resolve returns the node at a path, through every link. If missing is set, it is given what does not exist.
func (v *volume) resolve(name string, missing func(entry) (node, error)) (node, error) {
	at, err := v.nodes.read(topID)
	for left, hops := strings.Split(name, "/"), 0; err == nil && len(left) > 0; {
		e := entry{at.id, left[0]}
		switch left = left[1:]; {
		case e.name == "" || e.name == ".":
		case !at.isFolder():
			err = unix.ENOTDIR
		case e.name == ".." && at.id == topID:
			err = unix.EXDEV
		case e.name == "..":
			at, err = v.nodes.read(at.Parent)
		default:
			var next node
			if next, err = v.lookUp(e); errors.Is(err, unix.ENOENT) && missing != nil {
				next, err = missing(e)
			}
			if err != nil || next.kind() != unix.S_IFLNK {
				at = next
				continue
			}
			var onward string
			if onward, err = v.nodes.target(next.id); path.IsAbs(onward) {
				err = unix.EXDEV
			} else if hops++; hops > maxLinkHops {
				err = unix.ELOOP
			}
			left = append(strings.Split(onward, "/"), left...)
		}
	}
	return at, err
}

// entry returns the last part of the path, which need not exist. With an owner, it makes missing parents.
func (t target) entry(parents *agentv1.Ownership) (entry, error) {
	if t.path == "/" {
		return entry{}, unix.EBUSY
	}
	var missing func(entry) (node, error)
	if parents != nil {
		missing = func(e entry) (node, error) {
			return t.create(e, randomID(), fresh(unix.S_IFDIR|0o755, &agentv1.Ownership{Uid: parents.Uid, Gid: parents.Gid}), nil)
		}
	}
	folder, err := t.resolve(path.Dir(t.path), missing)
	if err == nil && !folder.isFolder() {
		err = unix.ENOTDIR
	}
	return entry{folder.id, path.Base(t.path)}, err
}

// node does not follow a link at the end of the path.
func (t target) node() (node, error) {
	if t.path == "/" {
		return t.nodes.read(topID)
	}
	e, err := t.entry(nil)
	if err != nil {
		return node{}, err
	}
	return t.lookUp(e)
}

// lineage returns a folder and those above it, any of which may be new.
func (v *volume) lineage(folder uint64) []uint64 {
	ids := []uint64{folder}
	for n, err := v.nodes.read(folder); err == nil && n.id != topID && len(ids) < maxPathBytes/2; n, err = v.nodes.read(n.Parent) {
		ids = append(ids, n.Parent)
	}
	return ids
}

func fresh(mode uint32, given *agentv1.Ownership) attributes {
	a := attributes{Mode: mode, UID: defaultOwner, GID: defaultOwner}
	a.assign(given.Uid, given.Gid, given.Mode)
	return a
}

// checkOwnership returns one that is never nil.
func checkOwnership(given *agentv1.Ownership) (*agentv1.Ownership, error) {
	switch {
	case given == nil:
		return &agentv1.Ownership{}, nil
	case given.GetMode() > permissions:
		return nil, problem.New(problem.InvalidRequest, "a mode is at most 7777 in octal, and %o is not", given.GetMode())
	case given.GetUid() == math.MaxUint32 || given.GetGid() == math.MaxUint32:
		return nil, problem.New(problem.InvalidRequest, "a uid or a gid is below %d", uint32(math.MaxUint32))
	}
	return given, nil
}

var wireTypes = map[uint32]agentv1.VolumeEntry_Type{
	unix.S_IFREG: agentv1.VolumeEntry_TYPE_FILE, unix.S_IFDIR: agentv1.VolumeEntry_TYPE_DIRECTORY, unix.S_IFLNK: agentv1.VolumeEntry_TYPE_SYMLINK,
	unix.S_IFIFO: agentv1.VolumeEntry_TYPE_OTHER, unix.S_IFSOCK: agentv1.VolumeEntry_TYPE_OTHER,
}

func (v *volume) describe(name string, n node) (*agentv1.VolumeEntry, error) {
	// A guest can set times that no date holds.
	wireTime := func(at unix.Timespec) *timestamppb.Timestamp {
		const firstSecond, lastSecond = -62135596800, 253402300799
		return &timestamppb.Timestamp{Seconds: min(max(at.Sec, firstSecond), lastSecond), Nanos: int32(at.Nsec)}
	}
	described := &agentv1.VolumeEntry{
		Path: []byte(name), Type: wireTypes[n.kind()], SizeBytes: uint64(n.size()), Mode: n.Mode & permissions, Uid: n.UID, Gid: n.GID,
		AccessedAt: wireTime(n.stat.Atim), ModifiedAt: wireTime(n.stat.Mtim), ChangedAt: wireTime(n.stat.Ctim),
	}
	if n.kind() != unix.S_IFLNK {
		return described, nil
	}
	onward, err := v.nodes.target(n.id)
	described.SymlinkTarget = []byte(onward)
	return described, err
}
