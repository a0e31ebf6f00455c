package scheduler

import (
	"context"
	"net/netip"

	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// noteForApprovals opens the approval that a host's decision asks for, or ends the one that it spent. It may be repeated.
func (s *Scheduler) noteForApprovals(ctx context.Context, decision *schedulerv1.Decision) error {
	if decision.GetKind() == schedulerv1.Decision_KIND_GRANT_SPENT {
		return approvals.NoteSpent(ctx, s.pool, decision.GetSandboxId(), storable(decision.GetApprovalId()))
	}
	// A summary may have lost its method and path, and would ask for more than was tried.
	if decision.GetKind() != schedulerv1.Decision_KIND_ASKED || decision.GetSummary() {
		return nil
	}
	if rule, valid := askedRule(decision); valid {
		return approvals.AskForConnection(ctx, s.pool, decision.GetSandboxId(), rule)
	}
	return nil
}

func askedRule(decision *schedulerv1.Decision) (rule netrules.Rule, valid bool) {
	target := netrules.Target{Port: uint16(decision.GetPort())}
	var err error
	if target.Address, err = netip.ParseAddr(decision.GetHost()); err != nil {
		if target.Name, err = netrules.ParseName(decision.GetHost()); err != nil {
			return rule, false
		}
	}
	var request *netrules.Request
	if decision.GetMethod() != "" {
		request = netrules.NewRequest(decision.GetMethod(), decision.GetPath())
	}
	rule, err = netrules.Narrowest(target, request)
	return rule, err == nil
}
