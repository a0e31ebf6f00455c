package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const maxDecisionsPerReport = 1024

// egressService implements schedulerv1.EgressServiceHandler.
type egressService struct {
	*Scheduler
	addresses *addresses.Installation
	recorder  *audit.Recorder
}

func (s *Scheduler) egressService() egressService {
	return egressService{s, s.installation(), audit.NewRecorder(s.pool)}
}

func (s egressService) ListOwnRanges(ctx context.Context, _ *schedulerv1.ListOwnRangesRequest) (*schedulerv1.ListOwnRangesResponse, error) {
	rules, err := s.addresses.Rules(ctx)
	response := &schedulerv1.ListOwnRangesResponse{}
	for _, own := range rules.Own {
		response.Ranges = append(response.Ranges, own.String())
	}
	return response, err
}

func (s egressService) ReportDecisions(ctx context.Context, request *schedulerv1.ReportDecisionsRequest) (*schedulerv1.ReportDecisionsResponse, error) {
	if len(request.GetDecisions()) > maxDecisionsPerReport {
		return nil, problem.New(problem.InvalidRequest, "a report has at most %d decisions", maxDecisionsPerReport)
	}
	var sandboxIDs []string
	for _, decision := range request.GetDecisions() {
		if ids.Valid(decision.GetSandboxId()) {
			sandboxIDs = append(sandboxIDs, decision.GetSandboxId())
		}
	}
	var sandboxID, tenantID string
	tenants := map[string]string{}
	// A host may report late what a sandbox did there before it moved.
	rows, _ := s.pool.Query(ctx, `SELECT id, tenant_id FROM sandboxes s WHERE id = ANY($1)
		AND (host_id = $2 OR EXISTS (SELECT FROM departures d WHERE d.host_id = $2 AND d.object_id = s.id))`, sandboxIDs, rpc.Caller(ctx).HostID)
	if _, err := pgx.ForEachRow(rows, []any{&sandboxID, &tenantID}, func() error {
		tenants[sandboxID] = tenantID
		return nil
	}); err != nil {
		return nil, err
	}
	var events []audit.Event
	for _, decision := range request.GetDecisions() {
		tenantID, ours := tenants[decision.GetSandboxId()]
		if !ours || !ids.Valid(decision.GetId()) {
			continue
		}
		if err := s.noteForApprovals(ctx, decision); err != nil {
			return nil, err
		}
		if event, audited := eventOf(decision, tenantID); audited {
			events = append(events, event)
		}
	}
	if len(events) == 0 {
		return &schedulerv1.ReportDecisionsResponse{}, nil
	}
	return &schedulerv1.ReportDecisionsResponse{}, s.recorder.Record(ctx, events...)
}

var decisionEvents = map[schedulerv1.Decision_Kind]audit.Event{
	schedulerv1.Decision_KIND_ALLOWED:     {Action: "network.allowed", Outcome: audit.Succeeded},
	schedulerv1.Decision_KIND_BLOCKED:     {Action: "network.blocked", Outcome: audit.Refused, Code: string(problem.PolicyDenied)},
	schedulerv1.Decision_KIND_ASKED:       {Action: "network.asked", Outcome: audit.Refused, Code: string(problem.ApprovalRequired)},
	schedulerv1.Decision_KIND_WOULD_BLOCK: {Action: "network.would_block", Outcome: audit.Succeeded},
	schedulerv1.Decision_KIND_SECRET_USED: {Action: "secret.used", Outcome: audit.Succeeded},
}

// eventOf gives the event the decision's id, which is what records it only once.
func eventOf(decision *schedulerv1.Decision, tenantID string) (audit.Event, bool) {
	event, audited := decisionEvents[decision.GetKind()]
	event.ID, event.TenantID, event.SandboxID = decision.GetId(), tenantID, decision.GetSandboxId()
	event.Actor = "sandbox:" + decision.GetSandboxId()
	details := map[string]any{"count": decision.GetCount(), "at": decision.GetTime().AsTime().Format(time.RFC3339Nano)}
	for name, text := range map[string]string{
		"host": decision.GetHost(), "method": decision.GetMethod(), "path": decision.GetPath(),
		"reason": decision.GetReason(), "secret": decision.GetSecret(), "approval": decision.GetApprovalId(),
	} {
		if text != "" {
			details[name] = strings.ReplaceAll(fmt.Sprintf("%.512s", text), "\x00", "\uFFFD")
		}
	}
	if decision.GetPort() != 0 {
		details["port"] = decision.GetPort()
	}
	if decision.GetSummary() {
		details["summary"] = true
	}
	event.Details, _ = json.Marshal(details) // Strings and numbers always encode.
	return event, audited
}
