package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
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
	defer s.ranker.forget(id)
	first := db.Sandbox{ID: id, Epoch: firstEpoch}
	refusal := s.insertSandbox(ctx, request)
	if refusal == nil {
		return done(s.finish(ctx, first))
	}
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
	return done((&driver{Scheduler: s}).see(ctx, first))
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
	if row.Volumes, err = s.mountsOf(ctx, request); err != nil {
		return err
	}
	row.DespiteCordon = len(row.Volumes) > 0
	want := search{count: 1, template: row.TemplateDigest, snapshotID: snapshot.ID, newID: row.ID, volumeIDs: row.Volumes.VolumeIDs(), demand: demand{
		Runtime: row.Runtime, Requires: row.Requires, PausesOnTimeout: row.OnTimeout == onTimeoutPause, MinIsolation: minimum,
		VCPUs: row.Vcpus, MemoryMiB: row.MemoryMiB, DiskMiB: row.DiskMiB, HostLabels: row.HostLabels,
	}}
	return s.patiently(ctx, row.TenantID, func(inTurn bool) (err error) {
		if want.inTurn = inTurn; snapshot.ID == "" {
			err = s.place(ctx, want, func(o offer) (bool, error) { return s.insertOn(ctx, row, o) })
		} else {
			err = s.placeFromSnapshot(ctx, row, want)
		}
		if lackOfRoom(err) != nil {
			s.ranker.forget(row.ID)
			return cmp.Or(requireNewID(ctx, s.queries, row.ID), err)
		}
		return err
	})
}

// insertOn reports false if the host no longer takes the sandbox.
func (s *Scheduler) insertOn(ctx context.Context, row db.PlaceSandboxParams, o offer) (bool, error) {
	row.HostID, row.Runtime, row.Isolation, row.Capabilities = o.HostID, o.Runtime, o.Isolation, o.Capabilities
	var placed int64
	err := s.withVolumes(ctx, "", func() (err error) {
		placed, err = s.queries.PlaceSandbox(ctx, row)
		return err
	})
	if err != nil || placed > 0 {
		return err == nil, quota.Explain(err)
	}
	if row.SnapshotID != nil {
		if _, gone := readySnapshot(ctx, s.queries, row.TenantID, *row.SnapshotID); gone != nil {
			return false, gone
		}
	}
	return false, requireNewID(ctx, s.queries, row.ID)
}

// requireNewID keeps a repeated request from looking or waiting for room that it does not need.
func requireNewID(ctx context.Context, q *db.Queries, id string) error {
	_, err := q.GetSandbox(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return cmp.Or(err, idTaken(id))
}

// placeFromSnapshot inserts the row beside its snapshot, or on any host that can fetch that.
func (s *Scheduler) placeFromSnapshot(ctx context.Context, row db.PlaceSandboxParams, anywhere search) error {
	// It is read again, since it may have been uploaded while the request waited.
	snapshot, err := readySnapshot(ctx, s.queries, row.TenantID, *row.SnapshotID)
	if err != nil {
		return err
	}
	anywhere.demand = anywhere.restoring(snapshot.MemoryBuild, row.DiskOnly)
	want := homecoming{search: anywhere, subject: "snapshot " + snapshot.ID, stored: snapshot.StoredKey != ""}
	err = homeFirst(&want,
		func() (string, error) { return snapshot.HostID, s.insertAtHome(ctx, row, snapshot.HostID, want) },
		func(others search) error {
			return s.place(ctx, others, func(o offer) (bool, error) { return s.insertOn(ctx, row, o) })
		})
	if errors.Is(err, errPinned) && !want.stored {
		// Its volume cannot come to the snapshot, so the snapshot goes to the volume.
		if host, hostErr := s.queries.GetHost(ctx, snapshot.HostID); hostErr == nil && s.uploadSnapshot(ctx, snapshot, host.Host.Address) == nil {
			return s.placeFromSnapshot(ctx, row, anywhere)
		}
	}
	return err
}

func (s *Scheduler) insertAtHome(ctx context.Context, row db.PlaceSandboxParams, hostID string, want homecoming) error {
	for {
		hosts, err := s.queries.ReadHosts(ctx, []string{hostID})
		if err != nil || len(hosts) == 0 {
			return cmp.Or(err, noHost(hostID))
		}
		home := hosts[0]
		refusal := s.vetHome(home.Host, home.Silence, want, s.readBeats(ctx, hostID))
		if refusal != nil && refusal.gone {
			return refusal
		}
		fleet, err := s.catalogAt(ctx, home.Revision)
		if err != nil {
			return err
		}
		// The host that saved the memory knows best whether it can restore it.
		offers, err := want.restoring("", true).among(fleet.byHost[hostID], s.config.Runtimes)
		if unfit, refused := problem.As(err); refused {
			return &unplaced{gone: true, cause: problem.New(unfit.Code,
				"%s can start only on its own host, so no other was considered: %s", want.subject, unfit.Detail)}
		}
		if refusal != nil {
			return refusal
		}
		row.DespiteCordon = !want.stored || want.lastResort
		if placed, err := s.insertOn(ctx, row, offers[0]); err != nil || placed {
			return err
		}
	}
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
	if row.HostLabels, err = storableStrings("host_labels", request.GetHostLabels()); err != nil {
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
