package changes

import (
	"hash/maphash"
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
}

// nodeBytes is about what a node takes in memory, besides its name.
const nodeBytes = 56

func (t *Tracker) walk() (nodes []node, whole bool) {
	var stat unix.Stat_t
	if unix.Stat(t.root, &stat) != nil {
		return nil, false
	}
	w := walker{seed: t.seed, device: stat.Dev, room: t.maxBytes, block: make([]byte, 32<<10)}
	nodes = w.directory(unix.AT_FDCWD, t.root, 0)
	if w.room < 0 {
		return nil, false
	}
	return nodes, true
}

type walker struct {
	seed   maphash.Seed
	device uint64
	room   int
	block  []byte
}

// directory passes over what vanishes while it looks.
func (w *walker) directory(parent int, name string, depth int) []node {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	names := w.readNames(fd)
	slices.Sort(names)
	nodes := make([]node, 0, len(names))
	for _, name := range names {
		var stat unix.Stat_t
		if depth == 0 && slices.Contains(virtual, name) || unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		found := node{name: name, state: w.stateOf(&stat)}
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Dev == w.device && depth < maxDepth {
			found.children = w.directory(fd, name, depth+1)
		}
		nodes = append(nodes, found)
	}
	return nodes
}

// readNames returns nothing once the walk is out of room.
func (w *walker) readNames(fd int) []string {
	var names []string
	for w.room >= 0 {
		n, _ := unix.ReadDirent(fd, w.block)
		if n <= 0 {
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

func (w *walker) stateOf(stat *unix.Stat_t) uint64 {
	state := [7]int64{int64(stat.Mode), int64(stat.Uid), int64(stat.Gid)}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		state[3], state[4], state[5], state[6] = stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), int64(stat.Ino)
	}
	return maphash.Comparable(w.seed, state)
}
