package process

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/glovebox/glovebox/services/guest/changes"
	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const defaultCaptureBytes = 1 << 20

// run is a command started by Exec.
type run struct {
	process  *process
	capture  *output.Capture
	tracker  *changes.Tracker // Nil unless changes were asked for.
	remember bool
	finished chan struct{}

	mu      sync.Mutex
	changes changes.List
	waiters int
}

// Exec implements ProcessService.
func (s *Service) Exec(ctx context.Context, request *guestv1.ExecRequest) (*guestv1.ExecResponse, error) {
	if err := checkID(request.GetId()); err != nil {
		return nil, err
	}
	entry, created, err := s.runs.obtain(ctx, request.GetId(), func() (*run, error) { return s.startRun(ctx, request) })
	if err != nil {
		return nil, err
	}
	r := entry.record
	r.addWaiters(1)
	if created {
		go s.finishRun(entry)
	}
	select {
	case <-r.finished:
	case <-ctx.Done():
		r.addWaiters(-1)
		return nil, ctx.Err()
	}
	response := r.response()
	if r.addWaiters(-1) == 0 && !r.remember {
		s.runs.forget(entry)
	}
	s.shedResults()
	return response, nil
}

func (s *Service) startRun(ctx context.Context, request *guestv1.ExecRequest) (_ *run, err error) {
	if err := s.settings.Load().AdmitUnknown(request.GetFirstSentMsAgo(), s.runs.lastDropped()); err != nil {
		return nil, err
	}
	limit := min(cmp.Or(request.GetMaxOutputBytes(), defaultCaptureBytes), math.MaxInt32)
	r := &run{capture: s.captures.NewCapture(int(limit)), remember: request.GetRemember(), finished: make(chan struct{})}
	if request.GetTrackChanges() {
		r.tracker = changes.Track("/", int(s.memoryBytes.Load()/walkShare))
	}
	stdin := request.GetStdin()
	r.process, err = s.launch(ctx, launch{command: request.GetCommand(), withInput: len(stdin) > 0, sink: r.capture})
	if err != nil {
		return nil, err
	}
	if len(stdin) > 0 {
		// A command need not read its input. The write ends with the command at the latest.
		go func() { _ = r.process.input.write(context.WithoutCancel(ctx), stdin, true) }()
	}
	return r, nil
}

func (s *Service) finishRun(entry *entry[*run]) {
	r := entry.record
	<-r.process.ended
	if r.tracker != nil {
		list := r.tracker.Changes()
		r.mu.Lock()
		r.changes, r.tracker = list, nil
		r.mu.Unlock()
	}
	s.runs.markEnded(entry)
	close(r.finished)
	if r.addWaiters(0) == 0 {
		s.shedResults()
	}
}

// shedResults bounds the memory of results that nobody waits for. The oldest lose their output, flagged as truncated,
// but keep their place, so that a repeated call still does not run the command again.
func (s *Service) shedResults() {
	room := int(s.memoryBytes.Load() / keptShare)
	for _, entry := range slices.Backward(s.runs.listEnded()) {
		if r := entry.record; r.addWaiters(0) == 0 {
			if room -= r.heldBytes(); room < 0 {
				r.release()
			}
		}
	}
}

func (r *run) addWaiters(delta int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiters += delta
	return r.waiters
}

func (r *run) response() *guestv1.ExecResponse {
	r.mu.Lock()
	defer r.mu.Unlock()
	response := &guestv1.ExecResponse{Exit: r.process.exit, Changes: r.changes.Items, ChangesTruncated: r.changes.Truncated}
	response.Stdout, response.Stderr, response.Truncated = r.capture.Contents()
	return response
}

func (r *run) heldBytes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	stdout, stderr, _ := r.capture.Contents()
	return len(stdout) + len(stderr) + r.changes.Bytes
}

func (r *run) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.capture.Release()
	r.changes = changes.List{Truncated: r.changes.Truncated || len(r.changes.Items) > 0}
}
