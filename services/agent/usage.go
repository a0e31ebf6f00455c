package agent

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

func (r reconciler) reportUsage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return r.manager.SendUsage(func(reports []meter.Report) error {
		request := &schedulerv1.ReportUsageRequest{}
		for _, report := range reports {
			usage := &schedulerv1.SandboxUsage{SandboxId: report.SandboxID, Run: report.Run, SentBytes: report.SentBytes}
			if !report.LastAlive.IsZero() {
				usage.DeadFor = durationpb.New(time.Since(report.LastAlive))
			}
			request.Sandboxes = append(request.Sandboxes, usage)
		}
		_, err := r.fleet.ReportUsage(ctx, request)
		return err
	})
}
