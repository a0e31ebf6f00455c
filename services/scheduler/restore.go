package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// ReportAhead brings a row up to its host, which would otherwise refuse the row's epochs and ignore its policies for
// good. A row is written before its host is asked, so only one from a backup can be behind.
func (s *Scheduler) ReportAhead(ctx context.Context, request *schedulerv1.ReportAheadRequest) (*schedulerv1.Done, error) {
	_, known := hostStates[request.GetStatus().GetState()]
	if !known || !ids.Valid(request.GetSandboxId()) || max(request.GetEpoch(), request.GetPolicyVersion()) > math.MaxInt64/2 {
		return nil, problem.New(problem.InvalidRequest, "the report needs a sandbox's id, state, epoch and policy version")
	}
	return done(s.transact(ctx, func(q *db.Queries) error {
		box, err := q.LockSandbox(ctx, request.GetSandboxId())
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil || box.HostID != rpc.Caller(ctx).HostID || box.EndedAt.Valid || box.State == db.Deleting:
			return err
		}
		if epoch := int64(request.GetEpoch()); epoch > box.Epoch {
			slog.WarnContext(ctx, "a host is ahead of the database, which now follows it", "host", box.HostID, "sandbox", box.ID)
			if _, err := q.SettleSandbox(ctx, settlementAhead(box, request.GetStatus())); err != nil {
				return err
			}
			if err := q.RaiseEpoch(ctx, epoch, box.ID); err != nil {
				return err
			}
		}
		return q.PassPolicyVersion(ctx, int64(request.GetPolicyVersion()), box.ID)
	}))
}

func settlementAhead(box db.Sandbox, status *agentv1.Status) db.SettleSandboxParams {
	result := outcome{state: hostStates[status.GetState()], saved: savedOf(status)}
	if box.State.Transitional() && box.State != db.Creating {
		result.failure = *problem.New(problem.Interrupted,
			"sandbox %s has changed since the database was backed up; read its state and try again", box.ID)
	}
	// Any other copy is of an earlier state.
	if box.PendingOrigin = nil; box.StoredKey != status.GetStoredKey() {
		box.StoredKey = ""
	}
	params := settlement(box, result)
	if params.Reason = ""; result.state != db.Running {
		params.Reason = problemOf(status.GetProblem()).Detail
	}
	return params
}
