// Package volume keeps a host's volumes, and serves them to guests and gateways.
//
// A volume's tree is not laid out as one on the host, so there is no path to confine and no link to follow:
//
//	ID/record.json      its epoch, its limits, and the key under which it was saved
//	ID/nodes/NODE       a file's contents or a link's target, or a folder. Its type, mode and owner are in an attribute
//	ID/nodes/NODE/NAME  an entry of that folder: a symbolic link whose text is a node's id and type
//
// A node has the same id on every host and for all its life. Guests name files by it, so their open files and working
// folders outlive a connection, an agent and a host.
package volume

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	// scratchDir holds what is being fetched, saved or removed. A new agent empties it. Its name is no valid id.
	scratchDir = ".scratch"
	// transferTimeout bounds a save or a fetch.
	transferTimeout = 6 * time.Hour
)

// Config says where a Store keeps things.
type Config struct {
	Dir string
	// Objects, if set, takes and gives saved volumes.
	Objects *chunks.Client
	// ReserveBytes stay free on the disk.
	ReserveBytes int64
	// MakeRoom frees what it can before so much is fetched, and returns ENOSPC if that is not enough.
	MakeRoom func(bytes int64) error
}

// Store implements agentv1.VolumeServiceHandler and agentv1.VolumeFileServiceHandler.
type Store struct {
	config  Config
	life    context.Context
	endLife context.CancelFunc
	work    sync.WaitGroup
	// checks bounds the volumes that are being checked, which takes memory for each of their entries.
	checks         chan struct{}
	saves, fetches *slots
	shares         byOwner[*share]

	mutex   sync.Mutex
	volumes map[string]*volume
	// turns has a channel for each volume that is being opened or dropped, which is closed when that ends.
	turns map[string]chan struct{}
	// dropped has the epochs up to which volumes were dropped lately.
	dropped map[string]uint64
}

var errClosed = problem.New(problem.Unavailable, "the volume's host is restarting; try again")

// Open takes over the volumes that an earlier agent left.
func Open(config Config) (*Store, error) {
	s := &Store{
		config: config, checks: make(chan struct{}, 2), saves: newSlots(), fetches: newSlots(),
		volumes: map[string]*volume{}, turns: map[string]chan struct{}{}, dropped: map[string]uint64{},
	}
	scratch := filepath.Join(config.Dir, scratchDir)
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(config.Dir)
	if err != nil {
		return nil, err
	}
	s.life, s.endLife = context.WithCancel(context.Background())
	for _, found := range entries {
		if ids.Valid(found.Name()) {
			s.volumes[found.Name()] = s.loadVolume(found.Name())
		}
	}
	return s, nil
}

// Close ends saves and fetches. No mount may be served any more.
func (s *Store) Close() {
	s.mutex.Lock()
	s.endLife()
	s.mutex.Unlock()
	s.work.Wait()
	for _, v := range s.all() {
		v.mutex.Lock()
		v.close(errClosed)
		v.mutex.Unlock()
	}
}

func (s *Store) all() []*volume {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.volumes))
}

// find returns nil if the host has no copy.
func (s *Store) find(id string) *volume {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.volumes[id]
}

// findAndReread is find, with another try at a copy that could not be read. The caller has the turn.
func (s *Store) findAndReread(id string) *volume {
	v := s.find(id)
	if v == nil || v.reread() {
		return v
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.volumes, id)
	return nil
}

func (s *Store) newScratch() string { return filepath.Join(s.config.Dir, scratchDir, ids.New()) }

// do runs work, which goes on when its caller goes away, and explains its failure.
func (s *Store) do(request context.Context, id, action string, work func(context.Context) error) error {
	if !ids.Valid(id) {
		return problem.New(problem.InvalidRequest, "%q is not an id", id)
	}
	s.mutex.Lock()
	if s.life.Err() != nil {
		s.mutex.Unlock()
		return errClosed
	}
	s.work.Add(1)
	s.mutex.Unlock()
	defer s.work.Done()
	ctx, cancel := context.WithTimeout(telemetry.Continue(s.life, request), transferTimeout)
	defer cancel()
	err := work(ctx)
	if _, shown := problem.As(err); shown || err == nil {
		return err
	} else if s.life.Err() != nil {
		return errClosed
	}
	slog.ErrorContext(ctx, "cannot "+action+" a volume", "volume", id, "error", err)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return problem.New(problem.NoCapacity, "the host's disk is too full to %s the volume; delete sandboxes, snapshots or volumes, and try again", action)
	}
	return problem.New(problem.RuntimeFailed, "the host could not %s the volume; the operator's log has the cause", action)
}

// takeTurn waits until nothing else opens or drops the volume.
func (s *Store) takeTurn(ctx context.Context, id string) (end func(), err error) {
	for {
		s.mutex.Lock()
		other, taken := s.turns[id]
		if !taken {
			defer s.mutex.Unlock()
			own := make(chan struct{})
			s.turns[id] = own
			return func() {
				s.mutex.Lock()
				defer s.mutex.Unlock()
				delete(s.turns, id)
				close(own)
			}, nil
		}
		s.mutex.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, problem.New(problem.Unavailable, "the volume is still being fetched; try again")
		}
	}
}

func movedOn(id string, epoch uint64) error {
	return problem.New(problem.StaleEpoch, "volume %s has moved on from epoch %d", id, epoch)
}

// ListVolumes implements agentv1.VolumeServiceHandler.
func (s *Store) ListVolumes(context.Context, *agentv1.ListVolumesRequest) (*agentv1.ListVolumesResponse, error) {
	response := &agentv1.ListVolumesResponse{}
	for _, v := range s.all() {
		v.mutex.RLock()
		response.Volumes = append(response.Volumes, v.status())
		v.mutex.RUnlock()
	}
	return response, nil
}
