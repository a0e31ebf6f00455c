package ops

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	cachedRoutes = 100_000
	// maxResumes ends the chase of a sandbox that is paused again as soon as it is resumed.
	maxResumes = 3
)

type routeKey struct{ tenantID, sandboxID string }

// route says where a sandbox ran when its row was last read. A cached one needs no invalidation: the agent refuses an
// old epoch, and only the named host's certificate is accepted at the address.
type route struct {
	hostID  string
	address string
	epoch   int64
	readAt  time.Time
}

func routeOf(row db.GetSandboxesRow) route {
	return route{hostID: row.Sandbox.HostID, address: row.HostAddress, epoch: row.Sandbox.Epoch, readAt: time.Now()}
}

func (r route) same(other route) bool {
	return r.hostID == other.hostID && r.address == other.address && r.epoch == other.epoch
}

// delivery is the way of one request to a sandbox's guest.
type delivery struct {
	who       auth.Principal
	scope     auth.Scope
	sandboxID string
	// readOnly lets the request be sent again even if it may have arrived.
	readOnly bool
	// leavePaused keeps auto_resume from undoing the pause that cut this very request short.
	leavePaused bool

	pause    backoff
	resumes  int
	settleBy time.Time
}

// deliver calls send with a link to the sandbox, and again with a newer link for as long as that is safe and may help.
func (s *Service) deliver(ctx context.Context, d delivery, send func(*link) error) error {
	if err := d.who.Require(d.scope); err != nil {
		return err
	}
	if err := RequireReach(d.who, d.sandboxID); err != nil {
		return err
	}
	current, cached := s.routes.Get(routeKey{d.who.TenantID, d.sandboxID})
	if !cached || time.Since(current.readAt) > s.config.RouteLifetime {
		var err error
		if current, err = s.findRoute(ctx, &d); err != nil {
			return err
		}
	}
	var giveUp time.Time
	for {
		if d.acts() {
			if err := s.RequireControl(ctx, d.who, d.sandboxID); err != nil {
				return err
			}
		}
		link := s.newLink(current, d)
		failure := link.explain(ctx, send(link))
		if !d.mayRepeat(failure) {
			return failure
		}
		if err := d.wait(ctx, s.config.SettlePatience); err != nil {
			return err
		}
		fresh, err := s.findRoute(ctx, &d)
		switch {
		case err != nil:
			return err
		case !fresh.same(current):
			current, giveUp = fresh, time.Time{}
		case problem.Is(failure, problem.WrongState):
			return failure // The route is right, so the refusal stands.
		case giveUp.IsZero():
			giveUp = time.Now().Add(s.config.RestartPatience)
		case time.Now().After(giveUp):
			slog.WarnContext(ctx, "a sandbox cannot be reached", "sandbox", d.sandboxID, "host", current.hostID, "error", failure)
			return problem.New(problem.Unavailable, "sandbox %s cannot be reached just now; try again shortly", d.sandboxID)
		}
	}
}

func (d *delivery) mayRepeat(failure error) bool {
	if errors.Is(failure, errNotSent) {
		return true
	}
	refusal, ok := problem.As(failure)
	if !ok {
		return false
	}
	switch refusal.Code {
	case problem.StaleEpoch, problem.SandboxPaused, problem.WrongState, problem.NotFound, problem.Unavailable:
		return true
	case problem.Interrupted:
		if !d.leavePaused {
			// The try may have lasted long, so the wait for what interrupted it begins afresh.
			d.leavePaused, d.settleBy = true, time.Time{}
		}
		return d.readOnly
	default:
		return false
	}
}

// wait spaces out the tries, and ends them once they have gone on for longer than patience.
func (d *delivery) wait(ctx context.Context, patience time.Duration) error {
	if d.settleBy.IsZero() {
		d.settleBy = time.Now().Add(patience)
	}
	if time.Now().After(d.settleBy) {
		return d.unsettled()
	}
	return d.pause.wait(ctx)
}

func (d *delivery) unsettled() error {
	return problem.New(problem.Unavailable, "sandbox %s is still changing state; try again shortly", d.sandboxID)
}

// findRoute reads the sandbox's row until it names a host to try, or shows that there will be none.
func (s *Service) findRoute(ctx context.Context, d *delivery) (route, error) {
	for {
		rows, err := s.readSandboxes(ctx, d.who, d.sandboxID)
		if err != nil {
			return route{}, err
		}
		switch sandbox := rows[0].Sandbox; sandbox.State {
		case "running", "unreachable":
			return routeOf(rows[0]), nil
		case "deleting", "deleted", "failed":
			return route{}, ended(sandbox)
		case "paused":
			err = s.autoResume(ctx, d, sandbox)
		default:
			err = d.wait(ctx, s.config.SettlePatience)
		}
		if err != nil {
			return route{}, err
		}
	}
}

func (s *Service) autoResume(ctx context.Context, d *delivery, sandbox db.Sandbox) error {
	if sandbox.AutoResume && !d.leavePaused || d.acts() {
		if err := s.RequireControl(ctx, d.who, sandbox.ID); err != nil {
			return err
		}
	}
	if !sandbox.AutoResume || d.leavePaused {
		return problem.New(problem.SandboxPaused, "sandbox %s is paused; resume it first", sandbox.ID)
	}
	if d.resumes++; d.resumes > maxResumes {
		return d.unsettled()
	}
	err := ask(ctx, s, s.scheduler.Resume, &schedulerv1.ResumeRequest{Caller: callerOf(d.who), SandboxId: sandbox.ID})
	if problem.Is(err, problem.WrongState) || problem.Is(err, problem.SandboxBusy) {
		return nil // Another change came first, and the row tells which.
	}
	return err
}

var endedStates = []string{"deleting", "deleted", "failed"}

// EndedAdvice ends the refusal of a sandbox that has ended.
const EndedAdvice = "create a new one"

func ended(sandbox db.Sandbox) error {
	state := sandbox.State
	if sandbox.Reason != "" {
		state += " (" + sandbox.Reason + ")"
	}
	return problem.New(problem.WrongState, "sandbox %s is in the state %s; "+EndedAdvice, sandbox.ID, state)
}
