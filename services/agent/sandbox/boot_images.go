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
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// The cache of boot images is bounded, since tenants choose the templates and sizes that make up its keys.
const (
	maxBootImages = 32
	// bootImagesShare is the part of the data folder's filesystem that they may take.
	bootImagesShare = 8
)

const restTime = 250 * time.Millisecond

var errAbandoned = errors.New("the start that was saving the boot has been given up")

// borrowBootImage returns an image of the sandbox's template just after its boot and startup, or nil if the sandbox
// should boot by itself.
func (s *sandbox) borrowBootImage(ctx context.Context) (*image.Image, error) {
	current := s.current()
	runtime, err := s.manager.offeredDriver(current.Shape.Runtime)
	if err != nil {
		return nil, err
	}
	plan, err := s.manager.startupOf(current.Shape.Template)
	if err != nil {
		return nil, err
	}
	info := runtime.Info()
	key := sha256.Sum256(fmt.Append(nil, current.Shape, info.Build, info.Platform))
	dir := filepath.Join(s.manager.config.DataDir, bootDir, fmt.Sprintf("%x", key[:16]))
	// Where memory is shared, a restore is far quicker than a boot, and leaves less to write at the first save.
	worthwhile := slices.Contains(info.Capabilities, driver.SharedMemory) ||
		slices.Contains(info.Capabilities, driver.MemorySnapshot) && !plan.empty()
	if current.ForBuild {
		_, err := os.Stat(dir)
		worthwhile = err == nil
	}
	for try := 0; worthwhile && !current.needsOwnBoot(plan); try++ {
		if err := s.manager.ensureBootImage(ctx, current.Shape, dir); errors.Is(err, syscall.ENOSPC) {
			break
		} else if err != nil {
			return nil, err
		}
		borrowed, err := s.borrow(ctx, dir, false)
		if try > 0 || !unusable(err) {
			return borrowed, err
		}
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	return nil, nil //nolint:nilnil // No image is the answer.
}

// ensureBootImage does its work only while ctx lasts, since a template's code may run only while a quota or an admin's pool
// allows for it. Another start that was waiting then begins again.
func (m *Manager) ensureBootImage(ctx context.Context, shape image.Shape, dir string) error {
	for {
		err := cache.Fill(ctx, dir, func(_ context.Context, target string) error {
			if err := m.makeBootImage(ctx, shape, target); err == nil || ctx.Err() == nil {
				return err
			}
			return errAbandoned
		})
		if !errors.Is(err, errAbandoned) || ctx.Err() != nil {
			return err
		}
	}
}

func (m *Manager) makeBootImage(ctx context.Context, shape image.Shape, target string) error {
	return m.withScratch(ctx, shape, func(ctx context.Context, s *sandbox) error {
		if err := s.boot(ctx, nil); err != nil {
			return err
		}
		s.warmUp(ctx)
		saved, err := s.save(ctx, driver.SaveOptions{Memory: true}, false)
		if err != nil {
			return err
		}
		if err := errors.Join(s.stop(), saved.Seal(ctx)); err != nil {
			return err
		}
		diskMiB, _, err := m.DiskMiB()
		if err != nil {
			return err
		}
		evictBootImages(filepath.Dir(target), maxBootImages-1, diskMiB<<20/bootImagesShare-saved.DataBytes())
		return os.Rename(saved.Dir, target)
	})
}

// comeToRest lets a quiesced guest close its connections and tidy up, which every machine from the image would
// otherwise do for itself while its first command waits.
func (s *sandbox) comeToRest() {
	s.machine.guest.transport.CloseIdleConnections()
	time.Sleep(restTime)
}

// warmUp runs a first command, which reads in what every later one needs. A template with no shell does without.
func (s *sandbox) warmUp(ctx context.Context) {
	ctx, cancel := s.machine.within(ctx, guestTimeout)
	defer cancel()
	_, _ = s.machine.guest.processes.Exec(ctx, &guestv1.ExecRequest{
		Id: ids.New(), Command: &guestv1.Command{Shell: "true", TimeoutMs: uint64(guestTimeout.Milliseconds())}, MaxOutputBytes: 1,
	})
}

// withScratch lends a sandbox that belongs to no tenant and never leaves the state starting.
func (m *Manager) withScratch(ctx context.Context, shape image.Shape, use func(context.Context, *sandbox) error) error {
	s, err := m.findOrAdd(ids.New(), 0, record{Shape: shape, State: starting, tenantless: true})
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

// evictBootImages keeps the images last used, as far as count and bytes allow. Machines that run on an image keep their
// own links to it.
func evictBootImages(dir string, count int, bytes int64) {
	entries, _ := os.ReadDir(dir)
	var images []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasSuffix(entry.Name(), cache.PartialSuffix) {
			images = append(images, info)
		}
	}
	slices.SortFunc(images, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range images {
		path := filepath.Join(dir, info.Name())
		if saved, err := image.Open(path); err == nil && count > 0 && saved.DataBytes() <= bytes {
			count, bytes = count-1, bytes-saved.DataBytes()
		} else {
			_ = os.RemoveAll(path) // What is left fails its check, and is made again.
		}
	}
}
