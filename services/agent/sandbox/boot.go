package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// maxBootImages bounds the cache, since tenants choose the sizes that are part of its key.
const maxBootImages = 16

// borrowBootImage returns an image of the sandbox's template just after a boot, or nil if the sandbox should boot by
// itself. Where memory is shared, a restore is far quicker than a boot, and leaves less to write at the first save.
func (s *sandbox) borrowBootImage(ctx context.Context) (*image.Image, error) {
	shape := s.current().Shape
	runtime, err := s.manager.offeredDriver(shape.Runtime)
	if err != nil {
		return nil, err
	}
	info := runtime.Info()
	if !slices.Contains(info.Capabilities, driver.SharedMemory) {
		return nil, nil //nolint:nilnil // No image is the answer.
	}
	key := sha256.Sum256(fmt.Append(nil, shape, info.Build, info.Platform))
	dir := filepath.Join(s.manager.config.DataDir, bootDir, fmt.Sprintf("%x", key[:16]))
	for try := 0; ; try++ {
		err := cache.Fill(ctx, dir, func(ctx context.Context, target string) error {
			return s.manager.makeBootImage(ctx, shape, target)
		})
		if err != nil {
			return nil, err
		}
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // For evictBootImages.
		borrowed, err := s.borrow(ctx, dir, false)
		if try > 0 || !errors.Is(err, os.ErrNotExist) && !problem.Is(err, problem.SnapshotDamaged) {
			return borrowed, err
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
}

func (m *Manager) makeBootImage(ctx context.Context, shape image.Shape, target string) error {
	m.evictBootImages()
	return m.withScratch(ctx, shape, func(ctx context.Context, s *sandbox) error {
		if err := s.boot(ctx, nil); err != nil {
			return err
		}
		// A first command reads in what every later one needs. A template with no shell does without.
		_, _ = s.machine.guest.processes.Exec(ctx, &guestv1.ExecRequest{
			Id: ids.New(), Command: &guestv1.Command{Shell: "true", TimeoutMs: uint64(guestTimeout.Milliseconds())},
		})
		saved, err := s.save(ctx, driver.SaveOptions{Memory: true, Disk: true}, false)
		if err != nil {
			return err
		}
		if err := saved.Seal(ctx); err != nil {
			return err
		}
		return os.Rename(saved.Dir, target)
	})
}

// withScratch lends a sandbox that belongs to no tenant and never leaves the state starting.
func (m *Manager) withScratch(ctx context.Context, shape image.Shape, use func(context.Context, *sandbox) error) error {
	s, err := m.findOrAdd(ids.New(), record{Shape: shape, State: starting})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	if err = s.acquire(aChange); err == nil {
		if err = s.makeDir(); err == nil {
			err = use(ctx, s)
		}
		s.endLife(errDeleted)
		s.release()
	}
	return errors.Join(err, s.destroy())
}

// evictBootImages makes room for one more. Machines that run on an image keep their own links to it.
func (m *Manager) evictBootImages() {
	dir := filepath.Join(m.config.DataDir, bootDir)
	entries, _ := os.ReadDir(dir)
	var images []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasSuffix(entry.Name(), partialSuffix) {
			images = append(images, info)
		}
	}
	slices.SortFunc(images, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range images[min(len(images), maxBootImages-1):] {
		_ = os.RemoveAll(filepath.Join(dir, old.Name())) // What is left fails its check, and is made again.
	}
}
