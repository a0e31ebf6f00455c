package portproxy

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox/glovebox/services/internal/audit"
)

const (
	auditAction     = "port.request"
	summaryInterval = time.Minute
)

// record puts a request into the audit log, singly or as a count, and returns the reason not to serve it. It records
// neither path nor query, which are the application's.
func (p *Proxy) record(ctx context.Context, c call, refusal error) error {
	// The recorder summarises refusals by itself.
	if refusal == nil && !p.admitted.Admit(audit.Event{
		TenantID: c.who.TenantID, SandboxID: c.at.SandboxID, Action: auditAction, Outcome: audit.Succeeded,
		Actor: c.who.Actor, SourceAddress: c.source,
	}) {
		return nil
	}
	return cmp.Or(p.ops.Audit().Finish(ctx, &audit.Action{
		Name: auditAction, Who: c.who, SandboxID: c.at.SandboxID, SourceAddress: c.source, Details: audit.Details{"port": c.at.Port},
	}, refusal), refusal)
}

// Maintain writes the counts every minute, and once more when ctx ends.
func (p *Proxy) Maintain(ctx context.Context) {
	defer p.transport.CloseIdleConnections()
	for ctx.Err() == nil {
		select {
		case <-time.After(summaryInterval):
		case <-ctx.Done():
		}
		if summaries := p.admitted.Drain(); len(summaries) > 0 {
			_ = p.ops.Audit().Record(ctx, summaries...) // It logs what it cannot write.
		}
	}
}
