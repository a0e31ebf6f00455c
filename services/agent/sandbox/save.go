package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// imagePrefix begins the names of the images in a sandbox's folder. tidy removes those that the record does not name.
const imagePrefix = "image-"

func (s *sandbox) imageDir(name string) string { return filepath.Join(s.dir, name) }
func (s *sandbox) newImageDir() string         { return s.imageDir(imagePrefix + ids.New()) }
func imageName(saved *image.Image) string      { return filepath.Base(saved.Dir) }

// savedMachine is an image that was just written.
type savedMachine struct {
	*image.Image
	driver.Saved
	stoppedAt time.Time
}

// save writes the running machine to a new image, which is not yet sealed. Whether or not that works, the caller
// must then end the machine or let it proceed.
//
// With evenIfSilent it saves the memory of a guest that does not answer. That loses nothing, though the disk alone
// may then lack the last writes.
func (s *sandbox) save(ctx context.Context, options driver.SaveOptions, evenIfSilent bool) (_ savedMachine, err error) {
	ctx, end := s.step(ctx, "save")
	defer func() { end(err) }()
	vm := s.machine
	info := vm.driver.Info()
	if !slices.Contains(info.Capabilities, driver.MemorySnapshot) {
		options.Memory = false
	}
	// Where the disk is a clone, every image has it, and so it must lack no write.
	options.Disk = options.Disk || !options.Memory || slices.Contains(info.Capabilities, driver.SharedMemory)
	saved := savedMachine{Image: &image.Image{
		Dir:      s.newImageDir(),
		Manifest: image.Manifest{Shape: vm.Shape, Generation: s.current().Generation},
	}}
	if options.Memory {
		saved.Build, saved.Platform = vm.Build, info.Platform
	}
	if err := s.checkRoom(options, vm.Shape); err != nil {
		return saved, err
	}
	if err := os.Mkdir(saved.Dir, 0o700); err != nil {
		return saved, err
	}
	saved.Saved, err = vm.driver.Save(ctx, vm.Machine, saved.Dir, options, func() error {
		saved.stoppedAt = time.Now()
		err := s.quiesce(ctx, options.Disk)
		if s.current().tenantless {
			s.comeToRest()
		}
		if err != nil && evenIfSilent && options.Memory {
			slog.WarnContext(ctx, "saving a guest that does not answer", "sandbox", s.id, "error", err)
			return ctx.Err()
		}
		return err
	})
	if err == nil {
		// How much a runtime that copies the disk writes is known only now.
		err = s.checkRoom(driver.SaveOptions{}, vm.Shape)
	}
	if err == nil {
		err = saved.Describe()
	}
	if err != nil {
		// The room is needed at once if it was a full disk that stopped the save.
		return saved, errors.Join(err, os.RemoveAll(saved.Dir))
	}
	return saved, nil
}

func (s *sandbox) checkRoom(options driver.SaveOptions, shape image.Shape) error {
	var neededMiB int64
	if options.Memory {
		neededMiB = shape.MemoryMiB
	}
	if s.manager.config.DiskReserveMiB > 0 && !s.current().tenantless {
		s.manager.giveWay(need{diskMiB: neededMiB})
	}
	return s.manager.makeRoomFor("saving a sandbox", neededMiB<<20)
}

// capture saves the running machine and lets it go on.
func (s *sandbox) capture(ctx context.Context, options driver.SaveOptions) (*image.Image, error) {
	if options.Memory {
		release, err := s.keepUploadsOut(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	saved, err := s.save(ctx, options, false)
	if err == nil && saved.Replace && s.update(func(r *record) { r.Image = imageName(saved.Image) }) == nil {
		if err := s.replace(ctx, saved.Image); err != nil {
			return nil, err
		}
	} else {
		s.proceed(ctx)
	}
	if err != nil {
		return nil, err
	}
	if current := s.current(); current.State != running {
		return nil, current.refusal()
	}
	saved.StoppedMicros = time.Since(saved.stoppedAt).Microseconds()
	return saved.Image, nil
}

// proceed lets the machine go on after a save. A guest that does not answer has only itself to blame, and thaws its
// processes by itself in time.
func (s *sandbox) proceed(ctx context.Context) {
	if s.life.Err() != nil {
		return
	}
	if ctx.Err() != nil {
		ctx = s.life // The save may have failed for lack of time.
	}
	ctx, cancel := s.machine.within(ctx, 2*guestTimeout)
	defer cancel()
	err := s.machine.driver.Continue(ctx, s.machine.Machine)
	if err == nil {
		err = s.configure(ctx)
	}
	if s.machine.exited() {
		s.fail(s.causeOfDeath())
	} else if err != nil && s.life.Err() == nil {
		slog.Error("cannot let a sandbox go on", "sandbox", s.id, "error", err)
	}
}

// replace moves the stopped machine onto the image that was just saved from it, keeping its link and connections.
func (s *sandbox) replace(ctx context.Context, saved *image.Image) error {
	// The new machine answers before the record stops naming the image, to which a new agent would go back.
	s.gate.hold()
	vm := s.machine
	vm.unwatch()
	err := vm.Cgroup.Kill(ctx)
	if err == nil {
		err = os.RemoveAll(vm.Dir)
	}
	if err == nil {
		err = s.launch(ctx, saved)
	}
	if err == nil {
		err = s.update(func(r *record) { r.Image = "" }) // Its sampling goes on.
	}
	if err != nil {
		return s.goBack(ctx, saved)
	}
	s.gate.open(vm.guest)
	return nil
}

// borrow links an image into the sandbox's folder, where nothing else can delete it, and checks that it can start.
func (s *sandbox) borrow(ctx context.Context, dir string, diskOnly bool) (*image.Image, error) {
	touch(dir)
	source, err := image.Open(dir)
	if err != nil {
		return nil, err
	}
	borrowed, err := source.Link(s.newImageDir(), diskOnly)
	if err != nil {
		return nil, err
	}
	if err := s.manager.checkCompatible(borrowed, s.current().Shape); err != nil {
		return nil, err
	}
	return borrowed, borrowed.Verify(ctx)
}

func (s *sandbox) borrowSnapshot(ctx context.Context, id, storedKey string, diskOnly bool) (*image.Image, error) {
	if !ids.Valid(id) {
		return nil, problem.New(problem.InvalidRequest, "%q is not an id", id)
	}
	borrowed, err := s.borrow(ctx, s.manager.snapshotDir(id), diskOnly)
	if err == nil && !borrowed.Sealed() {
		err = problem.New(problem.SnapshotDamaged, "the manifest of snapshot %s has lost its checksums", id)
	}
	if storedKey != "" && unusable(err) && !s.manager.buried(id) {
		borrowed, err = s.borrowStoredSnapshot(ctx, id, storedKey, diskOnly)
	}
	switch {
	case err != nil && s.manager.buried(id):
		return nil, problem.New(problem.NotFound, "snapshot %s has been deleted", id)
	case errors.Is(err, fs.ErrNotExist):
		return nil, problem.New(problem.SnapshotDamaged, "snapshot %s is missing from its host's disk", id)
	}
	return borrowed, err
}

func (m *Manager) checkCompatible(saved *image.Image, shape image.Shape) error {
	if saved.Shape != shape {
		return problem.New(problem.SnapshotIncompatible, "the saved state is of another runtime, template or size than the sandbox")
	}
	runtime, err := m.offeredDriver(shape.Runtime)
	if err != nil || !saved.HasMemory() {
		return err
	}
	const remedy = `"memory": false starts from the disk alone`
	if platform := runtime.Info().Platform; saved.Platform != platform {
		return problem.New(problem.SnapshotIncompatible, "the memory was saved under %s, and the host now uses %s; %s", saved.Platform, platform, remedy)
	}
	if _, err := os.Stat(m.host.Builds.Path(saved.Build)); err != nil || !filepath.IsLocal(saved.Build) {
		return problem.New(problem.SnapshotIncompatible, "the memory was saved by the build %s, which the host does not have; %s", saved.Build, remedy)
	}
	return nil
}
