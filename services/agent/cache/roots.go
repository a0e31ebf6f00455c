package cache

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/imagestore"
)

const (
	// foreignPrefix begins the names of root filesystems that came with saved memory. No new machine starts on one,
	// since another host made it.
	foreignPrefix = "foreign-"

	descriptionFile, descriptionVersion = "image.json", 1
)

// EROFSCopies returns the paths of the read-only root filesystems of a template that the host has.
func (t *Templates) EROFSCopies(digest string) []string {
	return t.paths(digest, func(name string) bool { return name == erofsFile || strings.HasPrefix(name, foreignPrefix) })
}

// Ext4Copies is the same for disks.
func (t *Templates) Ext4Copies(digest string) []string {
	return t.paths(digest, func(name string) bool { return name == ext4File })
}

func (t *Templates) paths(digest string, wanted func(name string) bool) (paths []string) {
	entries, _ := os.ReadDir(t.path(digest, "")) // There may be none.
	for _, entry := range entries {
		if wanted(entry.Name()) {
			paths = append(paths, t.path(digest, entry.Name()))
		}
	}
	return paths
}

// KeepForeign links a root filesystem that was fetched, so that further sandboxes from the same host share it.
func (t *Templates) KeepForeign(digest, id, path string) {
	fetched, _ := os.Stat(path) // With no answer it is the same as no other.
	if own, err := os.Stat(t.path(digest, erofsFile)); err == nil && os.SameFile(own, fetched) {
		return
	}
	target := t.path(digest, foreignPrefix+id+filepath.Ext(erofsFile))
	if os.MkdirAll(filepath.Dir(target), 0o700) == nil {
		_ = os.Link(path, target) // It may be there already, and is only a saving.
	}
}

// DropForeign removes the fetched root filesystems that no machine or image has held for a while.
func (t *Templates) DropForeign(idle time.Duration) (err error) {
	names, _ := fs.Glob(os.DirFS(t.Dir), "*/"+foreignPrefix+"*") // It fails only for a malformed pattern.
	for _, name := range names {
		var stat syscall.Stat_t
		path := filepath.Join(t.Dir, name)
		if syscall.Stat(path, &stat) == nil && stat.Nlink == 1 && time.Since(time.Unix(stat.Ctim.Unix())) >= idle {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// Unpacked returns the templates of which the host has a root filesystem of its own, the last used first.
func (t *Templates) Unpacked() (digests []string) {
	for _, name := range NewestFirst(t.Dir) {
		digest := strings.Replace(name, "-", ":", 1)
		if digest != EmptyTemplate && len(t.paths(digest, func(name string) bool { return name == erofsFile || name == ext4File })) > 0 {
			digests = append(digests, digest)
		}
	}
	return digests
}

// NewestFirst returns the names in a folder by the time of their last change.
func NewestFirst(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // There may be none yet.
	changed := map[string]time.Time{}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil {
			names, changed[entry.Name()] = append(names, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return changed[b].Compare(changed[a]) })
	return names
}

type description struct {
	Version int              `json:"version"`
	Image   imagestore.Image `json:"image"`
}

// describe keeps a remote template's description on the host, whose sandboxes must not depend on the store being up.
func (t *Templates) describe(digest string) (imagestore.Image, error) {
	if t.Store.Source == nil {
		return t.Store.Image(digest)
	}
	var kept description
	path := t.path(digest, descriptionFile)
	if encoded, err := os.ReadFile(path); err == nil && versioned.Decode(encoded, descriptionVersion, &kept) == nil {
		return kept.Image, nil
	}
	image, err := t.Store.Image(digest)
	if err != nil {
		return image, err
	}
	encoded, err := json.Marshal(description{Version: descriptionVersion, Image: image})
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return image, err
	}
	return image, durable.WriteFile(path, encoded)
}
