// Package changes finds the paths on a filesystem that changed while a command ran.
package changes

import (
	"bytes"
	"slices"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	maxItems = 10_000
	maxBytes = 4 << 20
	// itemOverhead is about what an item takes in memory, besides its path.
	itemOverhead = 96
)

// Tracker follows one filesystem from the moment that it is made.
type Tracker interface {
	// Changes compares the filesystem with what it was. It may be called once.
	Changes() List
	Close()
}

// List is a bounded list of changes, sorted by path. A directory is not modified by a change to its entries.
type List struct {
	Items     []*guestv1.FileChange
	Truncated bool
	// Bytes is about how much memory the items take.
	Bytes int
}

// Track follows the filesystem at root, without those mounted below it.
func Track(root string) Tracker { return newWalkTracker(root) }

func (l *List) add(path string, kind guestv1.FileChange_Kind) {
	if len(l.Items) == maxItems || l.Bytes > maxBytes {
		l.Truncated = true
		return
	}
	l.Items = append(l.Items, &guestv1.FileChange{Path: []byte(path), Kind: kind})
	l.Bytes += len(path) + itemOverhead
}

func (l *List) sort() {
	slices.SortFunc(l.Items, func(a, b *guestv1.FileChange) int { return bytes.Compare(a.GetPath(), b.GetPath()) })
}
