package sandbox

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// belongings is what a paused sandbox takes to another host besides its image. The scheduler sends the rest.
type belongings struct {
	Generation uint64            `json:"generation"`
	Run        int64             `json:"run"`
	Egress     egress.Belongings `json:"egress"`
}

func (s *sandbox) belongings() (json.RawMessage, error) {
	current := s.current()
	files, err := s.egress.Belongings()
	if err != nil {
		return nil, err
	}
	return json.Marshal(belongings{Generation: current.Generation, Run: current.Run, Egress: files})
}

// settleIn gives an arriving sandbox its belongings, without which it must not run or fork.
func (s *sandbox) settleIn(index *image.Index) error {
	var brought belongings
	if json.Unmarshal(index.Belongings, &brought) != nil {
		return problem.New(problem.SnapshotDamaged, "what the object store has of the sandbox is not that of a paused one")
	}
	if err := s.egress.Receive(brought.Egress); err != nil {
		return err
	}
	s.usageRun = nextRun(brought.Run)
	return s.update(func(r *record) { r.Generation, r.Run, r.Arriving = brought.Generation, brought.Run, false })
}

// receive makes sure that the host's sandbox is the one that a resume's key names, or a later state of it. If it was
// not, the host now has a paused sandbox whose image is only in the store.
func (m *Manager) receive(request *agentv1.ResumeRequest) error {
	key, err := chunks.ParseKey(request.GetStoredKey())
	if err != nil {
		return err
	}
	epoch := request.GetEpoch()
	if request.GetSpec() == nil || key.OwnerID != request.GetSandboxId() || key.Epoch >= epoch {
		return problem.New(problem.InvalidRequest, "a resume from the store needs the sandbox's spec, its own key and a later epoch")
	}
	fresh := recordFromSpec(request.GetSpec())
	fresh.State, fresh.Epoch, fresh.Policy = paused, key.Epoch, storedPolicy{request.GetPolicy()}
	fresh.StoredKey, fresh.Arriving = request.GetStoredKey(), true
	for {
		s, err := m.findOrAdd(key.OwnerID, epoch, fresh)
		if err != nil {
			return err
		}
		// A sandbox whose life has ended is being dropped, and must be gone before it can come back.
		outdated := m.endIf(s, func(held record) bool {
			return s.asked == epoch && held.Epoch < epoch && (held.State == failed ||
				held.StoredKey != fresh.StoredKey && (held.Epoch < key.Epoch || held.State == paused && held.Image == ""))
		})
		if !outdated {
			return nil
		}
		if err := s.destroy(); err != nil {
			return err
		}
	}
}

// endIf ends a sandbox's life if a condition holds, which runs under the manager's mutex. It reports whether the
// sandbox is now to be destroyed.
func (m *Manager) endIf(s *sandbox, condition func(record) bool) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if condition(s.current()) {
		s.endLife(errDeleted)
	}
	return errors.Is(s.ended(), errDeleted)
}

// Drop stops and removes a sandbox that is on another host as of an epoch, unless it has been sent back since.
func (m *Manager) Drop(id string, epoch uint64) error {
	s, err := m.find(id)
	if err != nil {
		return nil //nolint:nilerr // It is gone already.
	}
	gone := m.endIf(s, func(held record) bool {
		if max(held.Epoch, s.asked) > epoch {
			return false
		}
		if _, buried := m.deleted[id]; !buried {
			m.deleted[id] = burial{at: time.Now(), movedAt: epoch}
		}
		return true
	})
	if !gone {
		return nil
	}
	return s.destroy()
}
