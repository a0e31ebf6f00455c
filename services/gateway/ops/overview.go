package ops

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/clock"
)

const sampleInterval = 20 * time.Second

// Activity is what happened in the installation over some time.
type Activity struct {
	FailedSandboxes, FailedRequests int64
	Starts                          int64
	// buckets count the starts as the table fleet_starts does.
	buckets map[int32]int64
}

func (a *Activity) addStarts(bucket int32, count int64) {
	if a.buckets == nil {
		a.buckets = map[int32]int64{}
	}
	a.buckets[bucket] += count
	a.Starts += count
}

// StartMillis returns the time within which a share of the starts were done, or nil if there were none.
func (a *Activity) StartMillis(share float64) *float64 {
	var seen int64
	for _, bucket := range slices.Sorted(maps.Keys(a.buckets)) {
		if seen += a.buckets[bucket]; float64(seen) >= share*float64(a.Starts) {
			return new(math.Round(10*math.Exp(float64(bucket)/20)) / 10)
		}
	}
	return nil
}

// OverviewStep is a part of a period. Its Levels are nil if no gateway ran to sample them.
type OverviewStep struct {
	Time     time.Time
	Levels   *db.FleetLevel
	Activity Activity
}

// Overview is the installation now, and over a period.
type Overview struct {
	Now     db.FleetLevel
	Tenants int64
	Totals  Activity
	Steps   []OverviewStep
	Errors  []db.ListCommonErrorsRow
}

// GetOverview returns count steps, of which the last is under way by the database's clock.
func (s *Service) GetOverview(ctx context.Context, who auth.Principal, step time.Duration, count int) (Overview, error) {
	if err := who.Require(auth.Admin); err != nil {
		return Overview{}, err
	}
	now, err := s.queries.GetFleetLevels(ctx)
	if err != nil {
		return Overview{}, databaseError(ctx, err)
	}
	since := now.Now.Truncate(step).Add(-time.Duration(count-1) * step)
	period := db.ListFleetLevelsParams{Since: since, StepSeconds: int32(step.Seconds())}
	levels, levelsErr := s.queries.ListFleetLevels(ctx, period)
	starts, startsErr := s.queries.ListFleetStarts(ctx, db.ListFleetStartsParams(period))
	failures, failuresErr := s.queries.ListFleetErrors(ctx, db.ListFleetErrorsParams(period))
	common, commonErr := s.queries.ListCommonErrors(ctx, since)
	if err := errors.Join(levelsErr, startsErr, failuresErr, commonErr); err != nil {
		return Overview{}, databaseError(ctx, err)
	}

	overview := Overview{Now: now.FleetLevel, Tenants: now.Tenants, Steps: make([]OverviewStep, count), Errors: common}
	for i := range overview.Steps {
		overview.Steps[i].Time = since.Add(time.Duration(i) * step)
	}
	// A step may have begun since the clock was read.
	at := func(index int32) *OverviewStep { return &overview.Steps[min(int(index), count-1)] }
	for _, row := range levels {
		at(row.Step).Levels = &db.FleetLevel{
			Running: row.Running, Paused: row.Paused, Hosts: row.Hosts, ReadyHosts: row.ReadyHosts,
			ReservedVcpus: row.ReservedVcpus, ReservedMemoryMib: row.ReservedMemoryMib, Vcpus: row.Vcpus, MemoryMib: row.MemoryMib,
		}
	}
	last := &overview.Steps[count-1]
	last.Levels = highest(now.FleetLevel, valueOf(last.Levels))
	for _, row := range starts {
		at(row.Step).Activity.addStarts(row.Bucket, row.Count)
		overview.Totals.addStarts(row.Bucket, row.Count)
	}
	for _, row := range failures {
		for _, activity := range []*Activity{&at(row.Step).Activity, &overview.Totals} {
			activity.FailedSandboxes += row.Sandboxes
			activity.FailedRequests += row.Requests
		}
	}
	return overview, nil
}

func highest(a, b db.FleetLevel) *db.FleetLevel {
	return &db.FleetLevel{
		Running: max(a.Running, b.Running), Paused: max(a.Paused, b.Paused), Hosts: max(a.Hosts, b.Hosts), ReadyHosts: max(a.ReadyHosts, b.ReadyHosts),
		ReservedVcpus: max(a.ReservedVcpus, b.ReservedVcpus), ReservedMemoryMib: max(a.ReservedMemoryMib, b.ReservedMemoryMib),
		Vcpus: max(a.Vcpus, b.Vcpus), MemoryMib: max(a.MemoryMib, b.MemoryMib),
	}
}

func (s *Service) sampleFleet(ctx context.Context) {
	for more := true; more; more = clock.Sleep(ctx, sampleInterval) == nil {
		if err := errors.Join(s.queries.SampleFleet(ctx), s.queries.TidyFleetFigures(ctx)); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not keep the overview's figures", "error", err)
		}
	}
}
