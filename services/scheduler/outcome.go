package scheduler

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// outcome is the state that a sandbox has settled in.
type outcome struct {
	state db.State
	// failure has no code if that is the state that was asked for.
	failure problem.Error
	// saved is what the host holds of a paused sandbox. If it is zero, the row's saved state is still the sandbox's.
	saved saved
	// withoutHost means that the host does not know, and may still hold the sandbox.
	withoutHost bool
}

type saved struct {
	bytes                  int64
	memoryBuild, storedKey string
}

func savedOf(status *agentv1.Status) saved {
	return saved{int64(status.GetStoredBytes()), storable(status.GetMemoryBuild()), status.GetStoredKey()}
}

// record writes how the row's change ended, or how a settled sandbox did. It reports false if the row has moved on.
func (s *Scheduler) record(ctx context.Context, box db.Sandbox, result outcome) (written bool, err error) {
	params := settlement(box, result)
	if !result.withoutHost {
		settled, err := s.queries.SettleSandbox(ctx, params)
		return settled > 0, err
	}
	err = s.transact(ctx, func(q *db.Queries) error {
		settled, err := q.SettleSandbox(ctx, params)
		if written = settled > 0; !written {
			return err
		}
		if err := q.UnmeterSilence(ctx, box.ID, box.HostID); err != nil {
			return err
		}
		return q.NoteDeparture(ctx, db.NoteDepartureParams{HostID: box.HostID, ObjectID: box.ID, Kind: "sandbox"})
	})
	return written, err
}

func settlement(box db.Sandbox, result outcome) db.SettleSandboxParams {
	failure := result.failure
	params := db.SettleSandboxParams{
		ID: box.ID, Epoch: box.Epoch, FirstEpoch: box.FirstEpoch(), FromState: box.State, FromStep: box.PendingStep,
		HostID: box.HostID, State: string(result.state), Reason: reasonAfter(box, result.state, failure.Detail),
	}
	if result.state == db.Paused {
		now := result.saved
		if box.PendingOrigin != nil && failure.Code != "" {
			params.HostID, now = *box.PendingOrigin, saved{} // That host still has its copy.
		}
		// A key is kept only for the very state that it names, so that a sandbox never goes back in time.
		if now.bytes == 0 || box.StoredKey != "" && now.storedKey == box.StoredKey {
			now = saved{cmp.Or(box.StoredBytes, box.PendingBytes), box.MemoryBuild, box.StoredKey}
		} else {
			now.storedKey = ""
		}
		params.StoredBytes, params.MemoryBuild, params.StoredKey = now.bytes, now.memoryBuild, now.storedKey
	}
	if box.State == db.Moving && result.state == db.Running && box.PendingOrigin == nil {
		failure.Code, failure.Detail = cmp.Or(failure.Code, problem.Unavailable), cmp.Or(failure.Detail, box.TransferProblem)
		params.TransferProblem = failure.Detail
		params.TransferDelay = retryDelay(box.TransferFailures, firstMoveRetry, longestMoveRetry)
	}
	if box.State.Transitional() {
		params.ProblemCode, params.ProblemDetail, params.ProblemQuota = string(failure.Code), failure.Detail, failure.Quota
	}
	return params
}

// reasonAfter explains the state in which a change ended. While it is under way, the row's reason says why it was
// begun, or why the sandbox is paused.
func reasonAfter(box db.Sandbox, state db.State, failure string) string {
	wasRunning := box.ExpiresAt.Valid
	switch {
	case state == db.Running && box.State == db.Pausing && box.Reason != "":
		return box.Reason + ", but it could not be paused: " + failure
	case state == db.Running:
		return ""
	case failure == "", state == db.Paused && !wasRunning:
		return box.Reason
	case state == db.Paused && box.State == db.Moving:
		return "it was being moved off its host, and could not be resumed: " + failure
	default:
		return failure
	}
}

// failureOf returns the problem of a change that is over, whoever settled it and whatever has happened since.
func (s *Scheduler) failureOf(ctx context.Context, objectID string, firstEpoch int64) error {
	failure, err := s.queries.GetFailure(ctx, objectID, firstEpoch)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return &problem.Error{Code: problem.Code(failure.Code), Detail: failure.Detail, Quota: failure.Quota}
}
