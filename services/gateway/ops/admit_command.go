package ops

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// commandRun is one run of a command. Its id is the same in every try of its request.
type commandRun struct {
	who           auth.Principal
	sandboxID, id string
	command       *guestv1.Command
	hasInput      bool
}

func (r commandRun) script() *commandrules.Script {
	return commandrules.Read(commandrules.Command{Shell: r.command.Shell, Argv: r.command.Argv, Dir: r.command.Cwd, HasInput: r.hasInput})
}

func (r commandRun) subject() approvals.Command {
	return approvals.Command{Shell: r.command.Shell, Argv: r.command.Argv, Cwd: r.command.Cwd, User: r.command.User}
}

// judge refuses what no approval can let through, and otherwise returns what holds unless one does.
func (r sandboxCommandRules) judge(script *commandrules.Script) (commandrules.Verdict, error) {
	own, ceiling := r.own.Decide(script), r.ceiling.Decide(script)
	switch {
	case ceiling.Action == commandrules.Deny:
		return ceiling, problem.New(problem.PolicyDenied, "the tenant's ceiling forbids the command: %s; run another, or ask a platform admin", ceiling.Reason)
	case own.Forbidden():
		return own, problem.New(problem.PolicyDenied, "the sandbox's policy forbids the command: %s; run another, or have the rule changed", own.Reason)
	case own.Action == commandrules.Allow:
		return ceiling, nil
	default:
		return own, nil
	}
}

// admitCommand holds a command to its sandbox's rules. For one that they allow, it reads nothing from the database.
func (s *Service) admitCommand(ctx context.Context, run commandRun, patience time.Duration) error {
	if err := run.who.Require(auth.CommandsWrite); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); ; {
		if err := s.RequireControl(ctx, run.who, run.sandboxID); err != nil {
			return err // No approval is asked for, or spent, on what cannot run.
		}
		rules, err := s.commandRules(ctx, run.who, run.sandboxID)
		if err != nil {
			return err
		}
		script := run.script()
		verdict, err := rules.judge(script)
		if err != nil {
			return err
		}
		passes := verdict.Action == commandrules.Allow
		if !passes {
			if passes, err = s.useGrant(ctx, run); err != nil {
				return databaseError(ctx, err)
			}
		}
		if passes {
			return s.reportMonitored(ctx, run, rules.monitor.Decide(script))
		}
		if err := s.obtainGrant(ctx, run, verdict, deadline); err != nil {
			return err
		}
	}
}

// wouldAdmit is admitCommand with no effect. It fails only if it cannot tell.
func (s *Service) wouldAdmit(ctx context.Context, run commandRun) (bool, error) {
	if mayRun := run.who.Require(auth.CommandsWrite) == nil; !mayRun {
		return false, nil
	}
	rules, err := s.commandRules(ctx, run.who, run.sandboxID)
	if refusal, shown := problem.As(err); shown && refusal.Code != problem.Unavailable {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if verdict, err := rules.judge(run.script()); err != nil || verdict.Action == commandrules.Allow {
		return err == nil, nil
	}
	grant, err := approvals.FindGrant(ctx, s.pool, run.who.TenantID, run.sandboxID, run.subject(), run.id)
	return grant.ID != "", databaseError(ctx, err)
}

// useGrant reports whether an approval lets the command run.
func (s *Service) useGrant(ctx context.Context, run commandRun) (bool, error) {
	grant, err := approvals.FindGrant(ctx, s.pool, run.who.TenantID, run.sandboxID, run.subject(), run.id)
	if err != nil || grant.Decision != approvals.Once {
		return grant.ID != "", err
	}
	// The sandbox may well have been paused while people made up their minds, and that must not cost the grant.
	if _, err := s.findRoute(ctx, &delivery{who: run.who, sandboxID: run.sandboxID}); err != nil {
		return false, err
	}
	return approvals.Spend(ctx, s.pool, grant.ID, run.id)
}

// obtainGrant returns nil if a grant was made by the deadline, and otherwise the command's refusal.
func (s *Service) obtainGrant(ctx context.Context, run commandRun, verdict commandrules.Verdict, deadline time.Time) error {
	if verdict.Action == commandrules.Deny {
		return problem.New(problem.PolicyDenied,
			"the sandbox's policy does not allow the command: %s; ask for it with POST /v1/sandboxes/%s/approvals", verdict.Reason, run.sandboxID)
	}
	asked, err := approvals.Ask(ctx, s.pool, run.who, approvals.Request{
		ID: ids.New(), SandboxID: run.sandboxID, Subject: approvals.Subject{Command: new(run.subject())}, Reason: verdict.Reason, ByRule: true,
	})
	if err == nil && asked.State == approvals.Pending {
		asked, err = s.awaitDecision(ctx, run.who, asked.ID, deadline)
	}
	var refusal *problem.Error
	switch {
	case err != nil:
		return databaseError(ctx, err)
	case asked.State == approvals.Pending:
		refusal = problem.New(problem.ApprovalRequired,
			"the command needs an approval: %s; wait with GET /v1/approvals/%s?wait_seconds=60, and then send it again", verdict.Reason, asked.ID)
	case asked.State == approvals.Granted, asked.State == approvals.Spent:
		return nil // If another run was faster, this one asks anew.
	default:
		refusal = problem.New(problem.PolicyDenied,
			"the command needs an approval (%s), and approval %s is %s; run another, or ask again with a reason", verdict.Reason, asked.ID, asked.State)
	}
	refusal.Approval = asked.ID
	return refusal
}

// reportMonitored records a command that goes ahead although the rules on trial would have stopped it.
func (s *Service) reportMonitored(ctx context.Context, run commandRun, verdict commandrules.Verdict) error {
	if verdict.Action == commandrules.Allow {
		return nil
	}
	details := audit.Details{"verdict": string(verdict.Action), "rule": verdict.Rule, "reason": verdict.Reason}
	if run.command.Shell != "" {
		details["command"] = run.command.Shell
	} else {
		details["argv"] = run.command.Argv
	}
	return s.recorder.Finish(ctx, &audit.Action{Name: "command.would_block", Who: run.who, SandboxID: run.sandboxID, Details: details}, nil)
}
