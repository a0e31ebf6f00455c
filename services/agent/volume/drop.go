package volume

import (
	"context"
	"os"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// lateCallWindow is how long the store remembers what it dropped, against calls that were still on their way.
const lateCallWindow = 30 * time.Minute

// DropVolume implements agentv1.VolumeServiceHandler.
func (s *Store) DropVolume(caller context.Context, request *agentv1.DropVolumeRequest) (*agentv1.DropVolumeResponse, error) {
	return &agentv1.DropVolumeResponse{}, s.do(caller, request.GetVolumeId(), "remove", func(context.Context) error {
		end, err := s.takeTurn(caller, request.GetVolumeId())
		if err != nil {
			return err
		}
		defer end()
		s.noteDropped(request.GetVolumeId(), request.GetEpoch())
		if v := s.findAndReread(request.GetVolumeId()); v != nil {
			return s.discard(v, request.GetEpoch())
		}
		return nil
	})
}

// noteDropped is also for a volume that has no copy yet, since nothing would remove one that a late call then made.
func (s *Store) noteDropped(id string, epoch uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.dropped[id] = max(s.dropped[id], epoch)
	time.AfterFunc(lateCallWindow, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.dropped[id] == epoch {
			delete(s.dropped, id)
		}
	})
}

// discard removes a copy unless it is from after an epoch, or may be. The caller has the turn.
func (s *Store) discard(v *volume, epoch uint64) error {
	trash := s.newScratch()
	v.mutex.Lock()
	if v.unread && v.record.Version == 0 {
		defer v.mutex.Unlock()
		return v.unusable
	}
	if v.record.Epoch > epoch {
		v.mutex.Unlock()
		return nil
	}
	err := os.Rename(v.dir, trash)
	if err == nil {
		v.close(errGone)
	}
	v.mutex.Unlock()
	if err != nil {
		return err
	}
	s.mutex.Lock()
	delete(s.volumes, v.id)
	s.mutex.Unlock()
	return os.RemoveAll(trash)
}
