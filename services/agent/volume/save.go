package volume

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"os"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

var errNoObjects = problem.New(problem.Unsatisfiable, "the host has no object store")

// save is one copying of a volume to the object store.
type save struct {
	*volume
	epoch   uint64
	release bool

	now *instant
	// These are the volume's, as of now.
	changesBefore, revision uint64
	knownDigests            map[uint64][]chunks.Digest
}

// SaveVolume implements agentv1.VolumeServiceHandler.
func (s *Store) SaveVolume(caller context.Context, request *agentv1.SaveVolumeRequest) (response *agentv1.SaveVolumeResponse, err error) {
	err = s.do(caller, request.GetVolumeId(), "save", func(ctx context.Context) error {
		v := s.find(request.GetVolumeId())
		if v == nil {
			return errGone
		} else if s.config.Objects == nil {
			return errNoObjects
		}
		v.saveTurn.Lock()
		defer v.saveTurn.Unlock()
		return s.saves.run(ctx, request.GetTenantId(), func() (err error) {
			if caller.Err() != nil {
				return problem.New(problem.Unavailable, "the host is busy saving volumes; try again") // Repeats must not pile up.
			}
			job := &save{volume: v, epoch: request.GetEpoch(), release: request.GetRelease()}
			response, err = job.run(ctx)
			return err
		})
	})
	return response, err
}

func (s *save) run(ctx context.Context) (*agentv1.SaveVolumeResponse, error) {
	dir := s.store.newScratch()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.saving, s.releasing = nil, false
	}()
	if err := s.alone(func() error { return s.begin(dir) }); err != nil {
		return nil, err
	}
	state, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	// Otherwise a crash of the host could leave a copy that has lost what its key names, and save that over it.
	if err := syncAll(dir); err != nil {
		return nil, err
	}
	key, sent, err := s.store.config.Objects.Upload(ctx, state)
	if err == nil {
		err = s.alone(func() error { return s.finish(key) })
	}
	if err != nil {
		return nil, err
	}
	return &agentv1.SaveVolumeResponse{
		StoredKey: key, Revision: s.revision, UsedBytes: uint64(s.now.used.Bytes), Entries: uint64(s.now.used.Entries), SentBytes: uint64(sent),
	}, nil
}

func (s *save) begin(dir string) (err error) {
	if s.record.Epoch != s.epoch {
		return movedOn(s.id, s.epoch)
	}
	if s.release && s.mounts+s.uploads > 0 {
		return problem.New(problem.WrongState, "the volume is in use on its host")
	}
	if err := s.update(func(r *record) { r.Revision++ }); err != nil {
		return err
	}
	if s.now, err = s.capture(dir); err != nil {
		return err
	}
	s.saving, s.releasing = s.now, s.release
	s.changesBefore, s.revision, s.knownDigests = s.changes, s.record.Revision, maps.Clone(s.digests)
	return nil
}

// list makes the index, and reads all that it does not know the digests of.
func (s *save) list(ctx context.Context) (chunks.State, error) {
	listing := index{Version: indexVersion, Used: s.now.used}
	parts, large := map[chunks.Digest]part{}, map[uint64][]chunks.Digest{}
	state := chunks.State{OwnerID: s.id, Epoch: s.epoch, Read: func(digest chunks.Digest) ([]byte, error) {
		return s.chunk(s.now, s.epoch, parts[digest])
	}}
	for _, p := range s.now.parts {
		var digest chunks.Digest
		if known, found := s.knownDigests[p.node]; found {
			digest = known[p.offset/chunks.MaxBytes]
		} else if data, err := s.chunk(s.now, s.epoch, p); err != nil || ctx.Err() != nil {
			return state, cmp.Or(err, ctx.Err())
		} else {
			digest = sha256.Sum256(data)
		}
		if p.items == nil {
			large[p.node] = append(large[p.node], digest)
		}
		if _, repeated := parts[digest]; !repeated {
			parts[digest], state.Chunks = p, append(state.Chunks, digest)
		}
		listing.Chunks = append(listing.Chunks, digest.String())
	}
	s.knownDigests = large
	var err error
	state.Index, err = json.Marshal(listing)
	return state, err
}

func (s *save) finish(key string) error {
	if s.record.Epoch != s.epoch {
		return movedOn(s.id, s.epoch)
	}
	if s.now.failure == nil {
		maps.DeleteFunc(s.knownDigests, func(id uint64, _ []chunks.Digest) bool { return s.now.copied[id] })
		s.digests = s.knownDigests
	}
	return s.update(func(r *record) {
		if r.Released = r.Released || s.release; s.changes == s.changesBefore {
			r.StoredKey = key
		}
	})
}
