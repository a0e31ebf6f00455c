package sandbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
)

// A snapshot's folder has one of these, which holds its key, once it is in the store.
const uploadedMark, fetchedMark = ".uploaded", ".fetched"

const (
	// The cache takes this part of the disk by default, and the templates' layers this part of the cache.
	cacheShare, layersShare = 4, 4
	// cacheIdleTime is for how long after its last use a copy counts as in use, unless its room is needed.
	cacheIdleTime = time.Minute
	// askTimeout bounds a question to the scheduler that something else waits for.
	askTimeout = 3 * time.Second
)

// storedCopy is an image on the host that has been sent to the store, or came from it.
type storedCopy struct {
	key, dir string
	used     time.Time
	// fetched marks a snapshot that nothing expects on this host.
	fetched bool
	// evict reports whether it removed the copy.
	evict func() (bool, error)
}

// storedCopies returns the longest unused first.
func (m *Manager) storedCopies() (copies []storedCopy) {
	add := func(held storedCopy) {
		if info, err := os.Stat(held.dir); err == nil {
			held.used = info.ModTime()
			copies = append(copies, held)
		}
	}
	snapshotIDs, _ := m.Snapshots() // What cannot be listed is not evicted.
	for _, id := range snapshotIDs {
		for _, mark := range []string{fetchedMark, uploadedMark} {
			if key, err := os.ReadFile(filepath.Join(m.snapshotDir(id), mark)); err == nil {
				add(storedCopy{key: string(key), dir: m.snapshotDir(id), fetched: mark == fetchedMark, evict: func() (bool, error) {
					return true, m.removeSnapshot(id)
				}})
				break
			}
		}
	}
	for _, s := range m.all() {
		if held := s.current(); held.State == paused && held.Image != "" && held.StoredKey != "" {
			add(storedCopy{key: held.StoredKey, dir: s.imageDir(held.Image), evict: func() (bool, error) { return s.evict(held.StoredKey) }})
		}
	}
	slices.SortFunc(copies, func(a, b storedCopy) int { return a.used.Compare(b.used) })
	return copies
}

// evict removes a paused sandbox's image, unless it is being used or is no longer what the key names.
func (s *sandbox) evict(storedKey string) (bool, error) {
	if !s.acquireIfFree() {
		return false, nil
	}
	defer s.release()
	if current := s.current(); current.State != paused || current.StoredKey != storedKey {
		return false, nil
	}
	if err := s.update(func(r *record) { r.Image = "" }); err != nil {
		return false, err
	}
	s.tidy()
	return true, nil
}

// evictCopies removes idle copies, the longest unused first, until enough accepts the size of the rest. A copy is safe
// in the store only while a row holds its key, which the scheduler alone can tell.
func (m *Manager) evictCopies(ctx context.Context, idle time.Duration, enough func(bytes int64) bool) error {
	copies := m.storedCopies()
	if len(copies) == 0 || m.config.Store == nil {
		return nil
	}
	var keys []string
	for _, held := range copies {
		keys = append(keys, held.key)
	}
	kept, err := m.config.Store.Kept(ctx, keys)
	if err != nil {
		return err
	}
	var total int64
	sizes := map[string]int64{}
	for _, held := range copies {
		if saved, unreadable := image.Open(held.dir); unreadable == nil && kept[held.key] {
			sizes[held.dir] = saved.DataBytes()
			total += saved.DataBytes()
		}
	}
	for _, held := range copies {
		// A fetched snapshot that is not kept has been deleted.
		unwanted := !kept[held.key] && held.fetched || kept[held.key] && !enough(total)
		if info, gone := os.Stat(held.dir); !unwanted || gone != nil || time.Since(info.ModTime()) < idle {
			continue
		}
		evicted, failure := held.evict()
		if err = errors.Join(err, failure); evicted && failure == nil {
			total -= sizes[held.dir]
		}
	}
	return err
}

// cacheMiB returns the bound of the cache.
func (m *Manager) cacheMiB() int64 {
	totalMiB, _, _ := m.DiskMiB() // A disk that cannot tell its size gets no cache.
	return cmp.Or(m.config.CacheMiB, totalMiB/cacheShare)
}

// TrimCache brings the copies of what is in the store within their bound. The manager does so every minute.
func (m *Manager) TrimCache(ctx context.Context) error {
	templates := m.host.Templates
	bound := (m.cacheMiB() - templates.Store.CacheMiB) << 20
	err := m.evictCopies(ctx, cacheIdleTime, func(bytes int64) bool { return bytes <= bound && m.diskIsRoomy() })
	return errors.Join(err, templates.DropForeign(templateIdleTime), templates.Store.Trim())
}

func (m *Manager) tendCache() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-time.After(cacheIdleTime):
		}
		if err := m.TrimCache(m.life); err != nil && m.life.Err() == nil {
			slog.Warn("cannot trim the cache of the object store", "error", err)
		}
	}
}

// freeCache evicts copies until so much of the disk is free, or none is left that may go.
func (m *Manager) freeCache(neededMiB int64) error {
	if m.hasFree(neededMiB) {
		return nil
	}
	ctx, cancel := context.WithTimeout(m.life, askTimeout)
	defer cancel()
	// A copy that was only just fetched or touched is about to be linked.
	err := m.evictCopies(ctx, time.Second, func(int64) bool { return m.hasFree(neededMiB) })
	return errors.Join(err, m.host.Templates.DropForeign(0))
}
