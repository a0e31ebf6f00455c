package volume

import (
	"errors"
	"math"

	"golang.org/x/sys/unix"
)

// These are the changes that both guests and gateways make. They run within volume.changing, and return errnos.

// newID turns a random number into a node's id. An id must not come again, on any host, since a restored guest may
// remember it. Programs that take it for a float lose nothing.
func newID(random uint64) uint64 { return random>>12 | 1<<52 }

// lookUp needs only volume.reading.
func (v *volume) lookUp(e entry) (node, error) {
	id, _, err := v.nodes.find(e)
	if err != nil {
		return node{}, err
	}
	return v.nodes.read(id)
}

// liveFolder returns a folder that can take entries.
func (v *volume) liveFolder(id uint64) (node, error) {
	folder, err := v.nodes.read(id)
	switch {
	case err != nil:
		return folder, err
	case !folder.isFolder():
		return folder, unix.ENOTDIR
	case folder.Links == 0:
		return folder, unix.ENOENT
	}
	return folder, nil
}

// makeUnnamed returns a node that counts as removed until it is linked.
func (v *volume) makeUnnamed(id uint64, fresh attributes, contents []byte) (node, error) {
	if err := v.store.checkReserve(v.nodes); err != nil {
		return node{}, err
	}
	cost := usage{int64(len(contents)), 1}
	if err := v.charge(cost); err != nil {
		return node{}, err
	}
	n, err := v.nodes.make(id, fresh)
	if err == nil {
		defer n.close()
		if err = n.writeAt(contents, 0); err != nil {
			err = errors.Join(err, v.nodes.remove(id))
		}
	}
	if err != nil {
		_ = v.charge(usage{-cost.Bytes, -1})
		return node{}, err
	}
	n.stat.Size = cost.Bytes
	v.noteRemoved(n.node, removalGrace)
	return n.node, nil
}

// create makes a file, folder or link under a name that is free.
func (v *volume) create(e entry, id uint64, fresh attributes, contents []byte) (node, error) {
	folder, err := v.liveFolder(e.folder)
	if err != nil {
		return node{}, err
	}
	if _, _, err := v.nodes.find(e); err == nil {
		return node{}, unix.EEXIST
	} else if !errors.Is(err, unix.ENOENT) {
		return node{}, err
	}
	if folder.Mode&unix.S_ISGID != 0 {
		if fresh.GID = folder.GID; fresh.isFolder() {
			fresh.Mode |= unix.S_ISGID
		}
	}
	if _, found := v.removed[id]; !found { // It is found if the last agent died here, and the request is repeated.
		if _, err := v.makeUnnamed(id, fresh, contents); err != nil {
			return node{}, err
		}
	}
	return v.name(e, id, fresh.kind())
}

// link gives a file a further name.
func (v *volume) link(e entry, id uint64) (node, error) {
	n, err := v.nodes.read(id)
	if err == nil {
		_, err = v.liveFolder(e.folder)
	}
	switch {
	case err != nil:
		return node{}, err
	case n.isFolder():
		return node{}, unix.EPERM
	case n.Links == 0:
		return node{}, unix.ENOENT
	}
	if err := v.store.checkReserve(v.nodes); err != nil {
		return node{}, err
	}
	if err := v.charge(usage{Entries: 1}); err != nil {
		return node{}, err
	}
	if n, err = v.name(e, id, n.kind()); err != nil {
		v.used.Entries--
	}
	return n, err
}

func (v *volume) name(e entry, id uint64, kind uint32) (node, error) {
	return v.nameBy(v.nodes.addEntry, e, id, kind)
}

func (v *volume) nameBy(put func(entry, uint64, uint32) error, e entry, id uint64, kind uint32) (node, error) {
	n, err := v.nodes.change(id, func(a *attributes) { a.Links, a.Parent = a.Links+1, e.folder })
	if err != nil {
		return node{}, err
	}
	if kind != n.kind() {
		err = unix.EEXIST
	} else {
		err = put(e, id, kind)
	}
	if err != nil {
		_, _ = v.nodes.change(id, func(a *attributes) { a.Links-- }) // The next check mends a failure.
		return node{}, err
	}
	delete(v.removed, id)
	return n, nil
}

// unnamed accounts for an entry that is gone.
func (v *volume) unnamed(id uint64) error {
	n, err := v.nodes.change(id, func(a *attributes) { a.Links-- })
	if err != nil {
		return err
	}
	if n.Links > 0 {
		v.used.Entries--
	} else {
		v.noteRemoved(n, removalGrace)
	}
	return nil
}

// checkRemovable returns why a node cannot be removed as a folder, or as anything else.
func (v *volume) checkRemovable(id uint64, kind uint32, asFolder bool) (refusal error) {
	switch isFolder := kind == unix.S_IFDIR; {
	case isFolder && !asFolder:
		return unix.EISDIR
	case asFolder && !isFolder:
		return unix.ENOTDIR
	case !isFolder:
		return nil
	}
	err := v.nodes.eachName(id, func(string) bool {
		refusal = unix.ENOTEMPTY
		return false
	})
	return errors.Join(refusal, err)
}

func (v *volume) remove(e entry, asFolder bool) error {
	id, kind, err := v.nodes.find(e)
	if err == nil {
		err = v.checkRemovable(id, kind, asFolder)
	}
	if err == nil {
		err = v.nodes.removeEntry(e)
	}
	if err != nil {
		return err
	}
	return v.unnamed(id)
}

func (v *volume) rename(from, to entry, replace bool) error {
	id, kind, err := v.nodes.find(from)
	if err != nil {
		return err
	}
	isFolder := kind == unix.S_IFDIR
	above, err := v.liveFolder(to.folder)
	for ; err == nil && isFolder && from.folder != to.folder && above.id != topID; above, err = v.nodes.read(above.Parent) {
		if above.id == id {
			return unix.EINVAL
		}
	}
	if err != nil {
		return err
	}
	replaced, replacedKind, err := v.nodes.find(to)
	switch {
	case errors.Is(err, unix.ENOENT):
	case err != nil:
		return err
	case !replace:
		return unix.EEXIST
	case replaced == id:
		return nil
	default:
		if err := v.checkRemovable(replaced, replacedKind, isFolder); err != nil {
			return err
		}
	}
	if err := v.nodes.moveEntry(from, to); err != nil {
		return err
	}
	_, err = v.nodes.change(id, func(a *attributes) { a.Parent = to.folder })
	if err != nil && isFolder {
		// With a wrong parent, a folder could be moved into itself.
		return errors.Join(err, v.nodes.moveEntry(to, from))
	}
	if replaced != 0 {
		err = errors.Join(err, v.unnamed(replaced))
	}
	return err
}

// rewrite runs work on a file that then has the length which newSize gives.
func (v *volume) rewrite(id uint64, newSize func(*openNode) int64, work func(*openNode) error) error {
	n, err := v.nodes.open(id, unix.O_RDWR)
	if err != nil {
		return err
	}
	defer n.close()
	if n.kind() != unix.S_IFREG {
		return unix.EINVAL
	}
	size := newSize(n)
	if size < 0 {
		return unix.EFBIG
	}
	if err := v.charge(usage{Bytes: size - n.size()}); err != nil {
		return err
	}
	v.beforeChange(id)
	if err = work(n); err != nil && n.refresh() == nil {
		v.used.Bytes, size = v.used.Bytes+n.size()-size, n.size()
	}
	if gone, found := v.removed[id]; found {
		v.removed[id] = removal{bytes: size, keepUntil: gone.keepUntil}
	}
	return err
}

func (v *volume) truncate(id uint64, size int64) error {
	return v.rewrite(id, func(*openNode) int64 { return size }, func(n *openNode) error { return unix.Ftruncate(n.fd, size) })
}

// extend makes a file at least so long.
func (v *volume) extend(id uint64, size int64) error {
	if size < 0 {
		return unix.EFBIG
	}
	return v.rewrite(id, func(n *openNode) int64 { return max(size, n.size()) },
		func(n *openNode) error { return unix.Ftruncate(n.fd, max(size, n.size())) })
}

func (v *volume) write(id uint64, data []byte, offset int64) error {
	if offset < 0 || offset > math.MaxInt64-int64(len(data)) {
		return unix.EFBIG
	}
	if err := v.store.checkReserve(v.nodes); err != nil || len(data) == 0 {
		return err
	}
	return v.rewrite(id, func(n *openNode) int64 { return max(n.size(), offset+int64(len(data))) },
		func(n *openNode) error { return n.writeAt(data, offset) })
}

// append writes at the file's end, which only the host knows. With the token of the last append, it writes where that did.
func (v *volume) append(id uint64, data []byte, token uint64) error {
	n, err := v.nodes.open(id, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer n.close()
	if n.AppendToken != token {
		n.AppendToken, n.AppendOffset = token, n.size()
		if err := n.store(); err != nil {
			return err
		}
	}
	return v.write(id, data, n.AppendOffset)
}
