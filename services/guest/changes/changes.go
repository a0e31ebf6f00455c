// Package changes finds the paths on a filesystem that changed while a command ran.
package changes

import (
	"bytes"
	"cmp"
	"errors"
	"hash/maphash"
	"iter"
	"path"
	"slices"
	"time"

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

// ErrTooManyFiles means that a walk ran out of the memory that it may take.
var ErrTooManyFiles = errors.New("there are too many files to keep track of")

// Tracker compares two walks of a whole filesystem. Unlike a log of events, that works on every kernel and gives the
// net effect: a file that came and went is no change.
type Tracker struct {
	root     string
	maxBytes int
	exact    *Exactness
	seed     maphash.Seed
	before   []node
	err      error
}

// Exactness makes a tracker miss nothing that a copy of the filesystem would need. A directory is then modified by
// any change to it, and a walk fails on what it cannot read.
type Exactness struct {
	// Follows picks the paths to track, which begin with a slash that stands for the root.
	Follows func(name string) bool
	// ReadSince, if set, is for a kernel that can change a file without moving its ctime, once that has moved at all.
	// Each walk reads the contents and extended attributes of what was touched after this time.
	ReadSince time.Time
}

// Track follows the filesystem at root, without those mounted below it. A walk may take maxBytes of memory.
func Track(root string, maxBytes int) *Tracker {
	t := &Tracker{root: root, maxBytes: maxBytes, seed: maphash.MakeSeed()}
	t.before, t.err = t.walk()
	return t
}

// TrackExactly is like Track, but takes the filesystem for empty until the first Advance.
func TrackExactly(root string, maxBytes int, exact Exactness) *Tracker {
	return &Tracker{root: root, maxBytes: maxBytes, exact: &exact, seed: maphash.MakeSeed()}
}

// Change is a path that differs between two walks. It begins with a slash that stands for the root.
type Change struct {
	Path string
	Kind guestv1.FileChange_Kind
	// Implied marks a deletion that follows from the deletion or replacement of a directory.
	Implied bool
}

// Advance walks the filesystem and returns how it differs from the last walk, each directory before its entries.
func (t *Tracker) Advance() (iter.Seq[Change], error) {
	before := t.before
	after, err := t.walk()
	if err = cmp.Or(t.err, err); err != nil {
		return nil, err
	}
	t.before = after
	return func(yield func(Change) bool) { compare("/", before, after, false, yield) }, nil
}

// Changes compares the filesystem with what it was. Of one too large to walk, the list is empty and truncated.
func (t *Tracker) Changes() List {
	all, err := t.Advance()
	if err != nil {
		return List{Truncated: true}
	}
	var list List
	for change := range all {
		if list.Truncated = len(list.Items) == maxItems || list.Bytes > maxListBytes; list.Truncated {
			break
		}
		name := path.Join(t.root, change.Path)
		list.Items = append(list.Items, &guestv1.FileChange{Path: []byte(name), Kind: change.Kind})
		list.Bytes += len(name) + itemOverhead
	}
	slices.SortFunc(list.Items, func(a, b *guestv1.FileChange) int { return bytes.Compare(a.GetPath(), b.GetPath()) })
	return list
}

// compare returns false once yield has.
func compare(dir string, before, after []node, dirGone bool, yield func(Change) bool) bool {
	for len(before) > 0 || len(after) > 0 {
		var was, is node
		var kind guestv1.FileChange_Kind
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].name < after[0].name:
			was, before, kind = before[0], before[1:], guestv1.FileChange_KIND_DELETED
		case len(before) == 0 || after[0].name < before[0].name:
			is, after, kind = after[0], after[1:], guestv1.FileChange_KIND_CREATED
		default:
			was, is, before, after, kind = before[0], after[0], before[1:], after[1:], guestv1.FileChange_KIND_MODIFIED
		}
		changed := kind != guestv1.FileChange_KIND_MODIFIED || was.state != is.state
		if !changed && len(was.children)+len(is.children) == 0 {
			continue
		}
		name := path.Join(dir, cmp.Or(was.name, is.name))
		if changed && !yield(Change{Path: name, Kind: kind, Implied: dirGone}) {
			return false
		}
		if !is.mountPoint && !compare(name, was.children, is.children, !is.directory, yield) {
			return false
		}
	}
	return true
}
