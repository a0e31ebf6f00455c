package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/internal/usage"
	"github.com/glovebox/glovebox/services/internal/webhooks"
	"github.com/glovebox/glovebox/services/scheduler/objects"
)

const (
	sweepInterval = time.Second
	// electionTime is how long River may need to replace a leader that was killed.
	electionTime = 30 * time.Second
	jobTimeout   = 30 * time.Second
)

type sweepJob struct{}

func (sweepJob) Kind() string { return "sweep" }

type pruneJob struct{}

func (pruneJob) Kind() string { return "prune" }

// every schedules a job that is neither unique nor retried: the next one does the same work, so one that is orphaned
// by a crash blocks nothing.
func every(interval time.Duration, job river.JobArgs) *river.PeriodicJob {
	return river.NewPeriodicJob(river.PeriodicInterval(interval), func() (river.JobArgs, *river.InsertOpts) {
		return job, &river.InsertOpts{MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true})
}

// startJobs starts the background work, and returns a function that stops it and waits.
func (s *Scheduler) startJobs(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	leaderless, endLeaderless := context.WithTimeout(ctx, electionTime)

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sweepJob]) error {
		return s.sweep(ctx)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[deleteTenantsJob]) error {
		return s.deleteTenants(ctx)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneJob]) error {
		return errors.Join(s.queries.ForgetOldFailures(ctx), s.queries.ForgetOldDepartures(ctx), s.queries.ForgetOldCalls(ctx),
			s.queries.ForgetOldRollbacks(ctx), s.finishRemovals(ctx))
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[pruneEventsJob]) error {
		return s.pruneEvents(ctx)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[rollUpJob]) error {
		return usage.RollUp(ctx, s.pool)
	}))
	deliverer := webhooks.NewWorker(s.config.Webhooks, s.pool, s.config.Keys, addresses.Dialer{Rules: s.installation().Rules})
	river.AddWorker(workers, deliverer)
	river.AddWorker(workers, s.objects.Collector())
	river.AddWorker(workers, &templates.Elsewhere{})
	client, err := river.NewClient(riverpgxv5.New(s.pool), &river.Config{
		Logger:  telemetry.WarningsOnly(),
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: 4}, webhooks.QueueName: {MaxWorkers: webhooks.QueueWorkers},
		},
		PeriodicJobs: []*river.PeriodicJob{
			every(2*sweepInterval, deleteTenantsJob{}),
			every(sweepInterval, sweepJob{}), every(time.Hour, pruneJob{}), every(10*time.Minute, pruneEventsJob{}),
			every(time.Hour, rollUpJob{}), every(objects.CollectInterval, objects.CollectJob{}),
		},
		JobTimeout: jobTimeout,
		// With a job every second, the table stays small only if they leave it soon.
		RescueStuckJobsAfter:        2 * jobTimeout,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: 10 * time.Minute,
	})
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		endLeaderless()
		cancel()
		return nil, err
	}

	// Only River's leader schedules jobs, and after a crash the dead process is still the leader for a while.
	swept := make(chan struct{})
	go func() {
		defer close(swept)
		defer endLeaderless()
		for more := true; more; more = clock.Sleep(leaderless, sweepInterval) == nil {
			if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "the sweep failed", "error", err)
			}
		}
	}()
	return func() {
		cancel()
		<-swept
		<-client.Stopped()
		deliverer.Close()
	}, nil
}
