package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/policy"
)

func (write streamed) VisitFollowApprovalsResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) AskForApproval(ctx context.Context, request api.AskForApprovalRequestObject) (api.AskForApprovalResponseObject, error) {
	body := request.Body
	var subject approvals.Subject
	if body.Host != "" || body.Methods != nil || body.Paths != nil {
		subject.Network = &policy.Rule{Host: body.Host, Methods: body.Methods, Paths: body.Paths}
	}
	if body.Secret != "" {
		subject.Secret = &policy.SecretUse{Name: body.Secret}
	}
	if body.Command != "" || body.Argv != nil || body.Cwd != "" || body.User != "" {
		subject.Command = &approvals.Command{Shell: body.Command, Argv: body.Argv, Cwd: body.Cwd, User: body.User}
	}
	asked, err := s.ops.AskForApproval(ctx, who(ctx), seed(ctx), approvals.Request{
		SandboxID: request.Sandbox, Subject: subject, Reason: body.Reason, Timeout: time.Duration(body.TimeoutSeconds) * time.Second,
	})
	return api.AskForApproval201JSONResponse(approvalOf(asked)), err
}

func (s *server) ListApprovals(ctx context.Context, request api.ListApprovalsRequestObject) (api.ListApprovalsResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListApprovals(ctx, who(ctx), approvals.Filter{SandboxID: params.Sandbox, State: approvals.State(params.State)},
		ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListApprovals200JSONResponse{Items: each(page.Items, approvalOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetApproval(ctx context.Context, request api.GetApprovalRequestObject) (api.GetApprovalResponseObject, error) {
	found, err := s.ops.GetApproval(ctx, who(ctx), request.Approval, time.Duration(request.Params.WaitSeconds)*time.Second)
	return api.GetApproval200JSONResponse(approvalOf(found)), err
}

func (s *server) DecideApproval(ctx context.Context, request api.DecideApprovalRequestObject) (api.DecideApprovalResponseObject, error) {
	body := request.Body
	decided, err := s.ops.DecideApproval(ctx, who(ctx), request.Approval, approvals.Ruling{
		Decision: approvals.Decision(body.Decision), Duration: time.Duration(body.DurationSeconds) * time.Second, Note: body.Note,
	})
	return api.DecideApproval200JSONResponse(approvalOf(decided)), err
}

func (s *server) WithdrawApproval(ctx context.Context, request api.WithdrawApprovalRequestObject) (api.WithdrawApprovalResponseObject, error) {
	withdrawn, err := s.ops.WithdrawApproval(ctx, who(ctx), request.Approval)
	return api.WithdrawApproval200JSONResponse(approvalOf(withdrawn)), err
}

func (s *server) FollowApprovals(ctx context.Context, request api.FollowApprovalsRequestObject) (api.FollowApprovalsResponseObject, error) {
	feed, err := s.ops.FollowApprovals(ctx, who(ctx), request.Params.Sandbox)
	return streamed(func(w http.ResponseWriter) error {
		keepAlive := api.ApprovalStreamEvent{Type: api.ApprovalStreamEventTypeKeepalive}
		lines := s.beginLines(w, keepAlive)
		defer lines.end()
		for {
			next, err := feed.Next(ctx)
			line := api.ApprovalStreamEvent{Type: api.ApprovalStreamEventTypeReady}
			switch {
			case err != nil:
				return lines.send(api.ApprovalStreamEvent{Type: api.ApprovalStreamEventTypeError, Error: problemOf(ctx, err)}, nil)
			case next != nil:
				line = api.ApprovalStreamEvent{Type: api.ApprovalStreamEventTypeApproval, Approval: approvalOf(*next)}
			}
			if err := lines.send(line, keepAlive); err != nil {
				return err
			}
		}
	}), err
}

func approvalOf(a approvals.Approval) api.Approval {
	shown := api.Approval{
		ID: a.ID, Sandbox: a.SandboxID, Kind: api.ApprovalKind(a.Subject.Kind()), State: api.ApprovalState(a.State),
		Origin: api.ApprovalOrigin(a.Origin), Reason: a.Reason, AskedBy: a.AskedBy, Asks: a.Asks, CreatedAt: a.CreatedAt.UTC(),
		Decision: api.ApprovalDecision(a.Decision), DecidedBy: a.DecidedBy, Note: a.Note,
		ExpiresAt: timeOrZero(a.ExpiresAt), DecidedAt: timeOrZero(a.DecidedAt),
	}
	if rule := a.Subject.Network; rule != nil {
		shown.Host, shown.Methods, shown.Paths = rule.Host, rule.Methods, rule.Paths
	}
	if use := a.Subject.Secret; use != nil {
		shown.Secret, shown.Placeholder = use.Name, policy.Placeholder(a.TenantID, use.Name)
	}
	if c := a.Subject.Command; c != nil {
		shown.Command, shown.Argv, shown.Cwd, shown.User = c.Shell, c.Argv, c.Cwd, c.User
	}
	return shown
}
