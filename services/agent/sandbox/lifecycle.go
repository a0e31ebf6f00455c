package sandbox

import (
	"context"
	"errors"
	"os"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// Ping implements agentv1.HostServiceHandler.
func (*Manager) Ping(context.Context, *agentv1.PingRequest) (*agentv1.PingResponse, error) {
	return &agentv1.PingResponse{}, nil
}

// change does the work of an epoch once, and returns how it settled.
func (s *sandbox) change(ctx context.Context, epoch uint64, action string, work func(context.Context) error) (*agentv1.Status, error) {
	err := s.acquire(aChange)
	if err == nil {
		defer s.release()
	}
	if current := s.current(); epoch < current.Epoch || errors.Is(err, errDeleted) {
		return nil, problem.New(problem.StaleEpoch, "sandbox %s has moved on from epoch %d", s.id, epoch)
	} else if epoch == current.Epoch {
		return current.status(), nil
	}
	if err == nil && s.current().State != failed {
		ctx, cancel := s.work(ctx)
		defer cancel()
		err = work(ctx)
	}
	switch ended := s.ended(); {
	case errors.Is(ended, errDeleted):
		return nil, problem.New(problem.StaleEpoch, "sandbox %s has been deleted", s.id)
	case ended != nil:
		return nil, ended
	}
	cause := s.explain(ctx, action, err)
	s.note(func(r *record) {
		if r.Epoch = epoch; r.State != failed {
			r.Problem = cause
		}
	})
	return s.current().status(), nil
}

// changeExisting is change for a sandbox that the host should already have.
func (m *Manager) changeExisting(ctx context.Context, id string, epoch uint64, action string, work func(context.Context, *sandbox) error) (*agentv1.Status, error) {
	s, err := m.find(id)
	if err == nil {
		return s.change(ctx, epoch, action, func(ctx context.Context) error { return work(ctx, s) })
	}
	if m.buried(id) {
		return nil, problem.New(problem.StaleEpoch, "sandbox %s has been deleted", id)
	}
	return record{State: failed, Problem: problem.New(problem.RuntimeFailed, LostReason)}.status(), nil
}

// Start implements agentv1.HostServiceHandler.
func (m *Manager) Start(ctx context.Context, request *agentv1.StartRequest) (*agentv1.Status, error) {
	s, err := m.findOrAdd(request.GetSandboxId(), request.GetEpoch(), recordFromSpec(request.GetSpec()))
	if err != nil {
		return nil, err
	}
	const action = "start the sandbox"
	return s.change(ctx, request.GetEpoch(), action, func(ctx context.Context) error {
		if s.current().State != starting {
			return nil
		}
		defer s.tidy()
		source, err := s.start(ctx, request.GetSnapshotId(), request.GetStoredKey(), request.GetDiskOnly())
		if err == nil {
			countStart(ctx, s.current().Shape.Runtime, source)
			err = s.run()
		}
		if err != nil && s.ended() == nil {
			s.remember(func(r *record) { _, r.OwnFault = errors.AsType[cache.TemplateFault](err) })
			s.fail(s.explain(ctx, action, err))
		}
		return nil
	})
}

// start gives a new sandbox its machine in the quickest way that there is, and tells which that was.
func (s *sandbox) start(ctx context.Context, snapshotID, storedKey string, diskOnly bool) (source string, err error) {
	if snapshotID == "" {
		if taken, err := s.startFromPool(ctx); taken || err != nil {
			return "pool", err
		}
	}
	if err := s.makeDir(); err != nil {
		return "", err
	}
	var from *image.Image
	if source = "snapshot"; snapshotID != "" {
		from, err = s.borrowSnapshot(ctx, snapshotID, storedKey, diskOnly)
	} else if from, err = s.borrowBootImage(ctx); from != nil {
		source = "boot_snapshot"
	} else {
		source = "boot"
	}
	if err != nil {
		return "", err
	}
	return source, s.boot(ctx, from)
}

func (s *sandbox) makeDir() error { return os.MkdirAll(s.dir, 0o700) }

// run records that the booted machine is the sandbox, and lets requests in. It leaves the images to the caller,
// which may still need the one that the machine came from.
func (s *sandbox) run() error {
	if err := s.update(func(r *record) { r.State, r.Image, r.StoredKey, r.Run = running, "", "", s.usageRun }); err != nil {
		return err
	}
	s.manager.spool.Started(s.id)
	s.startSampling()
	s.gate.open(s.machine.guest)
	return nil
}

// Pause implements agentv1.HostServiceHandler.
func (m *Manager) Pause(ctx context.Context, request *agentv1.PauseRequest) (*agentv1.Status, error) {
	return m.changeExisting(ctx, request.GetSandboxId(), request.GetEpoch(), "pause the sandbox", func(ctx context.Context, s *sandbox) error {
		if s.current().State != running {
			return nil
		}
		// No answer may be given after the save, or it could acknowledge a write that the image lacks.
		s.gate.shut(errPaused)
		s.gate.drainWriters(ctx)
		s.gate.interrupt("paused")
		s.egress.Disconnect()
		// Pausing enforces a lifetime, so where memory is saved a guest's silence does not stop it.
		saved, err := s.save(ctx, driver.SaveOptions{Memory: !request.GetDiskOnly(), Disk: true}, true)
		if err == nil {
			err = s.pauseOn(ctx, saved.Image, int64(request.GetRoomBytes()))
		}
		if err != nil {
			s.proceed(ctx)
			if s.current().State == running {
				s.gate.open(s.machine.guest)
			}
		}
		s.tidy()
		return err
	})
}

// pauseOn makes the sandbox a paused one whose state is an image in its folder. Zero is room for any.
func (s *sandbox) pauseOn(ctx context.Context, saved *image.Image, roomBytes int64) error {
	if err := saved.Seal(ctx); err != nil {
		return err
	}
	size := saved.DataBytes()
	if roomBytes > 0 && size > roomBytes {
		return quota.Exceeded(problem.Quota{Name: quota.Storage, Limit: roomBytes >> 20, Requested: quota.MiB(size)})
	}
	return s.update(func(r *record) { r.pauseOn(saved) })
}

// Resume implements agentv1.HostServiceHandler.
func (m *Manager) Resume(ctx context.Context, request *agentv1.ResumeRequest) (*agentv1.Status, error) {
	if request.GetStoredKey() != "" {
		if err := m.receive(request); err != nil {
			return nil, err
		}
	}
	m.adoptPolicy(request.GetSandboxId(), request.GetPolicy())
	return m.changeExisting(ctx, request.GetSandboxId(), request.GetEpoch(), "resume the sandbox", func(ctx context.Context, s *sandbox) error {
		if s.current().State != paused {
			return nil
		}
		defer s.tidy()
		if err := s.makeDir(); err != nil {
			return err
		}
		if spec := request.GetSpec(); spec != nil {
			// A record that was salvaged lacks these.
			s.remember(func(r *record) {
				r.Env, r.IdleTimeoutSeconds, r.ForBuild = spec.GetEnv(), spec.GetIdleTimeoutSeconds(), spec.GetForBuild()
				r.Mounts = mountsOf(spec)
			})
		}
		if request.GetStayPaused() {
			return s.update(func(*record) {})
		}
		inStore := request.GetStoredKey() != "" && request.GetStoredKey() == s.current().StoredKey
		from, err := s.borrowPaused(ctx, request.GetDiskOnly(), inStore)
		if err != nil {
			return err
		}
		generation := s.current().Generation
		if !from.HasMemory() {
			s.remember(func(r *record) { r.Generation++ }) // The start command's output begins again.
		}
		if err := s.boot(ctx, from); err != nil {
			s.remember(func(r *record) { r.Generation = generation })
			return s.explainRestore(ctx, from, err)
		}
		return s.run()
	})
}

// Rollback implements agentv1.HostServiceHandler.
func (m *Manager) Rollback(ctx context.Context, request *agentv1.RollbackRequest) (*agentv1.Status, error) {
	m.adoptPolicy(request.GetSandboxId(), request.GetPolicy())
	return m.changeExisting(ctx, request.GetSandboxId(), request.GetEpoch(), "roll the sandbox back", func(ctx context.Context, s *sandbox) error {
		defer s.tidy()
		if current := s.current(); current.Arriving {
			if _, _, err := s.readIndex(ctx, s.id, current.StoredKey, false); err != nil {
				return err
			}
		}
		target, err := s.borrowSnapshot(ctx, request.GetSnapshotId(), request.GetStoredKey(), request.GetDiskOnly())
		if err != nil {
			return err
		}
		if s.current().State == paused {
			// The record of a paused sandbox must never name an image that a crash could lose.
			if err := target.Seal(ctx); err != nil {
				return err
			}
		}
		err = s.update(func(r *record) {
			if r.Image = imageName(target); r.State == paused {
				r.pauseOn(target)
			}
		})
		if err != nil {
			return err
		}
		return s.goBack(ctx, target)
	})
}

// goBack throws the machine away and starts the sandbox from the image that its record names. If that cannot be
// done, the sandbox is paused on the image.
func (s *sandbox) goBack(ctx context.Context, target *image.Image) error {
	s.gate.hold()
	s.gate.interrupt("rolled back")
	s.note(func(r *record) { r.Generation = max(r.Generation, target.Generation) + 1 })
	err := s.stop()
	if err == nil {
		err = s.boot(ctx, target)
	}
	if err == nil {
		err = s.run()
	}
	if err != nil {
		err = s.explainRestore(ctx, target, err)
		s.strand(ctx, target, err)
	}
	return err
}

// strand keeps the data of a sandbox that could not be started again from its image.
func (s *sandbox) strand(ctx context.Context, saved *image.Image, cause error) {
	if s.ended() != nil {
		return
	}
	if err := s.pauseOn(ctx, saved, 0); err != nil {
		// The image is whole, if not yet safe from a crash of the host, so a resume can still use it.
		s.note(func(r *record) { r.pauseOn(saved) })
	}
	s.note(func(r *record) { r.Problem = s.explain(ctx, "start the sandbox again", cause) })
	s.gate.shut(errPaused)
	s.gate.interrupt("paused")
	s.tidy()
	s.manager.announce()
}

func (s *sandbox) explainRestore(ctx context.Context, from *image.Image, err error) error {
	shown := s.explain(ctx, "restore the sandbox", err)
	if shown.Code == problem.RuntimeFailed && from.HasMemory() && from.HasDisk() {
		return problem.New(shown.Code, `%s, and "memory": false starts from the disk alone`, shown.Detail)
	}
	return shown
}

// Delete implements agentv1.HostServiceHandler.
func (m *Manager) Delete(_ context.Context, request *agentv1.DeleteRequest) (*agentv1.Status, error) {
	m.bury(request.GetSandboxId())
	if s, err := m.find(request.GetSandboxId()); err == nil {
		if err := s.destroy(); err != nil {
			return nil, err
		}
	}
	return &agentv1.Status{State: agentv1.State_STATE_DELETED}, nil
}

// destroy interrupts any work on the sandbox and removes all of it. If it fails it can be called again.
func (s *sandbox) destroy() error {
	s.endLife(errDeleted)
	s.acquireRegardless()
	defer s.release()
	if s.destroyed {
		return nil
	}
	s.gate.shut(errDeleted)
	s.gate.interrupt("deleted")
	if err := s.stop(); err != nil {
		return err
	}
	s.forgetMounts()
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := os.RemoveAll(s.dir); err != nil {
		return err
	}
	s.destroyed = true
	s.manager.mutex.Lock()
	defer s.manager.mutex.Unlock()
	if s.manager.sandboxes[s.id] == s {
		delete(s.manager.sandboxes, s.id)
	}
	return nil
}
