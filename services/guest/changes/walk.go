package changes

import (
	"cmp"
	"hash/maphash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// maxDepth keeps a walk's descriptors and stack bounded. No path that deep fits the kernel's limit on a path.
const maxDepth = 2048

// virtual names the top-level directories that are never part of the root filesystem.
var virtual = []string{"proc", "sys", "dev", "run", ".glovebox"}

// node is a file as a walk saw it.
type node struct {
	name     string
	state    uint64 // A hash of the attributes that a change would alter.
	children []node // In name order.
	// A mountPoint is a directory whose entries are hidden by another filesystem.
	directory, mountPoint bool
}

// nodeBytes is about what a node takes in memory, besides its name.
const nodeBytes = 64

func (t *Tracker) walk() ([]node, error) {
	var stat unix.Stat_t
	if err := unix.Stat(t.root, &stat); err != nil {
		return nil, err
	}
	w := walker{Tracker: t, device: stat.Dev, room: t.maxBytes, block: make([]byte, 128<<10)}
	nodes := w.directory(unix.AT_FDCWD, t.root, "/", 0)
	if w.room < 0 {
		return nil, ErrTooManyFiles
	}
	return nodes, w.failure
}

type walker struct {
	*Tracker
	device  uint64
	room    int
	block   []byte
	failure error
}

// failed reports whether there is an error. Only an exact walk minds: any other passes over what vanishes meanwhile.
func (w *walker) failed(at string, err error) bool {
	if err != nil && w.exact != nil {
		w.failure = cmp.Or(w.failure, error(&fs.PathError{Op: "read", Path: at, Err: err}))
	}
	return err != nil
}

func (w *walker) follows(dir, name string) bool {
	if w.exact != nil {
		return w.exact.Follows(path.Join(dir, name))
	}
	return dir != "/" || !slices.Contains(virtual, name)
}

// directory lists parent's entry called name, whose path from the root is dir.
func (w *walker) directory(parent int, name, dir string, depth int) []node {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if w.failed(dir, err) {
		return nil
	}
	defer unix.Close(fd)
	names := w.readNames(fd, dir)
	slices.Sort(names)
	nodes := make([]node, 0, len(names))
	for _, name := range names {
		var stat unix.Stat_t
		if !w.follows(dir, name) || w.failed(dir, unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)) {
			continue
		}
		found := node{name: name, state: w.stateOf(dir, name, &stat), directory: stat.Mode&unix.S_IFMT == unix.S_IFDIR}
		found.mountPoint = found.directory && stat.Dev != w.device
		if found.directory && !found.mountPoint && depth < maxDepth {
			found.children = w.directory(fd, name, path.Join(dir, name), depth+1)
		}
		nodes = append(nodes, found)
	}
	return nodes
}

// readNames returns nothing once the walk is out of room.
func (w *walker) readNames(fd int, dir string) []string {
	var names []string
	for w.room >= 0 {
		n, err := unix.ReadDirent(fd, w.block)
		if w.failed(dir, err) || n == 0 {
			return names
		}
		_, _, batch := unix.ParseDirent(w.block[:n], -1, nil)
		for _, name := range batch {
			w.room -= nodeBytes + len(name)
		}
		names = append(names, batch...)
	}
	return nil
}

func (w *walker) stateOf(dir, name string, stat *unix.Stat_t) uint64 {
	state := [8]int64{int64(stat.Mode), int64(stat.Uid), int64(stat.Gid)}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		state[3], state[4], state[5], state[6] = stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), int64(stat.Ino)
	}
	if w.exact != nil {
		state[5] = stat.Ctim.Nano()
		if since := w.exact.ReadSince; !since.IsZero() && stat.Ctim.Nano() >= since.UnixNano() {
			sum, err := w.contentsOf(path.Join(w.root, dir, name), stat)
			w.failed(path.Join(dir, name), err)
			state[7] = int64(sum)
		}
	}
	return maphash.Comparable(w.seed, state)
}

// contentsOf returns a hash of a file's extended attributes and bytes.
func (w *walker) contentsOf(name string, stat *unix.Stat_t) (uint64, error) {
	var sum maphash.Hash
	sum.SetSeed(w.seed)
	attributes, err := ExtendedAttributes(name)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		maphash.WriteComparable(&sum, [2]string{key, attributes[key]})
	}
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Size == 0 {
		return sum.Sum64(), err
	}
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	_, err = io.CopyBuffer(&sum, struct{ io.Reader }{file}, w.block) // The wrapper hides WriteTo and its own buffer.
	return sum.Sum64(), err
}
