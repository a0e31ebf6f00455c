package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const maxSandboxesNamed = 5

// Volume is named storage that outlives sandboxes.
type Volume struct {
	db.Volume
	// SandboxIDs are some of those that have it, if the caller may read sandboxes.
	SandboxIDs []string
}

// CreateVolume makes an empty volume. It is on no host until something uses it.
func (s *Service) CreateVolume(ctx context.Context, who auth.Principal, seed Seed, name string, sizeMiB int) (Volume, error) {
	if err := requireVolumeKeeper(who); err != nil {
		return Volume{}, err
	}
	err := s.insertWithin(ctx, volumeLimit, who.TenantID, func(q *db.Queries) error {
		return q.InsertVolume(ctx, db.InsertVolumeParams{
			ID: seed.id(0), TenantID: who.TenantID, Name: name, SizeMib: int32(sizeMiB), CreatedBy: who.Actor,
		})
	})
	if err != nil {
		return Volume{}, databaseError(ctx, quota.Explain(err))
	}
	made, err := s.volume(ctx, who, seed.id(0))
	if problem.Is(err, problem.NotFound) {
		err = problem.New(problem.AlreadyExists, "there is a volume named %s already; use that one, or choose another name", name)
	}
	return made, err
}

// GetVolume returns a volume by its id.
func (s *Service) GetVolume(ctx context.Context, who auth.Principal, id string) (Volume, error) {
	if err := who.Require(auth.VolumesRead); err != nil {
		return Volume{}, err
	}
	return s.volume(ctx, who, id)
}

// ListVolumes lists volumes, newest first. An empty name passes all.
func (s *Service) ListVolumes(ctx context.Context, who auth.Principal, name string, page PageRequest) (Page[Volume], error) {
	if err := who.Require(auth.VolumesRead); err != nil {
		return Page[Volume]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]Volume, error) {
		rows, err := s.queries.ListVolumes(ctx, db.ListVolumesParams{
			TenantID: who.TenantID, Name: name, Within: who.Volumes, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
		if err != nil {
			return nil, err
		}
		return s.describeVolumes(ctx, who, rows...)
	}, func(volume Volume) position { return position{volume.CreatedAt, volume.ID} })
}

// ResizeVolume changes what a volume may hold, and what it counts for.
func (s *Service) ResizeVolume(ctx context.Context, who auth.Principal, id string, sizeMiB int) (Volume, error) {
	return changeVolume(ctx, s, who, id, s.volumeService().ResizeVolume,
		&schedulerv1.ResizeVolumeRequest{Caller: callerOf(who), VolumeId: id, SizeMib: uint32(sizeMiB)})
}

// RevertVolume takes a lost volume back to its last save.
func (s *Service) RevertVolume(ctx context.Context, who auth.Principal, id string) (Volume, error) {
	return changeVolume(ctx, s, who, id, s.volumeService().RevertVolume, &schedulerv1.RevertVolumeRequest{Caller: callerOf(who), VolumeId: id})
}

func changeVolume[Request any](
	ctx context.Context, s *Service, who auth.Principal, id string,
	method func(context.Context, *Request) (*schedulerv1.Done, error), request *Request,
) (Volume, error) {
	if err := requireVolumeKeeper(who); err != nil {
		return Volume{}, err
	}
	if _, err := s.volumeRow(ctx, who, id); err != nil {
		return Volume{}, err
	}
	if err := ask(ctx, s, method, request); err != nil {
		return Volume{}, err
	}
	return s.volume(ctx, who, id)
}

// DeleteVolume removes a volume that no sandbox has. A scheduler then has its copies removed.
func (s *Service) DeleteVolume(ctx context.Context, who auth.Principal, id string) error {
	if err := requireVolumeKeeper(who); err != nil {
		return err
	}
	return databaseError(ctx, database.Briefly(ctx, s.pool, func(tx pgx.Tx) error {
		q := s.queries.WithTx(tx)
		row, err := q.LockVolume(ctx, db.LockVolumeParams{TenantID: who.TenantID, ID: id})
		if err != nil {
			return ifMissing(err, notFound("volume", id))
		}
		switch mounted, err := q.ListVolumeMounts(ctx, []string{id}); {
		case err != nil:
			return err
		case len(mounted) > 0:
			return stillMounted(who, row.Name, mounted[0].SandboxIds)
		}
		return q.DeleteVolume(ctx, id)
	}))
}

func stillMounted(who auth.Principal, name string, sandboxIDs []string) error {
	var which string
	if who.Require(auth.SandboxesRead) == nil {
		if len(sandboxIDs) > maxSandboxesNamed {
			sandboxIDs = append(sandboxIDs[:maxSandboxesNamed], "and more")
		}
		which = " (" + strings.Join(sandboxIDs, ", ") + ")"
	}
	return problem.New(problem.WrongState, "volume %s is mounted by sandboxes%s; delete those first, paused ones too", name, which)
}

// requireVolumeKeeper admits those who may make, resize and end volumes.
func requireVolumeKeeper(who auth.Principal) error {
	if err := who.Require(auth.VolumesWrite); err != nil {
		return err
	}
	if who.Volumes != nil {
		return problem.New(problem.Forbidden, "a token that is limited to volumes reaches only their contents; ask the token's maker")
	}
	return nil
}

// requireMounting keeps a sandbox from doing with a volume what its maker could not.
func requireMounting(who auth.Principal, wanted ...*agentv1.Mount) error {
	if len(wanted) == 0 {
		return nil
	}
	if slices.ContainsFunc(wanted, func(mount *agentv1.Mount) bool { return !mount.GetReadOnly() }) {
		return who.Covers([]auth.Scope{auth.VolumesRead, auth.VolumesWrite})
	}
	return who.Require(auth.VolumesRead)
}

// requireNoNewVolumes keeps a rollback from giving the programs in another sandbox's snapshot a volume that the caller
// could not mount for them.
func (s *Service) requireNoNewVolumes(ctx context.Context, who auth.Principal, sandboxID, snapshotID string) error {
	target, err := s.sandbox(ctx, who, sandboxID)
	if err != nil || len(target.Volumes) == 0 || requireMounting(who, &agentv1.Mount{}) == nil {
		return err
	}
	snapshot, err := s.snapshot(ctx, who, snapshotID)
	if err != nil {
		return err
	}
	source, err := s.sandbox(ctx, who, snapshot.SandboxID)
	if err != nil {
		return err
	}
	var gained []*agentv1.Mount
	for _, mount := range target.Volumes {
		if !source.Volumes.Writes(mount.VolumeID) && (!mount.ReadOnly || !source.Volumes.Reads(mount.VolumeID)) {
			gained = append(gained, &agentv1.Mount{ReadOnly: mount.ReadOnly})
		}
	}
	if refusal := requireMounting(who, gained...); refusal != nil {
		return problem.New(problem.Forbidden, "sandbox %s has volumes that the sandbox of snapshot %s has not, and %v", sandboxID, snapshotID, refusal)
	}
	return nil
}

// requireUndoable refuses a dry run that could change a volume, since no rollback puts one back.
func (s *Service) requireUndoable(ctx context.Context, who auth.Principal, sandboxID string) error {
	if err := who.Require(auth.CommandsWrite); err != nil {
		return err
	}
	sandbox, err := s.sandbox(ctx, who, sandboxID)
	for _, mount := range sandbox.Volumes {
		if !mount.ReadOnly {
			return problem.New(problem.Unsatisfiable,
				"a dry run cannot undo what it writes to volume %s; use a sandbox that mounts its volumes read-only", mount.Name)
		}
	}
	return err
}

// volumeRow hides a volume that is outside the limit of the caller's token, as if it were another tenant's.
func (s *Service) volumeRow(ctx context.Context, who auth.Principal, id string) (db.Volume, error) {
	if !who.ReachesVolume(id) {
		return db.Volume{}, notFound("volume", id)
	}
	row, err := s.queries.GetVolume(ctx, db.GetVolumeParams{TenantID: who.TenantID, ID: id})
	return row, databaseError(ctx, ifMissing(err, notFound("volume", id)))
}

func (s *Service) volume(ctx context.Context, who auth.Principal, id string) (Volume, error) {
	row, err := s.volumeRow(ctx, who, id)
	if err != nil {
		return Volume{}, err
	}
	described, err := s.describeVolumes(ctx, who, row)
	return described[0], databaseError(ctx, err)
}

func (s *Service) describeVolumes(ctx context.Context, who auth.Principal, rows ...db.Volume) ([]Volume, error) {
	volumes, volumeIDs := make([]Volume, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		volumes[i].Volume, volumeIDs[i] = row, row.ID
	}
	if !slices.Contains(who.Held(), auth.SandboxesRead) {
		return volumes, nil
	}
	mounted, err := s.queries.ListVolumeMounts(ctx, volumeIDs)
	for _, each := range mounted {
		volumes[slices.Index(volumeIDs, each.VolumeID)].SandboxIDs = each.SandboxIds
	}
	return volumes, err
}

func (s *Service) volumeService() schedulerv1.VolumeServiceClient {
	return schedulerv1.NewVolumeServiceClient(s.clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options())
}
