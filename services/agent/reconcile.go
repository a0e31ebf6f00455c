package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	reconcileInterval = 3 * time.Second
	idleInterval      = 250 * time.Millisecond
)

// reconciler compares the host with Postgres until they agree. A sandbox's record stays on disk until its row has
// ended, so no change of state is lost, whatever is down when it happens.
type reconciler struct {
	manager *sandbox.Manager
	pool    *pgxpool.Pool
	fleet   schedulerv1.FleetServiceClient
	grants  schedulerv1.GrantServiceClient
}

type assignment struct {
	Kind, ID, State      string
	Epoch, PolicyVersion uint64
	// Stored means that the object store has the paused sandbox, so that its host need not.
	Stored bool
}

func (r reconciler) run(ctx context.Context) error {
	var reports sync.WaitGroup
	defer reports.Wait()
	reports.Go(func() { r.reportIdle(ctx, &reports) })
	failures := outage{what: "compare the host with its assignments"}
	usageFailures := outage{what: "report usage"}
	for {
		round, cancel := context.WithTimeout(ctx, time.Minute)
		failures.observe(ctx, r.reconcile(round))
		cancel()
		// Usage follows, since the scheduler heeds a death only once the row shows it.
		for next, waiting := time.After(reconcileInterval), true; waiting; {
			usageFailures.observe(ctx, r.reportUsage(ctx))
			select {
			case <-ctx.Done():
				return nil
			case <-r.manager.RunEnds():
			case <-r.manager.Changes():
				waiting = false
			case <-next:
				waiting = false
			}
		}
	}
}

func (r reconciler) reconcile(ctx context.Context) error {
	local, err := r.manager.Snapshots()
	if err != nil {
		return err
	}
	local = slices.AppendSeq(local, maps.Keys(r.manager.Sandboxes()))
	rows, _ := r.pool.Query(ctx, `
		SELECT kind, id, state, epoch, policy_version, stored FROM assignments WHERE id = ANY($1)
		UNION
		SELECT kind, id, state, epoch, policy_version, stored FROM assignments
		WHERE kind = 'sandbox' AND state IN ('running', 'paused', 'unreachable')`, local)
	assignments, err := pgx.CollectRows(rows, pgx.RowToStructByPos[assignment])
	if err != nil {
		return err
	}
	// Read after the rows, so that the host is never seen as it was before a change that a row already shows.
	sandboxes := r.manager.Sandboxes()
	for _, row := range assignments {
		err = errors.Join(err, r.settle(ctx, row, sandboxes))
	}
	return err
}

// settle deletes only what a row says has ended or moved. What has no row is kept, since the database may be an old backup.
func (r reconciler) settle(ctx context.Context, row assignment, sandboxes map[string]sandbox.Summary) (err error) {
	switch ended := row.State == "deleted" || row.State == "failed"; {
	case ended && row.Kind == "snapshot":
		_, err = r.manager.DeleteSnapshot(ctx, &agentv1.DeleteSnapshotRequest{SnapshotId: row.ID})
	case ended:
		_, err = r.manager.Delete(ctx, &agentv1.DeleteRequest{SandboxId: row.ID, Epoch: row.Epoch})
	case row.Kind == "sandbox" && row.State == "moved":
		err = r.manager.Drop(row.ID, row.Epoch)
	case row.Kind == "sandbox" && isAhead(sandboxes[row.ID], row):
		local := sandboxes[row.ID]
		_, err = r.fleet.ReportAhead(ctx, &schedulerv1.ReportAheadRequest{
			SandboxId: row.ID, Epoch: local.Epoch, Status: local.Status, PolicyVersion: local.PolicyVersion,
		})
	case row.Kind == "sandbox":
		if report := disagreement(row, sandboxes); report != nil {
			if _, err = r.fleet.Report(ctx, report); err == nil {
				r.manager.NoteLost(row.ID)
			}
		} else if local := sandboxes[row.ID]; local.Status.GetState() == agentv1.State_STATE_RUNNING && local.PolicyVersion < row.PolicyVersion {
			err = r.catchUp(ctx, row.ID)
		}
	}
	return err
}

// isAhead reports whether the row may be from a backup. It may also have changed since it was read, which a scheduler
// can tell.
func isAhead(local sandbox.Summary, row assignment) bool {
	return local.Status.GetState() != agentv1.State_STATE_UNSPECIFIED && (local.Epoch > row.Epoch || local.PolicyVersion > row.PolicyVersion)
}

// catchUp fetches a policy that the host has missed. A paused sandbox gets its own with the resume.
func (r reconciler) catchUp(ctx context.Context, id string) error {
	policy, err := r.grants.GetPolicy(ctx, &schedulerv1.GetPolicyRequest{SandboxId: id})
	if err != nil {
		return err
	}
	// With its context ended, the change does not wait for a guest, which would hold up the other sandboxes.
	unwaiting, cancel := context.WithCancel(ctx)
	cancel()
	_, err = r.manager.SetPolicy(unwaiting, &agentv1.SetPolicyRequest{SandboxId: id, Policy: policy})
	return err
}

var settledStates = map[string]agentv1.State{
	"running":     agentv1.State_STATE_RUNNING,
	"unreachable": agentv1.State_STATE_RUNNING,
	"paused":      agentv1.State_STATE_PAUSED,
}

// disagreement returns the report that corrects a settled row, or nil.
func disagreement(row assignment, sandboxes map[string]sandbox.Summary) *schedulerv1.ReportRequest {
	believed, settled := settledStates[row.State]
	if !settled {
		return nil
	}
	report := &schedulerv1.ReportRequest{SandboxId: row.ID, Epoch: row.Epoch, State: agentv1.State_STATE_FAILED, Reason: sandbox.LostReason}
	if local, found := sandboxes[row.ID]; found {
		report.State, report.Reason = local.Status.GetState(), local.Status.GetProblem().GetDetail()
		report.StoredBytes, report.MemoryBuild = local.Status.GetStoredBytes(), local.Status.GetMemoryBuild()
		if report.GetState() == believed || report.GetState() == agentv1.State_STATE_UNSPECIFIED {
			return nil
		}
	}
	if row.Stored && report.GetState() == agentv1.State_STATE_FAILED {
		return nil // Whatever the host has lost, a resume fetches.
	}
	return report
}

func (r reconciler) reportIdle(ctx context.Context, reports *sync.WaitGroup) {
	// A sandbox that stays idle after a report could not be paused, and is not asked about again at once.
	const repeatAfter = 30 * time.Second
	reported := map[string]time.Time{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleInterval):
		}
		sandboxes := r.manager.Sandboxes()
		maps.DeleteFunc(reported, func(id string, at time.Time) bool {
			return time.Since(at) > repeatAfter || sandboxes[id].Status.GetProblem() == nil && !sandboxes[id].Idle
		})
		for id, local := range sandboxes {
			if _, asked := reported[id]; local.Idle && !asked {
				reported[id] = time.Now()
				reports.Go(func() {
					ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
					defer cancel()
					_, _ = r.fleet.ReportIdle(ctx, &schedulerv1.ReportIdleRequest{SandboxId: id, Epoch: local.Epoch}) // It is repeated.
				})
			}
		}
	}
}
