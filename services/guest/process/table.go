package process

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/guest/settings"
)

// table holds records by id, so that a repeated request finds what the first one started. It keeps a bounded number
// of the records that have ended.
type table[R any] struct {
	maxEnded int
	release  func(R) // Called, with the table locked, on a record that leaves.

	mu      sync.Mutex
	byID    map[string]*entry[R]
	ordered []*entry[R] // Oldest first, without those still being made.
	ended   []*entry[R] // In order of ending.
	dropped time.Time   // The latest beginning of a record that was forgotten for room.
}

type entry[R any] struct {
	id     string
	began  time.Time
	record R
	made   chan struct{} // Closed when making the record has succeeded or failed.
	valid  bool
}

func newTable[R any](maxEnded int, release func(R)) *table[R] {
	return &table[R]{maxEnded: maxEnded, release: release, byID: map[string]*entry[R]{}}
}

// obtain returns the entry for id, and whether this call made it. Of concurrent calls one runs create; if that
// fails, the next one tries.
func (t *table[R]) obtain(ctx context.Context, id string, create func() (R, error)) (_ *entry[R], created bool, _ error) {
	for {
		t.mu.Lock()
		found, known := t.byID[id]
		if !known {
			found = &entry[R]{id: id, began: settings.Now(), made: make(chan struct{})}
			t.byID[id] = found
		}
		t.mu.Unlock()
		if !known {
			err := t.fill(found, create)
			return found, err == nil, err
		}
		select {
		case <-found.made:
			if found.valid {
				return found, false, nil
			}
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

func (t *table[R]) fill(blank *entry[R], create func() (R, error)) error {
	defer close(blank.made)
	record, err := create()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		delete(t.byID, blank.id)
		return err
	}
	blank.record, blank.valid = record, true
	t.ordered = append(t.ordered, blank)
	return nil
}

func (t *table[R]) get(id string) (record R, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byID[id]; known != nil && known.valid {
		return known.record, true
	}
	return record, false
}

func (t *table[R]) list() []*entry[R] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.ordered)
}

// listEnded returns the entries that have ended, in that order.
func (t *table[R]) listEnded() []*entry[R] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.ended)
}

// markEnded makes room by forgetting the record that ended longest ago.
func (t *table[R]) markEnded(ended *entry[R]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = append(t.ended, ended)
	if len(t.ended) > t.maxEnded {
		if began := t.ended[0].began; began.After(t.dropped) {
			t.dropped = began
		}
		t.remove(t.ended[0])
	}
}

func (t *table[R]) lastDropped() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dropped
}

func (t *table[R]) forget(gone *entry[R]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(gone)
}

func (t *table[R]) remove(gone *entry[R]) {
	if t.byID[gone.id] != gone {
		return
	}
	delete(t.byID, gone.id)
	isGone := func(e *entry[R]) bool { return e == gone }
	t.ordered = slices.DeleteFunc(t.ordered, isGone)
	t.ended = slices.DeleteFunc(t.ended, isGone)
	t.release(gone.record)
}
