package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	onTimeoutDelete = "delete"
	onTimeoutPause  = "pause"
	// firstEpoch is the epoch of a sandbox's creation.
	firstEpoch = 1
)

// Create places a sandbox and waits until it runs.
func (s *Scheduler) Create(ctx context.Context, request *schedulerv1.CreateRequest) (*schedulerv1.Done, error) {
	id := request.GetSandboxId()
	if err := checkNewID(id); err != nil {
		return nil, err
	}
	if refusal := s.insertSandbox(ctx, request); refusal != nil {
		// A repeated request waits for the first, even if there would be no room or no snapshot for it now.
		existing, err := s.queries.GetSandbox(ctx, id)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil, refusal
		case err != nil:
			return nil, err
		case existing.Sandbox.TenantID != request.GetCaller().GetTenantId() || existing.Sandbox.ForkID != nil:
			return nil, idTaken(id)
		}
	}
	return done(s.finish(ctx, db.Sandbox{ID: id, Epoch: firstEpoch}))
}

func (s *Scheduler) insertSandbox(ctx context.Context, request *schedulerv1.CreateRequest) error {
	row, err := s.settingsOf(request)
	if err != nil {
		return err
	}
	var snapshot db.Snapshot
	if request.GetSnapshotId() != "" {
		snapshot, err = s.fromSnapshot(ctx, request, &row)
	} else {
		err = s.fromTemplate(ctx, request, &row)
	}
	if err != nil {
		return err
	}
	minimum, err := s.setFirstPolicy(ctx, request, snapshot, &row)
	if err != nil {
		return err
	}
	err = s.place(ctx, row, snapshot.HostID, minimum)
	if row.SnapshotID != nil && problem.Is(err, problem.NoCapacity) {
		// The insert also finds no place if the snapshot has gone since it was read.
		if _, gone := readySnapshot(ctx, s.queries, row.TenantID, *row.SnapshotID); gone != nil {
			return gone
		}
	}
	return err
}

// settingsOf checks a request and returns the part of its row that depends on neither template nor snapshot.
func (s *Scheduler) settingsOf(request *schedulerv1.CreateRequest) (row db.PlaceSandboxParams, err error) {
	timeout := cmp.Or(request.GetTimeoutSeconds(), seconds(s.config.Timeout))
	row = db.PlaceSandboxParams{
		ID:                 request.GetSandboxId(),
		TenantID:           request.GetCaller().GetTenantId(),
		CreatedBy:          request.GetCaller().GetActor(),
		Runtime:            request.GetRuntime(),
		Requires:           request.GetRequires(),
		TimeoutSeconds:     int32(timeout),
		TimeoutChosen:      request.GetTimeoutSeconds() != 0,
		IdleTimeoutSeconds: int32(request.GetIdleTimeoutSeconds()),
		OnTimeout:          cmp.Or(request.GetOnTimeout(), onTimeoutDelete),
		AutoResume:         request.GetAutoResume(),
		RepairAfter:        s.config.RepairAfter,
	}
	if row.OnTimeout != onTimeoutDelete && row.OnTimeout != onTimeoutPause {
		return row, problem.New(problem.InvalidRequest, "on_timeout is %q; use delete or pause", row.OnTimeout)
	}
	if err := s.checkTimeout("timeout_seconds", timeout); err != nil {
		return row, err
	}
	if idle := request.GetIdleTimeoutSeconds(); idle != 0 {
		if err := s.checkTimeout("idle_timeout_seconds", idle); err != nil {
			return row, err
		}
	}
	if row.Env, err = storableStrings("env", request.GetEnv()); err != nil {
		return row, err
	}
	row.Labels, err = storableStrings("labels", request.GetLabels())
	return row, err
}

// fromSnapshot fills in what the snapshot fixes, and returns the snapshot.
func (s *Scheduler) fromSnapshot(
	ctx context.Context, request *schedulerv1.CreateRequest, row *db.PlaceSandboxParams,
) (db.Snapshot, error) {
	snapshot, err := readySnapshot(ctx, s.queries, row.TenantID, request.GetSnapshotId())
	if err != nil {
		return snapshot, err
	}
	if err := cmp.Or(
		agree("template", request.GetTemplate(), snapshot.Template),
		agree("runtime", request.GetRuntime(), snapshot.Runtime),
		agree("vcpus", request.GetVcpus(), uint32(snapshot.Vcpus)),
		agree("memory_mib", request.GetMemoryMib(), uint32(snapshot.MemoryMiB)),
		agree("disk_mib", request.GetDiskMib(), uint32(snapshot.DiskMiB)),
	); err != nil {
		return snapshot, err
	}
	row.SnapshotID, row.DiskOnly = &snapshot.ID, request.GetDiskOnly()
	row.Template, row.TemplateDigest, row.Runtime = snapshot.Template, snapshot.TemplateDigest, snapshot.Runtime
	row.Vcpus, row.MemoryMiB, row.DiskMiB = snapshot.Vcpus, snapshot.MemoryMiB, snapshot.DiskMiB
	maps.Copy(snapshot.Env, row.Env)
	row.Env = snapshot.Env
	return snapshot, nil
}

func agree[T comparable](field string, asked, fixed T) error {
	var unset T
	if asked == unset || asked == fixed {
		return nil
	}
	return problem.New(problem.InvalidRequest, "%s is %q, but the snapshot fixes it at %q; leave it out",
		field, fmt.Sprint(asked), fmt.Sprint(fixed))
}
