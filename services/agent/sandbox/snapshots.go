package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func (m *Manager) snapshotDir(id string) string {
	return filepath.Join(m.config.DataDir, snapshotsDir, id)
}

func (m *Manager) newStagingDir() string { return m.snapshotDir(ids.New()) + cache.PartialSuffix }

// Snapshot implements agentv1.HostServiceHandler.
func (m *Manager) Snapshot(ctx context.Context, request *agentv1.SnapshotRequest) (*agentv1.SnapshotResponse, error) {
	id := request.GetSnapshotId()
	if !ids.Valid(id) {
		return nil, problem.New(problem.InvalidRequest, "%q is not an id", id)
	}
	_, err := m.snapshots.do(ctx, id, func() (struct{}, error) {
		if _, err := os.Stat(m.snapshotDir(id)); err == nil {
			return struct{}{}, durable.Sync(filepath.Dir(m.snapshotDir(id)))
		}
		s, err := m.find(request.GetSandboxId())
		if err != nil {
			return struct{}{}, err
		}
		if err := s.snapshot(ctx, id, request.GetDiskOnly()); err != nil {
			return struct{}{}, s.explain(ctx, "save the snapshot", err)
		}
		return struct{}{}, nil
	}, keepForLateCalls)
	var stored *image.Image
	if err == nil {
		if stored, err = image.Open(m.snapshotDir(id)); errors.Is(err, fs.ErrNotExist) {
			err = errSnapshotDeleted
		}
	}
	if cause, settled := outcome(err); settled {
		return &agentv1.SnapshotResponse{Problem: wireProblem(cause)}, nil
	} else if err != nil {
		return nil, err
	}
	return &agentv1.SnapshotResponse{
		HasMemory:     stored.HasMemory(),
		SizeBytes:     uint64(stored.DataBytes()),
		StoppedMicros: uint64(stored.StoppedMicros),
		MemoryBuild:   memoryBuild(stored.Build, stored.Platform),
	}, nil
}

var errSnapshotDeleted = problem.New(problem.WrongState, "the snapshot was deleted while it was being made")

// outcome returns the problem in err if it settles a call, as all do but the agent's own end.
func outcome(err error) (*problem.Error, bool) {
	cause, ok := problem.As(err)
	return cause, ok && cause != errClosed
}

func (s *sandbox) snapshot(ctx context.Context, id string, diskOnly bool) error {
	staged, err := s.export(ctx, s.manager.snapshotDir(id)+cache.PartialSuffix, driver.SaveOptions{Memory: !diskOnly, Disk: true})
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged.Dir)
	// The sandbox is free again while its image is checksummed and flushed, and may even be deleted.
	ctx, cancel := context.WithTimeout(telemetry.Continue(s.manager.life, ctx), changeTimeout)
	defer cancel()
	if err := staged.Seal(ctx); err != nil {
		return err
	}
	return s.manager.publishSnapshot(id, staged.Dir)
}

// publishSnapshot makes a sealed image the snapshot, unless that has been deleted.
func (m *Manager) publishSnapshot(id, dir string) (err error) {
	final := m.snapshotDir(id)
	m.mutex.Lock()
	if _, gone := m.deleted[id]; gone {
		err = errSnapshotDeleted
	} else {
		err = os.Rename(dir, final)
	}
	m.mutex.Unlock()
	if err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(final))
}

// export puts an image of the sandbox as it is now, running or paused, in dir.
func (s *sandbox) export(ctx context.Context, dir string, options driver.SaveOptions) (*image.Image, error) {
	if err := s.acquire(aChange); err != nil {
		return nil, err
	}
	defer s.release()
	defer s.tidy()
	ctx, cancel := s.work(ctx)
	defer cancel()
	var (
		saved *image.Image
		err   error
	)
	switch current := s.current(); current.State {
	case running:
		saved, err = s.capture(ctx, options)
	case paused:
		if saved, err = s.pausedImage(ctx, !options.Memory); err == nil {
			saved.StoppedMicros = 0
		}
	default:
		err = current.refusal()
	}
	if err != nil {
		return nil, err
	}
	linked, err := saved.Link(dir, !options.Memory)
	if err != nil {
		return nil, err
	}
	if err := linked.Verify(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return linked, nil
}

// DeleteSnapshot implements agentv1.HostServiceHandler.
func (m *Manager) DeleteSnapshot(_ context.Context, request *agentv1.DeleteSnapshotRequest) (*agentv1.DeleteSnapshotResponse, error) {
	id := request.GetSnapshotId()
	if !ids.Valid(id) {
		return nil, problem.New(problem.InvalidRequest, "%q is not an id", id)
	}
	m.bury(id)
	return &agentv1.DeleteSnapshotResponse{}, m.removeSnapshot(id)
}

// removeSnapshot takes a snapshot's folder away at once, so that nobody finds a part of it.
func (m *Manager) removeSnapshot(id string) error {
	dir, aside := m.snapshotDir(id), m.newStagingDir()
	if os.Rename(dir, aside) == nil { // It fails on a full disk, too.
		dir = aside
	}
	return os.RemoveAll(dir)
}
