package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxSeedImages is how many of a tenant's images on the host are searched for chunks.
const maxSeedImages = 8

// unusable reports whether an image that failed so is worth fetching anew.
func unusable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || problem.Is(err, problem.SnapshotDamaged)
}

// readIndex returns the index of what a sandbox or a snapshot has in the store.
func (s *sandbox) readIndex(ctx context.Context, ownerID, storedKey string, diskOnly bool) (*image.Index, chunks.Key, error) {
	key, err := chunks.ParseKey(storedKey)
	switch {
	case err != nil:
		return nil, key, err
	case key.OwnerID != ownerID:
		return nil, key, problem.New(problem.InvalidRequest, "the stored key is not that of %s", ownerID)
	case s.manager.config.Store == nil:
		return nil, key, errNoStore
	}
	encoded, err := s.manager.config.Store.Index(ctx, s.id, key)
	if err != nil {
		return nil, key, err
	}
	index, err := image.ReadIndex(encoded, diskOnly)
	if err == nil && ownerID == s.id && s.current().Arriving {
		err = s.settleIn(index)
	}
	return index, key, err
}

// fetch makes in dir the image that a sandbox or a snapshot has in the store, if the sandbox can start from it.
func (s *sandbox) fetch(ctx context.Context, ownerID, storedKey, dir string, diskOnly bool) (_ *image.Image, err error) {
	ctx, end := s.step(ctx, "fetch")
	defer func() {
		if end(err); problem.Is(err, problem.Unavailable) && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot fetch a saved state", "sandbox", s.id, "error", err)
		}
	}()
	m := s.manager
	index, key, err := s.readIndex(ctx, ownerID, storedKey, diskOnly)
	if err != nil {
		return nil, err
	}
	if err := m.checkCompatible(&image.Image{Manifest: index.Manifest}, s.current().Shape); err != nil {
		return nil, err
	}
	fetched, err := index.Assemble(ctx, dir, image.Supply{
		Seeds: m.seedsFor(ctx, key.TenantID, index),
		Download: func(ctx context.Context, digests []chunks.Digest, bytes int64, take func(chunks.Digest, []byte) error) error {
			defer m.arrivingBytes.Add(-bytes)
			if err := m.makeRoomFor("fetching a saved state", m.arrivingBytes.Add(bytes)); err != nil {
				return err
			}
			return m.config.Store.Download(ctx, s.id, digests, take)
		},
	})
	if root, found := index.Files[image.RootFile]; found && err == nil {
		m.host.Templates.KeepForeign(index.Shape.Template, root.ID(), fetched.Path(image.RootFile))
	}
	if damage, ok := problem.As(err); ok && damage.Code == problem.SnapshotDamaged && index.Build != "" {
		err = problem.New(damage.Code, `%s; "memory": false may start from the disk alone`, damage.Detail)
	}
	return fetched, err
}

// seedsFor returns the template's root filesystems, and the tenant's own images of it. Another tenant's will not do, or
// an index could ask for their data by its digest.
func (m *Manager) seedsFor(ctx context.Context, tenantID string, index *image.Index) (seeds []image.Seed) {
	template := index.Shape.Template
	var roots []string
	if _, found := index.Files[image.RootFile]; found {
		roots = m.host.Templates.EROFSCopies(template)
	} else if slices.ContainsFunc(slices.Collect(maps.Keys(index.Files)), func(name string) bool { return filepath.Ext(name) == ".ext4" }) {
		roots = m.host.Templates.Ext4Copies(template)
	}
	for _, path := range roots {
		if seed, err := image.SeedAt(ctx, path); err == nil {
			seeds = append(seeds, seed)
		}
	}
	images := 0
	for _, held := range slices.Backward(m.storedCopies()) {
		if key, _ := chunks.ParseKey(held.key); key.TenantID != tenantID || images == maxSeedImages {
			continue
		}
		if relative, err := image.Open(held.dir); err == nil && relative.Shape.Template == template {
			seeds, images = append(seeds, relative.Seeds()...), images+1
		}
	}
	return seeds
}

// borrowPaused is borrow for the image of a paused sandbox, wherever it is. With inStore, a damaged one is fetched anew.
func (s *sandbox) borrowPaused(ctx context.Context, diskOnly, inStore bool) (*image.Image, error) {
	current := s.current()
	if current.Image != "" {
		if borrowed, err := s.borrow(ctx, s.imageDir(current.Image), diskOnly); !inStore || !unusable(err) {
			return borrowed, err
		}
	}
	return s.fetch(ctx, s.id, current.StoredKey, s.newImageDir(), diskOnly)
}

// pausedImage returns the image of a paused sandbox. One that has to be fetched stays, unless it is the disk alone.
func (s *sandbox) pausedImage(ctx context.Context, diskOnly bool) (*image.Image, error) {
	current := s.current()
	if current.Image != "" {
		return image.Open(s.imageDir(current.Image))
	}
	fetched, err := s.fetch(ctx, s.id, current.StoredKey, s.newImageDir(), diskOnly)
	if err != nil || diskOnly {
		return fetched, err
	}
	return fetched, s.update(func(r *record) { r.Image = imageName(fetched) })
}

// borrowStoredSnapshot is borrow for a snapshot of which the host has no sound copy.
func (s *sandbox) borrowStoredSnapshot(ctx context.Context, id, storedKey string, diskOnly bool) (*image.Image, error) {
	if diskOnly {
		// It must work whatever has become of the memory, and the cache holds only whole snapshots.
		return s.fetch(ctx, id, storedKey, s.newImageDir(), true)
	}
	for {
		fetcher, err := s.manager.fetches.do(ctx, id, func() (*sandbox, error) { return s, s.cacheSnapshot(ctx, id, storedKey) }, keepNothing)
		if err == nil {
			return s.borrow(ctx, s.manager.snapshotDir(id), false)
		}
		// The failure may have been that of another sandbox, which was deleted meanwhile.
		if fetcher == nil || fetcher == s || fetcher.ended() == nil && !problem.Is(err, problem.Forbidden) {
			return nil, err
		}
	}
}

func (s *sandbox) cacheSnapshot(ctx context.Context, id, storedKey string) error {
	m := s.manager
	if found, err := image.Open(m.snapshotDir(id)); err == nil && found.Sealed() && found.Verify(ctx) == nil {
		return nil
	}
	staged, err := s.fetch(ctx, id, storedKey, m.newStagingDir(), false)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged.Dir)
	if err := durable.WriteFile(staged.Path(fetchedMark), []byte(storedKey)); err != nil {
		return err
	}
	if err := m.removeSnapshot(id); err != nil {
		return err
	}
	return m.publishSnapshot(id, staged.Dir)
}

// touch notes that an image is in use, which keeps it from eviction.
func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) }
