package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// repeatWindow is how long the result of a command that was undone is kept for a repeated call. The guest keeps the
// result of one that was not, and refuses a later repeat of one that was.
const repeatWindow = time.Minute

// Transact runs a command in a sandbox and undoes it if it fails, as agentv1.TransactionService describes.
func (m *Manager) Transact(ctx context.Context, id string, epoch uint64, request *agentv1.TransactRequest) (*agentv1.TransactResponse, error) {
	s, err := m.findAt(id, epoch)
	if err != nil {
		return nil, err
	}
	undone := false
	return s.transactions.do(ctx, request.GetExec().GetId(), func() (*agentv1.TransactResponse, error) {
		response, err := s.transact(ctx, request)
		if err != nil {
			return nil, s.explain(ctx, "run the transaction", err)
		}
		undone = response.GetRolledBack()
		return response, nil
	}, func(error) time.Duration {
		if undone && request.GetExec().GetRemember() {
			return repeatWindow
		}
		return 0
	})
}

// EndTransactions undoes those that are under way and refuses more, so that every sandbox can be paused for a shutdown.
func (m *Manager) EndTransactions() { m.endTransactions() }

func (s *sandbox) transact(ctx context.Context, request *agentv1.TransactRequest) (*agentv1.TransactResponse, error) {
	arrived := time.Now()
	if err := s.acquire(aTransaction); err != nil {
		return nil, err
	}
	defer s.release()
	if current := s.current(); current.State != running {
		return nil, current.refusal()
	} else if s.manager.transacting.Err() != nil {
		return nil, errClosed
	}
	s.gate.setExclusive(true)
	defer s.gate.setExclusive(false)
	if !s.gate.drainWriters(s.life) {
		return nil, problem.New(problem.SandboxBusy, "another command or write is under way, and a transaction needs the sandbox to itself; try again when it has ended")
	}
	s.gate.cutTunnels()

	defer s.tidy()
	ctx, cancel := s.work(ctx)
	defer cancel()
	before, err := s.capture(ctx, driver.SaveOptions{Memory: true})
	if err != nil {
		return nil, err
	}
	// From here on, a new agent would undo the command, whose answer nobody could have had.
	if err := s.update(func(r *record) { r.Image = imageName(before) }); err != nil {
		return nil, err
	}

	if exec := request.GetExec(); exec.GetFirstSentMsAgo() > 0 {
		exec.FirstSentMsAgo += uint64(time.Since(arrived).Milliseconds()) // The first try has aged during the save.
	}
	result, execErr := s.execAlone(ctx, request)
	if err := s.ended(); err != nil {
		s.gate.shut(err) // The next agent would undo any later write as well.
		if errors.Is(err, errClosed) {
			s.sealForNextAgent(ctx, before)
		}
		return nil, problem.New(problem.Interrupted, "the transaction was cut short and is undone: %v", err)
	}
	exit := result.GetExit()
	succeeded := execErr == nil && exit.GetCode() == 0 && !exit.GetTimedOut() && !exit.GetOomKilled()
	if succeeded && !request.GetDryRun() || neverRan(execErr) {
		err := s.update(func(r *record) { r.Image = "" })
		if err == nil {
			return &agentv1.TransactResponse{Exec: result}, execErr
		}
		execErr = err // What cannot be recorded as kept must be undone.
	}
	ctx, cancel = s.work(ctx)
	defer cancel()
	if err := s.goBack(ctx, before); err != nil {
		return nil, err
	}
	return &agentv1.TransactResponse{Exec: result, RolledBack: true}, execErr
}

// sealForNextAgent lets an image outlast a reboot, which may follow the agent's end.
func (s *sandbox) sealForNextAgent(ctx context.Context, saved *image.Image) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), syncTimeout)
	defer cancel()
	if err := saved.Seal(ctx); err != nil {
		slog.ErrorContext(ctx, "a reboot would lose a sandbox that is in a transaction", "sandbox", s.id, "error", err)
	}
}

func neverRan(err error) bool {
	return problem.Is(err, problem.InvalidRequest) || problem.Is(err, problem.PermissionDenied) || problem.Is(err, problem.ProcessNotFound)
}

// execAlone runs the transaction's command, and gives up on a guest that overstays its timeout or dies.
func (s *sandbox) execAlone(ctx context.Context, request *agentv1.TransactRequest) (*guestv1.ExecResponse, error) {
	exec := request.GetExec()
	exec.TrackChanges = request.GetDryRun()
	timeout := 24 * time.Hour
	if milliseconds := exec.GetCommand().GetTimeoutMs(); milliseconds > 0 {
		timeout = time.Duration(milliseconds) * time.Millisecond
	}
	ctx, cancel := s.machine.within(telemetry.Continue(s.life, ctx), timeout+syncTimeout)
	defer cancel()
	defer context.AfterFunc(s.manager.transacting, cancel)()
	result, err := s.machine.guest.processes.Exec(ctx, exec)
	if err == nil || neverRan(err) || problem.Is(err, problem.SandboxLimit) {
		return result, err
	} else if s.manager.transacting.Err() != nil {
		return nil, problem.New(problem.Interrupted, "the host is shutting down, so the command was stopped and the sandbox rolled back")
	}
	return nil, problem.New(problem.Interrupted, "the sandbox stopped answering during the command, and was rolled back")
}
