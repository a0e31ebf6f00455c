// Package changes finds the paths on a filesystem that changed while a command ran.
package changes

import (
	"bytes"
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	maxItems     = 10_000
	maxListBytes = 4 << 20
	// itemOverhead is about what an item takes in memory, besides its path.
	itemOverhead = 96
)

// List is a bounded list of changes, sorted by path. A directory is not modified by a change to its entries.
type List struct {
	Items     []*guestv1.FileChange
	Truncated bool
	// Bytes is about how much memory the items take.
	Bytes int
}

// Tracker compares two walks of a whole filesystem. Unlike a log of events, that works on every kernel and gives the
// net effect: a file that came and went is no change.
type Tracker struct {
	root     string
	maxBytes int
	seed     maphash.Seed
	before   []node
	whole    bool
}

// Track follows the filesystem at root, without those mounted below it. A walk may take maxBytes of memory.
func Track(root string, maxBytes int) *Tracker {
	t := &Tracker{root: root, maxBytes: maxBytes, seed: maphash.MakeSeed()}
	t.before, t.whole = t.walk()
	return t
}

// Changes compares the filesystem with what it was. Of one too large to walk, the list is empty and truncated.
func (t *Tracker) Changes() List {
	after, whole := t.walk()
	if !whole || !t.whole {
		return List{Truncated: true}
	}
	var list List
	list.compare(t.root, t.before, after)
	slices.SortFunc(list.Items, func(a, b *guestv1.FileChange) int { return bytes.Compare(a.GetPath(), b.GetPath()) })
	return list
}

func (l *List) add(name string, kind guestv1.FileChange_Kind) {
	if len(l.Items) == maxItems || l.Bytes > maxListBytes {
		l.Truncated = true
		return
	}
	l.Items = append(l.Items, &guestv1.FileChange{Path: []byte(name), Kind: kind})
	l.Bytes += len(name) + itemOverhead
}

func (l *List) compare(dir string, before, after []node) {
	for (len(before) > 0 || len(after) > 0) && !l.Truncated {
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
			l.add(gone, guestv1.FileChange_KIND_DELETED)
			l.compare(gone, before[0].children, nil)
			before = before[1:]
		case order > 0:
			made := path.Join(dir, after[0].name)
			l.add(made, guestv1.FileChange_KIND_CREATED)
			l.compare(made, nil, after[0].children)
			after = after[1:]
		default:
			was, is := before[0], after[0]
			if was.state != is.state {
				l.add(path.Join(dir, is.name), guestv1.FileChange_KIND_MODIFIED)
			}
			if len(was.children)+len(is.children) > 0 {
				l.compare(path.Join(dir, is.name), was.children, is.children)
			}
			before, after = before[1:], after[1:]
		}
	}
}
