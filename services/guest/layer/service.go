// Package layer is the guest's part in building a template: it places the files of a step, and packs what a step
// changed as an OCI layer. Package guestlink describes its routes.
package layer

import (
	"errors"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/cgroup"
	"github.com/glovebox/glovebox/services/guest/changes"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	killPatience = time.Minute
	// walkShare is the share of the sandbox's memory that one listing of its files may take.
	walkShare = 8
	// clockStep is longer than the steps of the clock by which a kernel stamps files. A change within the step in which
	// a file was last seen would leave its times as they were.
	clockStep = 20 * time.Millisecond
)

var errRestricted = problem.New(problem.PermissionDenied,
	"a template is made as root on a writable disk, which this sandbox's filesystem policy forbids")

// Service serves the routes.
type Service struct {
	settings         *settings.Store
	groups           *cgroup.Tree
	timesEveryChange bool

	mu      sync.Mutex // Held for a whole request.
	tracker *tracker
	mounts  mounts
}

// NewService returns a service.
func NewService(current *settings.Store, groups *cgroup.Tree, timesEveryChange bool) *Service {
	return &Service{settings: current, groups: groups, timesEveryChange: timesEveryChange}
}

// Route adds the routes.
func (s *Service) Route(mux *http.ServeMux) {
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST " + guestlink.LayerMarkPath:    s.mark,
		"POST " + guestlink.LayerChangesPath: s.sendChanges,
		"POST " + guestlink.LayerRootPath:    s.sendRoot,
		"PUT " + guestlink.LayerFilesPath:    receiveFiles,
		"POST " + guestlink.LayerMountPath:   s.mount,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.settings.Load().Filesystem.Restricted() {
				problem.Write(w, r, errRestricted)
			} else if err := handle(w, r); err != nil {
				problem.Write(w, r, explain(err))
			}
		})
	}
}

func (s *Service) newTracker(readSince time.Time) *tracker {
	return newTracker(int(s.settings.Load().Size.MemoryBytes/walkShare), readSince)
}

func (s *Service) mark(http.ResponseWriter, *http.Request) error {
	var readSince time.Time
	if !s.timesEveryChange {
		readSince = time.Now().Add(-clockStep)
	}
	s.tracker = s.newTracker(readSince)
	_, err := s.tracker.advance()
	time.Sleep(clockStep)
	return err
}

func (s *Service) sendChanges(w http.ResponseWriter, _ *http.Request) error {
	marked := s.tracker
	if marked == nil {
		return problem.New(problem.InvalidRequest, "the sandbox has no mark to take a layer from")
	}
	s.tracker = nil // After a layer that was not sent whole, the next one would lack a part.
	if err := s.send(w, marked); err != nil {
		return err
	}
	time.Sleep(clockStep)
	s.tracker = marked
	return nil
}

func (s *Service) sendRoot(w http.ResponseWriter, _ *http.Request) error {
	return s.send(w, s.newTracker(time.Time{}))
}

func (s *Service) send(w http.ResponseWriter, since *tracker) error {
	if err := s.groups.KillAll(killPatience); err != nil {
		return err
	}
	if err := s.mounts.undo(); err != nil {
		return err
	}
	changed, err := since.advance()
	if err != nil {
		return err
	}
	if err := checkNames(changed); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-tar")
	if err := pack(w, "/", changed); err != nil {
		panic(http.ErrAbortHandler) // A tar that ends early could pass for a whole one.
	}
	return nil
}

// explain turns an error about a file into a problem, since all files here are the build's own.
func explain(err error) error {
	failure, aboutFile := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, changes.ErrTooManyFiles):
		return problem.New(problem.SandboxLimit, "the sandbox has too little memory to keep track of its files; give it more")
	case errors.Is(err, unix.ENOSPC):
		return problem.New(problem.DiskFull, "the sandbox's disk is full; give it a larger one")
	case aboutFile:
		return problem.New(problem.InvalidRequest, "cannot use %.500q: %v", failure.Path, failure.Err)
	default:
		return err
	}
}
