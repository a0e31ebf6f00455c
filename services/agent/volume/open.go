package volume

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// OpenVolume implements agentv1.VolumeServiceHandler.
func (s *Store) OpenVolume(caller context.Context, request *agentv1.OpenVolumeRequest) (status *agentv1.VolumeStatus, err error) {
	id := request.GetVolumeId()
	wanted := record{
		Epoch: request.GetEpoch(), StoredKey: request.GetStoredKey(),
		Limit: usage{int64(min(request.GetMaxBytes(), math.MaxInt64)), int64(min(request.GetMaxEntries(), math.MaxInt64))},
	}
	var key chunks.Key
	if wanted.StoredKey != "" {
		if key, err = chunks.ParseKey(wanted.StoredKey); err != nil {
			return nil, err
		} else if key.OwnerID != id || key.Epoch > wanted.Epoch {
			return nil, problem.New(problem.InvalidRequest, "the stored key is not that of volume %s up to epoch %d", id, wanted.Epoch)
		}
	}
	err = s.do(caller, id, "open", func(ctx context.Context) error {
		end, err := s.takeTurn(caller, id)
		if err != nil {
			return err
		}
		defer end()
		v := s.findAndReread(id)
		if v == nil && request.GetHeld() {
			return problem.New(problem.NotFound, "the volume's host no longer has it, and with it the changes since it was last saved")
		}
		if v == nil || v.outdatedBy(key) {
			if v, err = s.bring(ctx, id, wanted, key); err != nil {
				return err
			}
		}
		return v.alone(func() error {
			err := v.reopen(wanted)
			status = v.status()
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return status, nil
}

// outdatedBy reports whether the volume has been elsewhere since this copy was in use.
func (v *volume) outdatedBy(key chunks.Key) bool {
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	return v.record.Version != 0 && v.record.Epoch < key.Epoch // What cannot be read may be later, and stays.
}

// reopen needs the mutex.
func (v *volume) reopen(wanted record) error {
	switch held := v.record; {
	case wanted.Epoch < held.Epoch, wanted.Epoch == held.Epoch && held.Released:
		return movedOn(v.id, wanted.Epoch)
	case wanted.Epoch == held.Epoch && v.releasing:
		return problem.New(problem.Unavailable, "the volume is being saved to leave its host; try again")
	case wanted.Limit.Bytes < held.Limit.Bytes || wanted.Limit.Entries < held.Limit.Entries:
		if used := v.visibleUsage(); used.Bytes > wanted.Limit.Bytes || used.Entries > wanted.Limit.Entries {
			return problem.New(problem.InvalidRequest, "the volume holds %d bytes in %d files and folders, which is more than it would take; remove some first", used.Bytes, used.Entries)
		}
	}
	if err := v.update(func(r *record) { r.Epoch, r.Limit, r.Released = wanted.Epoch, wanted.Limit, false }); err != nil {
		return err
	}
	v.releasing = false
	return nil
}

// bring makes the host's copy anew, empty or from the object store.
func (s *Store) bring(ctx context.Context, id string, wanted record, key chunks.Key) (*volume, error) {
	s.mutex.Lock()
	droppedAt, dropped := s.dropped[id]
	s.mutex.Unlock()
	if dropped && wanted.Epoch <= droppedAt {
		return nil, movedOn(id, wanted.Epoch)
	}
	staged := s.newScratch()
	defer os.RemoveAll(staged)
	if err := os.MkdirAll(filepath.Join(staged, nodesDir), 0o700); err != nil {
		return nil, err
	}
	fresh, err := openNodes(filepath.Join(staged, nodesDir))
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	if wanted.StoredKey == "" {
		err = makeTop(fresh)
	} else {
		err = s.fetches.run(ctx, key.TenantID, func() error { return s.fetch(ctx, key, fresh) })
	}
	if err == nil {
		err = wanted.write(staged)
	}
	if old := s.find(id); err == nil && old != nil {
		err = s.discard(old, math.MaxUint64)
	}
	if err == nil {
		err = os.Rename(staged, filepath.Join(s.config.Dir, id))
	}
	if err != nil {
		return nil, err
	}
	v := s.loadVolume(id)
	s.mutex.Lock()
	s.volumes[id] = v
	s.mutex.Unlock()
	return v, durable.Sync(s.config.Dir)
}

// makeTop lets every account write, since templates differ in their users.
func makeTop(fresh nodes) error {
	top, err := fresh.make(topID, attributes{Mode: unix.S_IFDIR | 0o777, UID: defaultOwner, GID: defaultOwner, Links: 1, Parent: topID})
	if err != nil {
		return err
	}
	defer top.close()
	return errors.Join(unix.Fsync(top.fd), fresh.Sync())
}
