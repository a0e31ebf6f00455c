package cache

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/imagestore"
)

// A tenant pays once for a layer, but a host makes a whole root filesystem for each version that has it. So no quota
// bounds this cache, and the disk's free space must.

// use returns the path of a root filesystem, and notes the time for Evict.
func (t *Templates) use(digest, name string) string {
	t.evicting.RLock()
	defer t.evicting.RUnlock()
	path := t.path(digest, name)
	_ = os.Chtimes(filepath.Dir(path), time.Time{}, time.Now()) // One that is missing is about to be made.
	return path
}

// Evict removes root filesystems, the longest unused first, until there is enough room. It spares the templates in
// used, and those asked for since a time, which must be no later than when the caller began to collect used.
func (t *Templates) Evict(used map[string]bool, since time.Time, enough func() bool) (err error) {
	entries, _ := os.ReadDir(t.Dir) // There may be none yet.
	var unused []fs.FileInfo
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && !used[strings.Replace(entry.Name(), "-", ":", 1)] {
			unused = append(unused, info)
		}
	}
	slices.SortFunc(unused, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range unused {
		if enough() {
			break
		}
		err = errors.Join(err, t.evict(filepath.Join(t.Dir, info.Name()), since))
	}
	return err
}

func (t *Templates) evict(dir string, since time.Time) error {
	t.evicting.Lock()
	defer t.evicting.Unlock()
	if info, gone := os.Stat(dir); gone == nil && info.ModTime().Before(since) {
		return errors.Join(os.RemoveAll(filepath.Join(dir, erofsFile)), os.RemoveAll(filepath.Join(dir, ext4File)))
	}
	return nil
}

// claimRoom sets aside what an image's tree and the filesystem made of it may take. It waits while others are in the way.
func (t *Templates) claimRoom(ctx context.Context, image imagestore.Image) (release func(), err error) {
	if t.MakeRoom == nil {
		return func() {}, nil
	}
	var bytes int64
	for _, layer := range image.Layers {
		size, err := t.unpackedBytes(layer)
		if err != nil {
			return nil, err
		}
		bytes += 2 * size
	}
	for {
		t.claiming.Lock()
		others := t.claimed.Load()
		if err = t.MakeRoom(others + bytes); err == nil {
			t.claimed.Add(bytes)
		}
		t.claiming.Unlock()
		if err == nil {
			return func() { t.claimed.Add(-bytes) }, nil
		} else if others == 0 {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(time.Second):
		}
	}
}

// unpackedBytes counts a sparse file in full, since it is unpacked so.
func (t *Templates) unpackedBytes(layer imagestore.Blob) (bytes int64, err error) {
	file, err := t.Store.Open(layer.Digest)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for entries := tar.NewReader(file); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return bytes, nil
		} else if err != nil {
			return 0, err
		}
		bytes += header.Size + blockBytes
	}
}
