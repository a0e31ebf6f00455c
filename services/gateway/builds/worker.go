// Package builds works the queue of template builds. It runs in gateways, since a build moves the bytes of commands and
// files, and acts through package ops as the build's caller, so that their quota and policy apply.
package builds

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/glovebox/glovebox/services/gateway/dockerfile"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/internal/templates"
)

const (
	beatInterval   = 250 * time.Millisecond
	repairInterval = time.Second
	// endTimeout bounds the writing of how a build ended, and stopTimeout its handing back by a gateway that stops.
	endTimeout  = 2 * time.Minute
	stopTimeout = 2 * time.Second
)

// Config is what an operator can set.
type Config struct {
	// Workers is how many builds the gateway runs at once. With none, it leaves builds and their upkeep to others.
	Workers int
	// Timeout applies to a build that names none.
	Timeout time.Duration
	// Lease is how long a worker may be silent before its build starts again elsewhere.
	Lease time.Duration
	// Grace is how long a blob outlives its last use. The store is gone through ten times as often.
	Grace time.Duration
}

// DefaultConfig returns the settings of an operator who makes none.
func DefaultConfig() Config {
	return Config{Workers: 4, Timeout: time.Hour, Lease: 30 * time.Second, Grace: 10 * time.Minute}
}

// Check reports a setting with which no build could work.
func (c Config) Check(images ops.ImagesConfig) error {
	switch {
	case images.Store.Dir == "":
		return errors.New("the gateway needs an object store")
	case c.Workers < 0 || images.Limits.Bytes < 1 || images.Limits.Files < 1:
		return errors.New("the limits of images must be at least 1, and the number of build workers at least 0")
	case c.Timeout < time.Second || c.Timeout > templates.LongestBuild || c.Grace < time.Second:
		return errors.New("the build timeout must be from 1s to 24h, and the time before blobs are reclaimed at least 1s")
	}
	return nil
}

// Worker is one gateway's share of the builds.
type Worker struct {
	river.WorkerDefaults[templates.Job]
	Config    Config
	OpsConfig ops.Config
	Ops       *ops.Service
	Pool      *pgxpool.Pool

	installation *addresses.Installation
}

// Run works until ctx ends.
func (w *Worker) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	if store := w.OpsConfig.Images.Store; store.Source != nil {
		group.Go(func() {
			repeat(ctx, time.Minute, "trim the cache of templates", func() error {
				return errors.Join(store.Trim(), store.RemoveUnfinished(w.Config.Timeout+time.Hour))
			})
		})
	}
	if w.Config.Workers == 0 {
		return
	}
	w.installation = w.newInstallation()
	group.Go(func() {
		repeat(ctx, repairInterval, "repair builds", func() error { return templates.Repair(ctx, w.Pool, w.Config.Lease) })
	})
	group.Go(func() {
		repeat(ctx, repairInterval, "delete the sandboxes of ended builds", func() error { return w.deleteStrays(ctx, "") })
	})
	group.Go(func() {
		repeat(ctx, max(w.Config.Grace/10, repairInterval), "reclaim the object store", func() error {
			return errors.Join(dockerfile.Prune(ctx, w.Pool), templates.Reclaim(ctx, w.Pool, w.OpsConfig.Images.Store, w.Config.Grace))
		})
	})
	repeat(ctx, repairInterval, "work the queue of builds", func() error { return w.workQueue(ctx) })
}

func (w *Worker) workQueue(ctx context.Context) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	client, err := river.NewClient(riverpgxv5.New(w.Pool), &river.Config{
		Logger: telemetry.WarningsOnly(), Workers: workers, JobTimeout: -1,
		Queues: map[string]river.QueueConfig{templates.QueueName: {MaxWorkers: w.Config.Workers}},
		// The leader schedules the schedulers' periodic jobs.
		LeaderElectionDisabled: true,
	})
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	<-client.Stopped()
	return nil
}

func repeat(ctx context.Context, interval time.Duration, what string, step func() error) {
	for warned := false; ; {
		err := step()
		if err != nil && ctx.Err() == nil && !warned {
			slog.WarnContext(ctx, "could not "+what, "error", err)
		}
		warned = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

// janitor may delete a tenant's sandboxes, whatever has become of the build's caller or of the tenant.
func janitor(tenantID string) auth.Principal {
	return auth.Principal{TenantID: tenantID, Actor: "system", Scopes: []auth.Scope{auth.SandboxesRead, auth.SandboxesWrite}}
}

// deleteStrays passes over other tenants, unless tenantID is empty.
func (w *Worker) deleteStrays(ctx context.Context, tenantID string) error {
	strays, err := templates.Strays(ctx, w.Pool)
	for _, stray := range strays {
		if tenantID == "" || tenantID == stray.TenantID {
			err = errors.Join(err, w.Ops.DeleteSandbox(ctx, janitor(stray.TenantID), stray.ID))
		}
	}
	return err
}

// Work makes one attempt at a build. Should it fail to write how that ended, the lease passes and another follows.
func (w *Worker) Work(life context.Context, job *river.Job[templates.Job]) error {
	attempt, err := templates.Claim(life, w.Pool, job.Args.BuildID, w.Config.Lease)
	if errors.Is(err, templates.ErrOver) {
		return nil
	} else if err != nil {
		return err
	}
	b := &build{Worker: w, attempt: attempt, log: &log{}}
	ctx, stop := context.WithCancelCause(life)
	beaten := make(chan struct{})
	go func() {
		defer close(beaten)
		stop(b.beat(ctx))
	}()
	defer func() { stop(nil); <-beaten }()

	image, failure := b.run(ctx)
	if life.Err() != nil {
		<-beaten
		ctx, cancel := context.WithTimeout(context.WithoutCancel(life), stopTimeout)
		defer cancel()
		return ignoreOver(b.flush(ctx, 0, true))
	}
	ending, cancel := context.WithTimeout(life, endTimeout)
	defer cancel()
	b.deleteSandboxes(ending)
	if ctx.Err() != nil {
		return nil // The build has been cancelled, or is another's.
	}
	if failure == nil {
		if failure = b.flush(ending, w.Config.Lease, true); failure == nil {
			failure = attempt.Publish(ending, image, b.spec.Requires)
		}
	}
	if ignoreOver(failure) == nil {
		return nil
	}
	shown, isProblem := problem.As(failure)
	if !isProblem {
		slog.ErrorContext(ending, "a build failed", "build", attempt.BuildID, "error", failure)
		shown = problem.New(problem.Internal, "the build failed for a reason that the operator's log gives; start it again, or tell them its id")
	}
	b.say("The build failed: %s", shown.Detail)
	return ignoreOver(cmp.Or(b.flush(ending, w.Config.Lease, true), attempt.Fail(ending, shown)))
}

func ignoreOver(err error) error {
	if errors.Is(err, templates.ErrOver) {
		return nil
	}
	return err
}

// beat writes the log and renews the lease, until ctx or the attempt is over.
func (b *build) beat(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(beatInterval):
		}
		if err := b.flush(ctx, b.Config.Lease, false); errors.Is(err, templates.ErrOver) {
			return err
		}
	}
}

func (b *build) flush(ctx context.Context, lease time.Duration, whole bool) error {
	return b.log.drain(whole, func(chunk templates.LogChunk) error { return b.attempt.Beat(ctx, lease, chunk) })
}
