package files

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	maxWatchers = 32
	// A watcher keeps maxUnreadBytes of changes, each of which is charged changeOverhead too.
	maxUnreadBytes = 1 << 20
	changeOverhead = 100
	// abandonedAfter is how long a watcher must have gone unread to lose its place to a new one.
	abandonedAfter = 10 * time.Minute
)

// watchers are the watches that outlive the requests that began them.
type watchers struct {
	mu   sync.Mutex // Also guards every keptWatch.
	byID map[string]*keptWatch
}

type keptWatch struct {
	path   string
	stop   context.CancelFunc
	readAt time.Time

	unread     []*guestv1.WatchResponse
	bytes      int
	overflowed bool
	// failure is why the watch has ended, unless it was stopped or its directory is gone.
	failure error
}

// CreateWatcher implements FileService.
func (s *Service) CreateWatcher(ctx context.Context, request *guestv1.CreateWatcherRequest) (*guestv1.CreateWatcherResponse, error) {
	wanted := request.GetWatch()
	at, err := s.target(wanted.GetUser(), wanted.GetPath(), wanted.GetOptions())
	if err != nil {
		return nil, err
	}
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	kept := &keptWatch{path: at.path, stop: stop, readAt: time.Now()}
	if err := s.watchers.add(request.GetId(), kept); err != nil {
		stop()
		return nil, err
	}
	begun := make(chan error, 2)
	go func() {
		err := at.explain(watch(lasting, at, wanted, func(change *guestv1.WatchResponse) error {
			if change.GetKind() == guestv1.WatchResponse_KIND_READY {
				begun <- nil
			} else {
				s.watchers.keep(kept, change)
			}
			return nil
		}))
		begun <- err
		s.watchers.mu.Lock()
		defer s.watchers.mu.Unlock()
		kept.failure = err
	}()
	if err := <-begun; err != nil {
		_ = s.watchers.remove(request.GetId()) // Another may have been quicker.
		return nil, err
	}
	return &guestv1.CreateWatcherResponse{}, nil
}

// ReadWatcher implements FileService.
func (s *Service) ReadWatcher(_ context.Context, request *guestv1.ReadWatcherRequest) (*guestv1.ReadWatcherResponse, error) {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	kept := s.watchers.byID[request.GetId()]
	if kept == nil {
		return nil, errNoWatcher(request.GetId())
	}
	response := &guestv1.ReadWatcherResponse{Path: []byte(kept.path), Changes: kept.unread}
	kept.unread, kept.bytes, kept.readAt = nil, 0, time.Now()
	switch {
	case len(response.Changes) > 0:
	case kept.overflowed:
		response.Changes, kept.overflowed = []*guestv1.WatchResponse{{Kind: guestv1.WatchResponse_KIND_OVERFLOW, Path: response.Path}}, false
	case kept.failure != nil:
		return nil, kept.failure
	}
	return response, nil
}

// DeleteWatcher implements FileService.
func (s *Service) DeleteWatcher(_ context.Context, request *guestv1.DeleteWatcherRequest) (*guestv1.DeleteWatcherResponse, error) {
	return &guestv1.DeleteWatcherResponse{}, s.watchers.remove(request.GetId())
}

func (w *watchers) add(id string, next *keptWatch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID[id] != nil {
		return problem.New(problem.AlreadyExists, "the sandbox has a watcher %.100q already", id)
	}
	for other, kept := range w.byID {
		if len(w.byID) >= maxWatchers && time.Since(kept.readAt) > abandonedAfter {
			kept.stop()
			delete(w.byID, other)
		}
	}
	if len(w.byID) >= maxWatchers {
		return problem.New(problem.SandboxLimit, "the sandbox has %d watchers; stop one first", maxWatchers)
	}
	if w.byID == nil {
		w.byID = map[string]*keptWatch{}
	}
	w.byID[id] = next
	return nil
}

func (w *watchers) remove(id string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	kept := w.byID[id]
	if kept == nil {
		return errNoWatcher(id)
	}
	kept.stop()
	delete(w.byID, id)
	return nil
}

// keep drops all from a gap until its reader has been told of that.
func (w *watchers) keep(kept *keptWatch, change *guestv1.WatchResponse) {
	w.mu.Lock()
	defer w.mu.Unlock()
	size := proto.Size(change) + changeOverhead
	switch last := len(kept.unread) - 1; {
	case kept.overflowed:
	case change.GetKind() == guestv1.WatchResponse_KIND_OVERFLOW, kept.bytes+size > maxUnreadBytes:
		kept.overflowed = true
	case last >= 0 && proto.Equal(kept.unread[last], change):
	default:
		kept.unread, kept.bytes = append(kept.unread, change), kept.bytes+size
	}
}

func errNoWatcher(id string) error {
	return problem.New(problem.FileNotFound, "the sandbox has no watcher %.100q; watch the directory again", id)
}
