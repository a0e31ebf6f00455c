package rest

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

var overviewPeriods = map[api.OverviewPeriod]struct {
	step  time.Duration
	count int
}{
	api.OverviewPeriodHour:  {time.Minute, 60},
	api.OverviewPeriodDay:   {15 * time.Minute, 96},
	api.OverviewPeriodWeek:  {2 * time.Hour, 84},
	api.OverviewPeriodMonth: {8 * time.Hour, 90},
}

func (s *server) GetOverview(ctx context.Context, request api.GetOverviewRequestObject) (api.GetOverviewResponseObject, error) {
	period := overviewPeriods[cmp.Or(request.Params.Period, api.OverviewPeriodHour)]
	overview, err := s.ops.GetOverview(ctx, who(ctx), period.step, period.count)
	return api.GetOverview200JSONResponse{
		Now: levelsOf(overview.Now), Tenants: overview.Tenants, Totals: activityOf(overview.Totals), StepSeconds: int(period.step.Seconds()),
		Steps: each(overview.Steps, func(step ops.OverviewStep) api.OverviewStep {
			shown := api.OverviewStep{Time: step.Time.UTC(), Activity: activityOf(step.Activity)}
			if step.Levels != nil {
				shown.Levels = levelsOf(*step.Levels)
			}
			return shown
		}),
		Errors: each(overview.Errors, func(row db.ListCommonErrorsRow) api.ErrorCount {
			return api.ErrorCount{Action: row.Action, Code: row.Code, Count: row.Count, LastAt: row.LastAt.UTC()}
		}),
	}, err
}

func levelsOf(row db.FleetLevel) api.FleetLevels {
	return api.FleetLevels{
		Running: row.Running, Paused: row.Paused, Hosts: row.Hosts, ReadyHosts: row.ReadyHosts,
		Reserved: api.HostResources{Vcpus: int(row.ReservedVcpus), MemoryMib: row.ReservedMemoryMib},
		Capacity: api.HostResources{Vcpus: int(row.Vcpus), MemoryMib: row.MemoryMib},
	}
}

func activityOf(a ops.Activity) api.FleetActivity {
	return api.FleetActivity{
		Starts: a.Starts, StartP50Ms: a.StartMillis(0.5), StartP95Ms: a.StartMillis(0.95), StartP99Ms: a.StartMillis(0.99),
		FailedSandboxes: a.FailedSandboxes, FailedRequests: a.FailedRequests,
	}
}
