package changes

import (
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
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

// walkTracker compares two walks of the whole filesystem, which works on any kernel.
type walkTracker struct {
	root   string
	seed   maphash.Seed
	before []node
}

func newWalkTracker(root string) *walkTracker {
	t := &walkTracker{root: root, seed: maphash.MakeSeed()}
	t.before = t.walk()
	return t
}

func (t *walkTracker) Changes() List {
	var list List
	compare(&list, t.root, t.before, t.walk())
	list.sort()
	return list
}

func (t *walkTracker) Close() { t.before = nil }

func (t *walkTracker) walk() []node {
	var stat unix.Stat_t
	if unix.Stat(t.root, &stat) != nil {
		return nil
	}
	w := walker{seed: t.seed, device: stat.Dev, block: make([]byte, 32<<10)}
	return w.directory(unix.AT_FDCWD, t.root, 0)
}

type walker struct {
	seed   maphash.Seed
	device uint64
	block  []byte
}

// directory passes over what vanishes while it looks.
func (w *walker) directory(parent int, name string, depth int) []node {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	names := readNames(fd, w.block)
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

func readNames(fd int, block []byte) []string {
	var names []string
	for {
		n, _ := unix.ReadDirent(fd, block)
		if n <= 0 {
			return names
		}
		_, _, names = unix.ParseDirent(block[:n], -1, names)
	}
}

func (w *walker) stateOf(stat *unix.Stat_t) uint64 {
	state := [7]int64{int64(stat.Mode), int64(stat.Uid), int64(stat.Gid)}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		state[3], state[4], state[5], state[6] = stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), int64(stat.Ino)
	}
	return maphash.Comparable(w.seed, state)
}

func compare(list *List, dir string, before, after []node) {
	for (len(before) > 0 || len(after) > 0) && !list.Truncated {
		var order int
		switch {
		case len(before) == 0:
			order = 1
		case len(after) == 0:
			order = -1
		default:
			order = strings.Compare(before[0].name, after[0].name)
		}
		switch {
		case order < 0:
			gone := path.Join(dir, before[0].name)
			list.add(gone, guestv1.FileChange_KIND_DELETED)
			compare(list, gone, before[0].children, nil)
			before = before[1:]
		case order > 0:
			made := path.Join(dir, after[0].name)
			list.add(made, guestv1.FileChange_KIND_CREATED)
			compare(list, made, nil, after[0].children)
			after = after[1:]
		default:
			was, is := before[0], after[0]
			if was.state != is.state {
				list.add(path.Join(dir, is.name), guestv1.FileChange_KIND_MODIFIED)
			}
			if len(was.children)+len(is.children) > 0 {
				compare(list, path.Join(dir, is.name), was.children, is.children)
			}
			before, after = before[1:], after[1:]
		}
	}
}
