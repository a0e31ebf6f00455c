package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	// uploadLease is how long other schedulers leave an upload to the one that began it.
	uploadLease        = 20 * time.Second
	firstUploadRetry   = time.Second
	longestUploadRetry = 5 * time.Minute
	maxKeyBytes        = 1024
)

// retryDelay doubles with each failure.
func retryDelay(failures int32, first, longest time.Duration) time.Duration {
	return min(first<<min(failures, 16), longest)
}

// refusedUpload is a host's answer that it has stored nothing.
type refusedUpload struct{ detail string }

func (r *refusedUpload) Error() string { return "it could not be uploaded: " + r.detail }

func isRefusedUpload(err error) bool {
	_, refused := errors.AsType[*refusedUpload](err)
	return refused
}

// uploadFrom has a host upload its paused sandboxes and snapshots, one after another, until none is due.
func (s *Scheduler) uploadFrom(ctx context.Context, hostID, address string) error {
	for idle := false; !idle; {
		box, sandboxErr := s.queries.ClaimSandboxUpload(ctx, uploadLease, hostID)
		if sandboxErr == nil {
			sandboxErr = s.uploadSandbox(ctx, box, address)
		}
		snapshot, snapshotErr := s.queries.ClaimSnapshotUpload(ctx, uploadLease, hostID)
		if snapshotErr == nil {
			snapshotErr = s.uploadSnapshot(ctx, snapshot, address)
		}
		idle = true
		for _, err := range []error{sandboxErr, snapshotErr} {
			if err == nil || isRefusedUpload(err) {
				idle = false
			} else if !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
		}
	}
	return nil
}

func (s *Scheduler) uploadSandbox(ctx context.Context, box db.Sandbox, address string) error {
	request := &agentv1.UploadRequest{SandboxId: box.ID, Epoch: uint64(box.Epoch)}
	return s.upload(ctx, s.agent(box.HostID, address), request, func(key, failure string) error {
		if box.State == db.Moving && key == "" {
			return nil // The move records its own failure.
		}
		return s.queries.NoteSandboxUpload(ctx, db.NoteSandboxUploadParams{
			ID: box.ID, Epoch: box.Epoch, State: box.State, StartedAt: box.StartedAt, StoredKey: key, Problem: failure,
			Delay: retryDelay(box.TransferFailures, firstUploadRetry, longestUploadRetry),
		})
	})
}

func (s *Scheduler) uploadSnapshot(ctx context.Context, snapshot db.Snapshot, address string) error {
	return s.upload(ctx, s.agent(snapshot.HostID, address), &agentv1.UploadRequest{SnapshotId: snapshot.ID}, func(key, failure string) error {
		return s.queries.NoteSnapshotUpload(ctx, db.NoteSnapshotUploadParams{
			ID: snapshot.ID, StoredKey: key, Problem: failure,
			Delay: retryDelay(snapshot.TransferFailures, firstUploadRetry, longestUploadRetry),
		})
	})
}

// upload passes the key to note, or else words that may be shown to the tenant.
func (s *Scheduler) upload(
	ctx context.Context, agent agentv1.HostServiceClient, request *agentv1.UploadRequest, note func(key, failure string) error,
) error {
	answer, err := agent.Upload(ctx, request)
	key, failure := answer.GetStoredKey(), "its host does not answer"
	switch {
	case err != nil:
	case answer.GetProblem() != nil:
		err = &refusedUpload{problemOf(answer.GetProblem()).Detail}
		failure = err.Error()
	case key == "" || len(key) > maxKeyBytes || storable(key) != key:
		err = &refusedUpload{"its host's answer is malformed"}
		failure = err.Error()
	default:
		confirmed, unknown := s.objects.Confirm(ctx, key, request.GetSandboxId()+request.GetSnapshotId(), request.GetEpoch())
		if unknown != nil {
			return unknown
		} else if confirmed {
			return note(key, "")
		}
		err = &refusedUpload{"the object store does not have what its host named"}
		failure = err.Error()
	}
	if noteErr := note("", failure); noteErr != nil {
		return noteErr
	}
	return err
}

// checkStore returns a problem if the object store is known to be down.
func (s *Scheduler) checkStore(ctx context.Context) error {
	if s.objects.Store == nil {
		return nil
	}
	if err := s.objects.Check(ctx); err != nil {
		slog.DebugContext(ctx, "the object store does not answer", "error", err)
		return problem.New(problem.Unavailable, "the object store does not answer")
	}
	return nil
}
