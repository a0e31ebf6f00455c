package volume

import (
	"errors"
	"maps"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// answer carries out a request. The guest's kernel has checked permissions, which bind only the guest's own users.
// A repeated request gets the answer that the first got, and changes nothing more. It needs the turn.
func (m *Mount) answer(r *request) error {
	v := m.volume
	look := func(work func(*request) error) error { return v.reading(func() error { return work(r) }) }
	change := func(work func(*request) error) error {
		if m.readOnly {
			return unix.EROFS
		}
		return v.changing(func() error { return work(r) })
	}
	switch r.Operation {
	case volumelink.Init:
		return negotiate(r)
	case volumelink.Lookup:
		return look(m.lookUp)
	case volumelink.GetAttr:
		return look(m.getAttr)
	case volumelink.ReadLink:
		return look(m.readLink)
	case volumelink.Read:
		return look(m.read)
	case volumelink.ReadDir:
		return look(m.readDir)
	case volumelink.StatFS:
		return look(m.statFS)
	case volumelink.Open:
		return v.alone(func() error { return m.open(r) })
	case volumelink.Release:
		return v.alone(func() error { return m.release(r) })
	case volumelink.OpenDir:
		return r.give(openOut{})
	case volumelink.ReleaseDir:
		return nil
	case volumelink.FSync, volumelink.FSyncDir:
		defer m.share.takeTurn()
		return m.share.endTurnAfter(func() error { return v.sync(r.Node) })
	case volumelink.SetAttr:
		return change(m.setAttr)
	case volumelink.Create:
		return change(m.createFile)
	case volumelink.MkNod, volumelink.MkDir, volumelink.Symlink:
		return change(m.makeNode)
	case volumelink.Link:
		return change(m.link)
	case volumelink.Unlink, volumelink.RmDir:
		return change(m.remove)
	case volumelink.Rename, volumelink.Rename2:
		return change(m.rename)
	case volumelink.Write:
		return change(m.write)
	case volumelink.FAllocate:
		return change(m.allocate)
	case volumelink.SetXattr, volumelink.GetXattr, volumelink.ListXattr, volumelink.RemoveXattr:
		if !m.linux {
			return unix.EOPNOTSUPP // Linux makes that of ENOSYS, and stops asking.
		}
	}
	return unix.ENOSYS
}

func negotiate(r *request) error {
	var in initIn
	if !r.take(&in) || in.Major != fuseMajor {
		return unix.EINVAL
	}
	in.Minor, in.Flags = min(in.Minor, fuseMinor), in.Flags&(initBigWrites|initAutoInvalidate|initMaxPages)
	return r.give(initOut{initIn: in, MaxWrite: volumelink.MaxDataBytes, MaxPages: volumelink.MaxDataBytes / pageBytes})
}

func (r *request) giveEntry(n node, err error) error {
	if err != nil {
		return err
	}
	return r.give(entryOf(n))
}

func (m *Mount) lookUp(r *request) error {
	n, err := m.volume.lookUp(r.takeEntry())
	if err != nil {
		return err
	}
	found := entryOf(n)
	if m.linux && n.isFolder() {
		// Its permissions are checked next, and would be asked for again. Linux renews them at every lookup, and gVisor does not.
		found.AttrValidNsec = uint32(time.Millisecond)
	}
	return r.give(found)
}

func (m *Mount) getAttr(r *request) error {
	n, err := m.volume.nodes.read(r.Node)
	if err != nil {
		return err
	}
	return r.give(attrOut{Attr: attrOf(n)})
}

func (m *Mount) readLink(r *request) error {
	target, err := m.volume.nodes.target(r.Node)
	r.reply = append(r.reply, target...)
	return err
}

func (m *Mount) read(r *request) error {
	var in transferIn
	if !r.take(&in) || in.Size > volumelink.MaxDataBytes {
		return unix.EINVAL
	}
	n, err := m.volume.nodes.open(r.Node, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer n.close()
	start := len(r.reply)
	length, err := unix.Pread(n.fd, r.reply[start:start+int(in.Size)], in.Offset)
	r.reply = r.reply[:start+max(length, 0)]
	return err
}

func (m *Mount) statFS(r *request) error {
	limit, used := m.volume.record.Limit, m.volume.visibleUsage()
	free := uint64(max(0, limit.Bytes-used.Bytes) / pageBytes)
	return r.give(statFSOut{
		Blocks: uint64(limit.Bytes / pageBytes), FreeBlocks: free, AvailableBlocks: free,
		Files: uint64(limit.Entries), FreeFiles: uint64(max(0, limit.Entries-used.Entries)),
		BlockSize: pageBytes, NameBytes: maxNameBytes, FragmentSize: pageBytes,
	})
}

// hold keeps a file while it is open, even if it is removed.
func (m *Mount) hold(id uint64, flags uint32) (openOut, error) {
	held := m.volume.holds[m.holder]
	if held == nil || held[id] == 0 && m.share.openFiles >= volumelink.MaxHolds {
		return openOut{}, unix.ENFILE
	}
	held[id]++
	m.countOpen(len(held))
	if flags&unix.O_APPEND != 0 {
		return openOut{Flags: openDirect}, nil // The guest's cache would put the data where it takes the end to be.
	}
	return openOut{}, nil
}

func (m *Mount) open(r *request) error {
	var in openIn
	if !r.take(&in) {
		return unix.EINVAL
	} else if m.readOnly && in.Flags&unix.O_ACCMODE != unix.O_RDONLY {
		return unix.EROFS
	}
	if _, err := m.volume.nodes.read(r.Node); err != nil {
		return err
	}
	opened, err := m.hold(r.Node, in.Flags)
	if err != nil {
		return err
	}
	return r.give(opened)
}

func (m *Mount) release(r *request) error {
	held := m.volume.holds[m.holder]
	if held[r.Node] > 1 {
		held[r.Node]--
		return nil
	}
	delete(held, r.Node)
	if m.countOpen(len(held)); len(held) < m.mostOpen/2 {
		m.volume.holds[m.holder], m.mostOpen = maps.Collect(maps.All(held)), len(held) // A map gives no memory back.
	}
	return nil
}

func (m *Mount) setAttr(r *request) (err error) {
	var in setAttrIn
	if !r.take(&in) {
		return unix.EINVAL
	}
	v := m.volume
	if in.Valid&setSize != 0 {
		err = v.truncate(r.Node, in.Size)
	}
	if err == nil && in.Valid&(setMode|setUID|setGID) != 0 {
		given := func(which uint32, value *uint32) *uint32 {
			if in.Valid&which == 0 {
				return nil
			}
			return value
		}
		_, err = v.nodes.change(r.Node, func(a *attributes) {
			a.assign(given(setUID, &in.UID), given(setGID, &in.GID), given(setMode, &in.Mode))
		})
	}
	if err == nil && in.Valid&(setAccessed|setModified) != 0 {
		accessed, modified := in.times()
		err = v.nodes.setTimes(r.Node, accessed, modified)
	}
	if err != nil {
		return err
	}
	return m.getAttr(r)
}

// create takes the new node's id from the request's token, by which a repeat knows its own work.
func (m *Mount) create(r *request, e entry, mode uint32, contents []byte) (node, error) {
	id := newID(r.Token)
	n, err := m.volume.create(e, id, attributes{Mode: mode & (unix.S_IFMT | permissions), UID: r.UID, GID: r.GID}, contents)
	if found, _, _ := m.volume.nodes.find(e); errors.Is(err, unix.EEXIST) && found == id {
		return m.volume.nodes.read(id)
	}
	return n, err
}

func (m *Mount) createFile(r *request) error {
	var in createIn
	if !r.take(&in) {
		return unix.EINVAL
	}
	e := r.takeEntry()
	n, err := m.create(r, e, unix.S_IFREG|in.Mode&permissions, nil)
	if errors.Is(err, unix.EEXIST) && in.Flags&unix.O_EXCL == 0 {
		n, err = m.join(r, e, in.Flags)
	}
	if err != nil {
		return err
	}
	opened, err := m.hold(n.id, in.Flags)
	if err != nil {
		return err
	}
	return r.give(createOut{entryOf(n), opened})
}

// join opens a file that another sandbox made since the guest looked, so its kernel has checked nothing.
func (m *Mount) join(r *request, e entry, flags uint32) (node, error) {
	n, err := m.volume.lookUp(e)
	allowed := n.Mode
	if n.UID == r.UID {
		allowed >>= 6
	} else if n.GID == r.GID {
		allowed >>= 3
	}
	switch {
	case err != nil:
		return n, err
	case n.kind() != unix.S_IFREG:
		return n, unix.EEXIST
	case r.UID != 0 && allowed&(unix.R_OK|unix.W_OK) != unix.R_OK|unix.W_OK:
		return n, unix.EACCES
	case flags&unix.O_TRUNC != 0:
		n.stat.Size = 0
		return n, m.volume.truncate(n.id, 0)
	}
	return n, nil
}

func (m *Mount) makeNode(r *request) error {
	var special mkNodIn
	var folder mkDirIn
	switch {
	case r.Operation == volumelink.Symlink:
		e, target := r.takeEntry(), r.takeText()
		if target == "" || len(target) > maxTargetBytes {
			return unix.EINVAL
		}
		return r.giveEntry(m.create(r, e, unix.S_IFLNK|0o777, []byte(target)))
	case r.Operation == volumelink.MkDir && r.take(&folder):
		return r.giveEntry(m.create(r, r.takeEntry(), unix.S_IFDIR|folder.Mode&permissions, nil))
	case r.Operation == volumelink.MkNod && r.take(&special) && special.Mode&unix.S_IFMT != unix.S_IFLNK:
		return r.giveEntry(m.create(r, r.takeEntry(), special.Mode, nil))
	}
	return unix.EINVAL
}

func (m *Mount) link(r *request) error {
	var in nodeIn
	if !r.take(&in) {
		return unix.EINVAL
	}
	e := r.takeEntry()
	if found, _, err := m.volume.nodes.find(e); err == nil && r.Repeated && found == in.Node {
		return r.giveEntry(m.volume.nodes.read(found))
	}
	return r.giveEntry(m.volume.link(e, in.Node))
}

// unlessDone takes the lack of what a repeated request removes or moves for the first one's work.
func (m *Mount) unlessDone(r *request, e entry, work func() error) error {
	if _, _, err := m.volume.nodes.find(e); r.Repeated && errors.Is(err, unix.ENOENT) {
		return nil
	}
	return work()
}

func (m *Mount) remove(r *request) error {
	e := r.takeEntry()
	return m.unlessDone(r, e, func() error { return m.volume.remove(e, r.Operation == volumelink.RmDir) })
}

func (m *Mount) rename(r *request) error {
	var in rename2In
	var fixed any = &in
	if r.Operation == volumelink.Rename {
		fixed = &in.Folder
	}
	if !r.take(fixed) || in.Flags&^unix.RENAME_NOREPLACE != 0 {
		return unix.EINVAL
	}
	from, to := r.takeEntry(), entry{in.Folder, r.takeText()}
	return m.unlessDone(r, from, func() error { return m.volume.rename(from, to, in.Flags == 0) })
}

func (m *Mount) write(r *request) (err error) {
	var in transferIn
	if !r.take(&in) || int(in.Size) != len(r.body) {
		return unix.EINVAL
	}
	if in.Flags&unix.O_APPEND != 0 && in.Options&writeFromCache == 0 {
		err = m.volume.append(r.Node, r.body, r.Token)
	} else {
		err = m.volume.write(r.Node, r.body, in.Offset)
	}
	if err != nil {
		return err
	}
	return r.give(writeOut{Size: in.Size})
}

// allocate reserves room in the volume, though not on the host's disk.
func (m *Mount) allocate(r *request) error {
	var in fAllocateIn
	if !r.take(&in) || in.Offset < 0 || in.Length < 0 {
		return unix.EINVAL
	} else if in.Mode != 0 {
		return unix.EOPNOTSUPP
	}
	return m.volume.extend(r.Node, in.Offset+in.Length)
}
