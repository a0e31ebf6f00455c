package scheduler

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/usage"
)

type rollUpJob struct{}

func (rollUpJob) Kind() string { return "roll_up_usage" }

// ReportUsage records what only the calling host can know of its sandboxes' usage.
func (s *Scheduler) ReportUsage(ctx context.Context, request *schedulerv1.ReportUsageRequest) (*schedulerv1.Done, error) {
	hostID := rpc.Caller(ctx).HostID
	var counters []usage.Egress
	for _, sandbox := range request.GetSandboxes() {
		id := sandbox.GetSandboxId()
		if !ids.Valid(id) {
			continue
		}
		counters = append(counters, usage.Egress{SandboxID: id, Run: sandbox.GetRun(), SentBytes: sandbox.GetSentBytes()})
		if dead := sandbox.GetDeadFor(); dead != nil {
			if err := usage.NoteDeath(ctx, s.pool, hostID, id, dead.AsDuration()); err != nil {
				return nil, err
			}
		}
	}
	return done(usage.AddEgress(ctx, s.pool, hostID, counters))
}
