package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	// Files take room on a host even when they are empty, so a volume's size also bounds their number.
	entriesPerMiB = 256
	maxEntries    = 250_000

	volumeCheckInterval = 5 * time.Second
	volumeDropRetry     = 30 * time.Second
)

var errPinned = errors.New("sandboxes run with the volume")

func (s *Scheduler) volumeAgent(hostID, address string) agentv1.VolumeServiceClient {
	return clientOf(s, agentv1.NewVolumeServiceClient, hostID, address)
}

// volumeUse is what a volume is opened for. The zero value only looks at it.
type volumeUse struct{ used, writing bool }

// openVolume has a volume's host serve it as the row says, and returns the row as that leaves it.
func (s *Scheduler) openVolume(ctx context.Context, row db.GetVolumeRow, use volumeUse) (db.Volume, error) {
	volume, _, err := s.openVolumeWithStatus(ctx, row, use)
	return volume, err
}

func (s *Scheduler) openVolumeWithStatus(ctx context.Context, row db.GetVolumeRow, use volumeUse) (db.Volume, *agentv1.VolumeStatus, error) {
	volume := row.Volume
	if err := s.outOfService(row); err != nil {
		return volume, nil, err
	}
	agent := s.volumeAgent(*volume.HostID, row.Address)
	if volume.VoidEpoch > 0 && volume.VoidEpoch >= volume.StoredEpoch && !volume.Written {
		// The host may be the lost one, which would otherwise take its copy for the latest.
		if _, err := agent.DropVolume(ctx, &agentv1.DropVolumeRequest{VolumeId: volume.ID, Epoch: uint64(volume.VoidEpoch)}); err != nil {
			return volume, nil, err
		}
	}
	size := uint64(volume.SizeMiB)
	if volume.ShrinkToMiB != nil {
		size = uint64(*volume.ShrinkToMiB)
	}
	status, err := agent.OpenVolume(ctx, &agentv1.OpenVolumeRequest{
		VolumeId: volume.ID, Epoch: uint64(volume.Epoch), StoredKey: volume.StoredKey, Held: volume.Written,
		MaxBytes: size << 20, MaxEntries: min(size*entriesPerMiB, maxEntries),
	})
	if err != nil {
		return volume, nil, s.explainRefusal(ctx, agent, volume, err)
	}
	opened, err := s.queries.NoteVolumeOpen(ctx, db.NoteVolumeOpenParams{
		ID: volume.ID, Epoch: volume.Epoch, UsedBytes: int64(min(status.GetUsedBytes(), math.MaxInt64)), Used: use.used, Writing: use.writing,
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return volume, nil, errVolumeChanged
	}
	return opened, status, err
}

// refusedShrink is a host's answer that a volume holds too much for a smaller size. The row has the old size again.
type refusedShrink struct{ detail string }

func (r *refusedShrink) Error() string { return r.detail }
func (r *refusedShrink) Unwrap() error { return errVolumeChanged }

// explainRefusal acts on what a host's refusal to open a volume tells of it.
func (s *Scheduler) explainRefusal(ctx context.Context, agent agentv1.VolumeServiceClient, volume db.Volume, err error) error {
	refusal, answered := problem.As(err)
	if !answered {
		return err
	}
	now, err := s.readVolume(ctx, volume.ID)
	switch {
	case err != nil:
		return err
	case now.Volume.Epoch != volume.Epoch || now.Volume.Releasing != volume.Releasing:
		return errVolumeChanged
	case refusal.Code == problem.StaleEpoch:
		return changed(s.followHost(ctx, agent, volume))
	case refusal.Code == problem.InvalidRequest && volume.ShrinkToMiB != nil:
		if err := s.queries.AbandonVolumeShrink(ctx, volume.ID, volume.Epoch); err != nil {
			return err
		}
		return &refusedShrink{storable(refusal.Detail)}
	case refusal.Code == problem.NotFound && volume.Written:
		if err := s.queries.NoteVolumeMissing(ctx, volume.ID, volume.Epoch); err != nil {
			return err
		}
		return volumeLost(volume)
	default:
		return problem.New(refusal.Code, "volume %s could not be opened: %s", volume.Name, storable(refusal.Detail))
	}
}

// followHost brings a row up to its host. A row is written before its host is asked, so only one from a backup can be behind.
func (s *Scheduler) followHost(ctx context.Context, agent agentv1.VolumeServiceClient, volume db.Volume) error {
	held, err := agent.ListVolumes(ctx, &agentv1.ListVolumesRequest{})
	if err != nil {
		return err
	}
	for _, status := range held.GetVolumes() {
		if epoch := status.GetEpoch(); status.GetVolumeId() == volume.ID && epoch >= uint64(volume.Epoch) && epoch < math.MaxInt64/2 {
			slog.WarnContext(ctx, "a host is ahead of the database, which now follows it", "host", *volume.HostID, "volume", volume.ID)
			return s.queries.FollowVolumeHost(ctx, db.FollowVolumeHostParams{ID: volume.ID, Epoch: volume.Epoch, HostEpoch: int64(epoch)})
		}
	}
	return errors.New("the host refuses the volume's epoch, and has no later one")
}

// releaseVolume takes a volume off its host, unless a sandbox other than the one named pins it there. The row may have
// moved on instead.
func (s *Scheduler) releaseVolume(ctx context.Context, row db.GetVolumeRow, exceptID string) (err error) {
	if row.Volume.Written && !row.Volume.Releasing {
		// A host saves only at an epoch that it has been told of.
		if row.Volume, err = s.openVolume(ctx, row, volumeUse{}); err != nil {
			return err
		}
	}
	volume := row.Volume
	err = s.holdVolume(ctx, volume, func(q *db.Queries) error {
		switch use, err := q.GetVolumeUse(ctx, volume.ID, exceptID); {
		case err != nil:
			return err
		case use.Pinned:
			return errPinned
		case volume.Written:
			return q.BeginVolumeRelease(ctx, volume.ID)
		default:
			return q.FreeUnwrittenVolume(ctx, volume.ID)
		}
	})
	if err != nil || !volume.Written {
		return err
	}
	row.Volume.Releasing = true
	return s.saveVolume(ctx, row)
}

// errVolumeBusy is a host's refusal to release a volume to which a request is writing.
var errVolumeBusy = &refusedUpload{"it is being written to"}

// saveVolume has a volume's host upload it, for the last time if the row is releasing.
func (s *Scheduler) saveVolume(ctx context.Context, row db.GetVolumeRow) error {
	volume := row.Volume
	if err := s.outOfService(row); err != nil {
		return err
	}
	saved, err := s.volumeAgent(*volume.HostID, row.Address).SaveVolume(ctx,
		&agentv1.SaveVolumeRequest{VolumeId: volume.ID, Epoch: uint64(volume.Epoch), Release: volume.Releasing, TenantId: volume.TenantID})
	refusal, refused := problem.As(err)
	failure := &refusedUpload{"the object store does not have what its host named"}
	switch key := saved.GetStoredKey(); {
	case refused && refusal.Code == problem.WrongState:
		failure = errVolumeBusy
	case refused:
		failure.detail = storable(refusal.Detail)
	case err != nil:
		return err
	case storable(key) == key && max(saved.GetRevision(), saved.GetUsedBytes()) <= math.MaxInt64:
		if confirmed, err := s.objects.Confirm(ctx, key, volume.ID, uint64(volume.Epoch)); err != nil {
			return err
		} else if confirmed {
			return s.queries.NoteVolumeSaved(ctx, db.NoteVolumeSavedParams{
				ID: volume.ID, Epoch: volume.Epoch, StoredKey: key, Revision: int64(saved.GetRevision()),
				StoredBytes: int64(saved.GetUsedBytes()), BegunAt: row.Now, Released: volume.Releasing,
			})
		}
	}
	note := db.NoteVolumeUnsavedParams{ID: volume.ID, Epoch: volume.Epoch, WasRelease: volume.Releasing}
	if failure != errVolumeBusy {
		note.Problem, note.Delay = failure.Error(), retryDelay(volume.TransferFailures, firstUploadRetry, longestUploadRetry)
	}
	switch noted, err := s.queries.NoteVolumeUnsaved(ctx, note); {
	case err != nil:
		return err
	case noted == 0:
		return errVolumeChanged
	default:
		return failure
	}
}

// sweepVolumes begins a look at each volume that is due for one, and the removal of copies that are of no more use.
func (s *Scheduler) sweepVolumes(ctx context.Context) error {
	due, checkErr := s.queries.ClaimVolumeChecks(ctx, min(volumeCheckInterval, s.config.VolumeIdle), sweepBatch)
	for _, id := range due {
		s.inBackground(ctx, "save volume "+id, func(ctx context.Context) error {
			// The row has the cause of a refusal, and the next look sees whatever has changed.
			err := s.tendVolume(ctx, id)
			if isRefusedUpload(err) || errors.Is(err, errVolumeChanged) || errors.Is(err, errPinned) || problem.Is(err, problem.NotFound) ||
				problem.Is(err, problem.Unsatisfiable) {
				return nil
			}
			return err
		})
	}
	copies, dropErr := s.queries.ClaimVolumeDrops(ctx, volumeDropRetry, sweepBatch)
	for _, stale := range copies {
		s.inBackground(ctx, "remove volume "+stale.VolumeID+" from host "+stale.HostID, func(ctx context.Context) error {
			request := &agentv1.DropVolumeRequest{VolumeId: stale.VolumeID, Epoch: uint64(stale.Epoch)}
			if _, err := s.volumeAgent(stale.HostID, stale.Address).DropVolume(ctx, request); err != nil {
				return err
			}
			return s.queries.ForgetVolumeCopy(ctx, db.ForgetVolumeCopyParams{VolumeID: stale.VolumeID, HostID: stale.HostID, Epoch: stale.Epoch})
		})
	}
	return errors.Join(checkErr, dropErr)
}

// tendVolume notes what a volume holds, releases it if it is idle, and otherwise saves it from time to time.
func (s *Scheduler) tendVolume(ctx context.Context, id string) error {
	row, err := s.readVolume(ctx, id)
	switch {
	case err != nil || row.Volume.HostID == nil:
		return err
	case row.Volume.Releasing:
		return s.saveVolume(ctx, row)
	}
	use, err := s.queries.GetVolumeUse(ctx, id, "")
	if err != nil {
		return err
	}
	var held *agentv1.VolumeStatus
	if row.Volume.Written {
		if row.Volume, held, err = s.openVolumeWithStatus(ctx, row, volumeUse{used: use.Pinned}); err != nil {
			return err
		}
	}
	volume := row.Volume
	ago := func(moment time.Time) time.Duration { return row.Now.Time.Sub(moment) }
	unusedFor := ago(volume.UsedAt.Time)
	if held.GetIdleFor() != nil { // The row knows only when an upload began.
		unusedFor = min(unusedFor, held.GetIdleFor().AsDuration())
	}
	idle := !use.Pinned && !use.Leaving && (row.HostDraining || unusedFor >= s.config.VolumeIdle)
	if volume.Written {
		unsavedFor := min(ago(volume.SavedAt.Time), ago(volume.WrittenAt.Time))
		if ago(volume.TransferAt.Time) < 0 || !idle && (s.config.VolumeSaveInterval == 0 || unsavedFor < s.config.VolumeSaveInterval) {
			return nil
		}
		// Requests wait for a release, so most of the data goes first. Even a save of no change reads every small file.
		if volume.StoredKey == "" || held.GetStoredKey() != volume.StoredKey {
			if err := s.saveVolume(ctx, row); err != nil {
				return err
			}
		}
	}
	if !idle {
		return nil
	}
	return s.releaseVolume(ctx, row, "")
}
