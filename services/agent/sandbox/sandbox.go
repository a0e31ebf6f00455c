package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// sandbox is one sandbox on this host.
type sandbox struct {
	manager *Manager
	id      string
	dir     string
	// life ends when the sandbox is deleted or the manager is closed.
	life    context.Context
	endLife context.CancelCauseFunc

	egress *egress.Sandbox
	// usageRun names egress's count of bytes, which begins again with each agent.
	usageRun int64
	// reconfiguring means that a change of policy is waiting to acquire the sandbox.
	reconfiguring atomic.Bool

	gate gate
	// fileUploads has a unit taken for each upload to the guest that is under way.
	fileUploads  *semaphore.Weighted
	transactions calls[*agentv1.TransactResponse]

	// machine belongs to whoever has acquired the sandbox. It is nil while nothing runs.
	machine *machine
	// unseen, which belongs to them too, means that this agent has yet to find the machine alive.
	unseen  bool
	samples meter.Ring

	// asked is the highest epoch of a call that may have added the sandbox. The manager's mutex guards it.
	asked uint64

	// writing orders updates of the record.
	writing sync.Mutex
	// unwritten means that the record on disk lacks a fact that has been noted.
	unwritten atomic.Bool
	// destroyed means that the folder and the cgroup may be another's with the same id. It changes under both writing
	// and a hold on the sandbox.
	destroyed bool

	mutex    sync.Mutex
	released sync.Cond
	holder   holder
	record   record
}

// holder is what has the right to change a sandbox.
type holder int

const (
	nobody holder = iota
	aChange
	aTransaction
)

var (
	errDeleted       = problem.New(problem.WrongState, "the sandbox has been deleted")
	errInTransaction = problem.New(problem.InTransaction, "a transactional command has the sandbox to itself; try again when it has ended")
)

func (m *Manager) newSandbox(id string, initial record) *sandbox {
	s := &sandbox{manager: m, id: id, dir: filepath.Join(m.config.DataDir, sandboxesDir, id), record: initial}
	s.life, s.endLife = context.WithCancelCause(m.life)
	s.released.L, s.fileUploads = &s.mutex, semaphore.NewWeighted(maxPasses)
	s.egress, s.usageRun = egress.NewSandbox(m.config.Egress, id, s.dir), nextRun(initial.Run)
	s.egress.SetPolicy(initial.Policy.Policy)
	return s
}

// acquire waits for a change to end, but not for a transaction, which may last for hours.
func (s *sandbox) acquire(as holder) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.holder == aChange {
		s.released.Wait()
	}
	if err := s.ended(); err != nil {
		return err
	}
	if s.holder == aTransaction {
		return errInTransaction
	}
	s.holder = as
	return nil
}

func (s *sandbox) acquireRegardless() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.holder != nobody {
		s.released.Wait()
	}
	s.holder = aChange
}

func (s *sandbox) acquireIfFree() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.holder != nobody || s.life.Err() != nil {
		return false
	}
	s.holder = aChange
	return true
}

func (s *sandbox) release() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.holder = nobody
	s.released.Broadcast()
}

// ended returns why the sandbox takes no more changes, if it does not.
func (s *sandbox) ended() error {
	switch {
	case s.manager.life.Err() != nil:
		return errClosed
	case s.life.Err() != nil:
		return errDeleted
	}
	return nil
}

// work returns the context of one change, which keeps the trace of the request that asked for it but does not end
// with it.
func (s *sandbox) work(request context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(telemetry.Continue(s.life, request), changeTimeout)
}

func (s *sandbox) current() record {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.record
}

// update changes the record on disk, and only if that works in memory.
func (s *sandbox) update(change func(*record)) error {
	return s.apply(change, false)
}

// note records a fact that is true whether or not it can be written.
func (s *sandbox) note(change func(*record)) {
	if err := s.apply(change, true); err != nil && s.life.Err() == nil {
		slog.Error("cannot write a sandbox's record", "sandbox", s.id, "error", err)
	}
}

// rewrite tries again to write what has been noted, since the disk may have room by now.
func (s *sandbox) rewrite() {
	if s.unwritten.Load() {
		_ = s.update(func(*record) {}) // The first failure was logged.
	}
}

// remember changes the record in memory alone, until its next update.
func (s *sandbox) remember(change func(*record)) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change(&s.record)
}

func (s *sandbox) apply(change func(*record), regardless bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.destroyed {
		return errDeleted
	}
	next := s.current()
	change(&next)
	err := next.write(s.dir)
	if err == nil || regardless {
		s.unwritten.Store(err != nil)
		s.mutex.Lock()
		s.record = next
		s.mutex.Unlock()
	}
	return err
}

// refusal says why a sandbox in this state takes no requests.
func (r record) refusal() error {
	switch {
	case r.State == paused:
		return errPaused
	case r.State == failed && r.Problem != nil:
		return problem.New(problem.WrongState, "the sandbox has failed: %s", r.Problem.Detail)
	}
	return problem.New(problem.WrongState, "the sandbox is %s", r.State)
}

var errPaused = problem.New(problem.SandboxPaused, "the sandbox is paused; resume it first")

// explain turns the failure of an action into what a tenant may read, and logs the rest.
func (s *sandbox) explain(ctx context.Context, action string, err error) *problem.Error {
	if err == nil {
		return nil
	}
	if _, shown := problem.As(err); !shown && s.ended() != nil {
		err = s.ended()
	}
	return explain(ctx, action, err, "sandbox", s.id)
}

func explain(ctx context.Context, action string, err error, kind, id string) *problem.Error {
	if shown, ok := problem.As(err); ok {
		return shown
	}
	slog.ErrorContext(ctx, "cannot "+action, kind, id, "error", err)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return problem.New(problem.NoCapacity, "the host's disk is too full to %s; delete sandboxes or snapshots, and try again", action)
	}
	return problem.New(problem.RuntimeFailed, "the host could not %s; the operator's log has the cause", action)
}
