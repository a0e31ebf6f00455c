package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Builds keeps private copies of the runtimes' programs. Saved memory fits only the build that wrote it, so an
// upgrade of Glovebox or of the host's packages must not take that build away.
type Builds struct {
	Dir string
}

// Pin copies files, given as name in the build to present path, and returns the build's id. If finish is not nil it
// may add what derives from them.
func (b Builds) Pin(ctx context.Context, runtime string, files map[string]string, finish func(dir string) error) (string, error) {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size, err := copyFrom(files[name], sum)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintf(sum, "\x00%s\x00%d\x00", name, size)
	}
	id := runtime + "-" + hex.EncodeToString(sum.Sum(nil)[:10])
	return id, Fill(ctx, b.Path(id), func(_ context.Context, dir string) error {
		for name, source := range files {
			if err := install(source, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if finish != nil {
			if err := finish(dir); err != nil {
				return err
			}
		}
		return openToAll(dir)
	})
}

// Path returns the folder of a build.
func (b Builds) Path(id string) string { return filepath.Join(b.Dir, id) }

// Keep removes all builds but those with the ids in used.
func (b Builds) Keep(used map[string]bool) error {
	return keep(b.Dir, func(id string) bool { return used[id] })
}

func install(source, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = copyFrom(source, file)
	return errors.Join(err, file.Close())
}

// openToAll lets the unprivileged users that runtimes become run a build, whatever the agent's umask.
func openToAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		return errors.Join(err, os.Chmod(path, 0o755))
	})
}

func copyFrom(source string, to io.Writer) (int64, error) {
	file, err := os.Open(source)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(to, file)
}
