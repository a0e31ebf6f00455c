package ops

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// AskForApproval asks for a host, a secret or a command. It fills in the request's id.
func (s *Service) AskForApproval(ctx context.Context, who auth.Principal, seed Seed, request approvals.Request) (approvals.Approval, error) {
	if err := who.Require(auth.ApprovalsAsk); err != nil {
		return approvals.Approval{}, err
	}
	if err := s.checkSubject(ctx, who, request.SandboxID, request.Subject); err != nil {
		return approvals.Approval{}, err
	}
	request.ID = seed.id(0)
	asked, err := approvals.Ask(ctx, s.pool, who, request)
	return asked, databaseError(ctx, err)
}

func (s *Service) checkSubject(ctx context.Context, who auth.Principal, sandboxID string, subject approvals.Subject) error {
	given := slices.DeleteFunc([]bool{subject.Network != nil, subject.Secret != nil, subject.Command != nil}, func(set bool) bool { return !set })
	if len(given) != 1 {
		return problem.New(problem.InvalidRequest,
			"ask for one thing: a host (with methods and paths), a secret, or a command or argv (with cwd and user)")
	}
	if subject.Command == nil {
		return RequireReach(who, sandboxID)
	}
	run := commandRun{who: who, sandboxID: sandboxID, command: &guestv1.Command{
		Shell: subject.Command.Shell, Argv: subject.Command.Argv, Cwd: subject.Command.Cwd,
	}}
	if err := checkCommand(run.command, false); err != nil {
		return err
	}
	rules, err := s.commandRules(ctx, who, sandboxID)
	if err == nil {
		_, err = rules.judge(run.script())
	}
	return err
}

// ListApprovals lists approvals, newest first.
func (s *Service) ListApprovals(ctx context.Context, who auth.Principal, filter approvals.Filter, page PageRequest) (Page[approvals.Approval], error) {
	if err := who.Require(auth.ApprovalsRead); err != nil {
		return Page[approvals.Approval]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]approvals.Approval, error) {
		return approvals.List(ctx, s.pool, who, filter, before.time, before.id, int(page.rowLimit()))
	}, func(a approvals.Approval) position { return position{a.CreatedAt, a.ID} })
}

// GetApproval returns an approval once it is no longer pending, or patience is up.
func (s *Service) GetApproval(ctx context.Context, who auth.Principal, id string, patience time.Duration) (approvals.Approval, error) {
	if err := who.Require(auth.ApprovalsRead); err != nil {
		return approvals.Approval{}, err
	}
	found, err := s.awaitDecision(ctx, who, id, time.Now().Add(patience))
	if err == nil && patience > 0 && found.State == approvals.Granted {
		err = s.deliverGrant(ctx, found) // The approver's own request may not have got that far.
	}
	return found, err
}

func (s *Service) awaitDecision(ctx context.Context, who auth.Principal, id string, deadline time.Time) (approvals.Approval, error) {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		found, err := approvals.Get(ctx, s.pool, who, id)
		if err != nil || found.State != approvals.Pending || !time.Now().Before(deadline) {
			return found, databaseError(ctx, err)
		}
		if s.shares.awaitPoll(waiting, followInterval) != nil && ctx.Err() != nil {
			return found, ctx.Err()
		}
	}
}

// DecideApproval grants or denies, and returns once a grant is in force.
func (s *Service) DecideApproval(ctx context.Context, who auth.Principal, id string, ruling approvals.Ruling) (approvals.Approval, error) {
	return s.changeApproval(ctx, who, func() (approvals.Approval, error) {
		a, err := approvals.Get(ctx, s.pool, who, id)
		if err == nil && a.State == approvals.Pending && ruling.Decision != approvals.Deny {
			err = s.checkSubject(ctx, who, a.SandboxID, a.Subject) // The rules may have changed since it was asked for.
		}
		if err != nil {
			return a, err
		}
		return approvals.Decide(ctx, s.pool, who, id, ruling)
	})
}

// WithdrawApproval ends a grant, and returns once it is out of force.
func (s *Service) WithdrawApproval(ctx context.Context, who auth.Principal, id string) (approvals.Approval, error) {
	return s.changeApproval(ctx, who, func() (approvals.Approval, error) { return approvals.Withdraw(ctx, s.pool, who, id) })
}

func (s *Service) changeApproval(ctx context.Context, who auth.Principal, change func() (approvals.Approval, error)) (approvals.Approval, error) {
	if err := who.Require(auth.ApprovalsDecide); err != nil {
		return approvals.Approval{}, err
	}
	changed, err := change()
	if err != nil || changed.State == approvals.Denied {
		return changed, databaseError(ctx, err)
	}
	return changed, s.deliverGrant(ctx, changed)
}

func (s *Service) deliverGrant(ctx context.Context, a approvals.Approval) error {
	if a.Subject.Command != nil {
		return nil
	}
	return s.deliverPolicy(ctx, a.TenantID, a.SandboxID)
}

// ApprovalFeed tells of approvals as their state changes. It follows their events in the audit log, and so misses none.
type ApprovalFeed struct {
	service *Service
	who     auth.Principal
	events  *AuditReader
	// queue holds the ids to tell of next, and an empty one after those that were pending at the start.
	queue []string
}

// FollowApprovals returns a feed of the approvals within the caller's reach, or of one sandbox's.
func (s *Service) FollowApprovals(ctx context.Context, who auth.Principal, sandboxID string) (*ApprovalFeed, error) {
	if err := who.Require(auth.ApprovalsRead); err != nil {
		return nil, err
	}
	events, err := (&AuditLog{s, who.TenantID}).Read(ctx, audit.Filter{SandboxID: sandboxID, Actor: "system", Action: "approval.*"}, nil)
	if err != nil {
		return nil, err
	}
	pending, err := approvals.PendingIDs(ctx, s.pool, who, sandboxID)
	return &ApprovalFeed{service: s, who: who, events: events, queue: append(pending, "")}, databaseError(ctx, err)
}

// Next returns the next approval as it stands. It returns nil once, after those that were pending at the start.
func (f *ApprovalFeed) Next(ctx context.Context) (*approvals.Approval, error) {
	for len(f.queue) == 0 {
		if err := f.refill(ctx); err != nil {
			return nil, err
		}
	}
	id := f.queue[0]
	if f.queue = f.queue[1:]; id == "" {
		return nil, nil
	}
	found, err := approvals.Get(ctx, f.service.pool, f.who, id)
	if problem.Is(err, problem.NotFound) { // It was so old that it was forgotten as it ended.
		return f.Next(ctx)
	}
	return &found, databaseError(ctx, err)
}

func (f *ApprovalFeed) refill(ctx context.Context) error {
	if err := f.events.Await(ctx); err != nil {
		return err
	}
	events, lost, err := f.events.Next(ctx)
	if lost > 0 {
		return problem.New(problem.Interrupted, "the stream fell too far behind; follow again")
	}
	for _, event := range events {
		var details struct{ Approval string }
		if json.Unmarshal(event.Details, &details) == nil && details.Approval != "" && f.who.Reaches(event.SandboxID) {
			f.queue = append(f.queue, details.Approval)
		}
	}
	return err
}
