package layer

import (
	"iter"
	"os"
	"time"

	"github.com/glovebox/glovebox/services/guest/changes"
	"github.com/glovebox/glovebox/services/guest/etc"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// runDir is in memory. Its folders belong in layers all the same, since a boot makes those of the image again.
const runDir = "/run"

// tracker follows all that belongs in layers.
type tracker struct{ root, run *changes.Tracker }

func newTracker(maxBytes int, readSince time.Time) *tracker {
	onRoot := func(name string) bool { return guestlink.InLayers(name) && !etc.Owned(name) }
	inRun := func(name string) bool {
		info, err := os.Lstat(runDir + name)
		return err == nil && info.IsDir()
	}
	return &tracker{
		root: changes.TrackExactly("/", maxBytes, changes.Exactness{Follows: onRoot, ReadSince: readSince}),
		run:  changes.TrackExactly(runDir, maxBytes, changes.Exactness{Follows: inRun}),
	}
}

func (t *tracker) advance() (iter.Seq[changes.Change], error) {
	onRoot, err := t.root.Advance()
	if err != nil {
		return nil, err
	}
	inRun, err := t.run.Advance()
	return func(yield func(changes.Change) bool) {
		for change := range onRoot {
			if !yield(change) {
				return
			}
		}
		for change := range inRun {
			if change.Path = runDir + change.Path; !yield(change) {
				return
			}
		}
	}, err
}
