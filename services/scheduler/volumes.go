package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// A volume is on one host, or on none. Its row says `written` before anything may write to it there, and it then leaves
// only by a release, in which the host saves it for the last time. Otherwise the object store has all of it, and it goes
// anywhere with no word to its host. Every step is conditional on the epoch, so any scheduler may repeat any of them.

var errVolumeChanged = errors.New("the volume has changed since it was read")

// ReachVolume opens a volume for a request about its contents.
func (s *Scheduler) ReachVolume(ctx context.Context, request *schedulerv1.ReachVolumeRequest) (*schedulerv1.VolumeRoute, error) {
	var route *schedulerv1.VolumeRoute
	err := s.onVolume(ctx, request.GetCaller(), request.GetVolumeId(), func(row db.GetVolumeRow) error {
		volume := row.Volume
		switch {
		case volume.HostID == nil:
			return changed(s.placeVolume(ctx, volume))
		case volume.Releasing:
			return s.finishRelease(ctx, row)
		case !volume.Written && (row.HostAway || row.HostLost):
			if err := s.releaseVolume(ctx, row, ""); !errors.Is(err, errPinned) {
				return changed(err)
			}
		}
		_, err := s.openVolume(ctx, row, volumeUse{used: true, writing: request.GetWrite()})
		route = &schedulerv1.VolumeRoute{HostId: *volume.HostID, Address: row.Address, Epoch: uint64(volume.Epoch)}
		return err
	})
	return route, err
}

// placeVolume finds a host for a volume that no sandbox uses.
func (s *Scheduler) placeVolume(ctx context.Context, volume db.Volume) error {
	hostIDs, err := s.queries.ListHostsForVolume(ctx, volume.LastHostID, sampleSize)
	if err != nil {
		return err
	}
	if len(hostIDs) == 0 {
		return problem.New(problem.NoCapacity, "no host is in service to open volume %s; try again later", volume.Name)
	}
	// A full host is still the last resort, since removing files needs no room.
	best, beats := hostIDs[0], s.readBeats(ctx, hostIDs...)
	for _, hostID := range hostIDs {
		if s.shortage(hostID, beats) == "" {
			best = hostID
			break
		}
	}
	return s.queries.PlaceVolume(ctx, best, volume.ID)
}

// ResizeVolume changes a volume's size. The quota is given back only once its host is held to the smaller one.
func (s *Scheduler) ResizeVolume(ctx context.Context, request *schedulerv1.ResizeVolumeRequest) (*schedulerv1.Done, error) {
	wanted := int32(request.GetSizeMib())
	if wanted < 1 {
		return nil, problem.New(problem.InvalidRequest, "size_mib is %d; give a value from 1", request.GetSizeMib())
	}
	return done(s.onVolume(ctx, request.GetCaller(), request.GetVolumeId(), func(row db.GetVolumeRow) (err error) {
		volume := row.Volume
		// Only a host can tell whether the files fit in less, since their number is bounded too.
		checking := wanted < volume.SizeMiB && (volume.Written || volume.StoredKey != "")
		switch {
		case volume.Releasing:
			return s.finishRelease(ctx, row)
		case checking && volume.HostID == nil:
			return changed(s.placeVolume(ctx, volume))
		case checking || volume.Written:
			// This also tells the host of a size that is new.
			volume, err = s.openVolume(ctx, row, volumeUse{used: checking, writing: checking})
			if full, refused := errors.AsType[*refusedShrink](err); refused && *volume.ShrinkToMiB == wanted {
				return problem.New(problem.WrongState, "volume %s cannot shrink to %d MiB: %s", volume.Name, wanted, full.detail)
			} else if err != nil {
				return err
			}
		}
		if wanted == volume.SizeMiB {
			return nil
		}
		resize := db.ResizeVolumeParams{ID: volume.ID, SizeMiB: wanted}
		if wanted < volume.SizeMiB && volume.Written {
			resize.SizeMiB, resize.ShrinkToMiB = volume.SizeMiB, &wanted
		}
		if err := s.holdVolume(ctx, volume, func(q *db.Queries) error { return q.ResizeVolume(ctx, resize) }); err != nil || !volume.Written {
			return err
		}
		return errVolumeChanged
	}))
}

// finishRelease sees a release to its end, whichever that is, and has the row read again.
func (s *Scheduler) finishRelease(ctx context.Context, row db.GetVolumeRow) error {
	if err := s.saveVolume(ctx, row); !isRefusedUpload(err) {
		return changed(err)
	}
	return errVolumeChanged
}

// RevertVolume takes a lost volume back to its last save.
func (s *Scheduler) RevertVolume(ctx context.Context, request *schedulerv1.RevertVolumeRequest) (*schedulerv1.Done, error) {
	return done(s.onVolume(ctx, request.GetCaller(), request.GetVolumeId(), func(row db.GetVolumeRow) error {
		volume := row.Volume
		switch {
		case !volume.Lost && volume.RevertedAt.Valid && !volume.Written:
			return nil // An earlier try has done it.
		case !volume.Lost:
			return problem.New(problem.WrongState, "volume %s is not lost, so there is nothing to give up", volume.Name)
		}
		return s.holdVolume(ctx, volume, func(q *db.Queries) error {
			if use, err := q.GetVolumeUse(ctx, volume.ID, ""); err != nil {
				return err
			} else if use.Pinned {
				return problem.New(problem.WrongState, "sandboxes still run with volume %s; pause or delete them first", volume.Name)
			}
			return q.RevertVolume(ctx, volume.ID)
		})
	}))
}

// giveUpVolumes reverts the volumes that a removed host alone had.
func (s *Scheduler) giveUpVolumes(ctx context.Context, hostID string) error {
	volumeIDs, err := s.queries.ListLostVolumes(ctx, hostID)
	for _, id := range volumeIDs {
		err = errors.Join(err, s.queries.RevertVolume(ctx, id))
	}
	if err != nil {
		return err
	}
	return s.queries.ForgetVolumeCopiesOn(ctx, hostID)
}

// onVolume runs step on the caller's volume, and again on a fresh row while that has changed or its host is silent.
func (s *Scheduler) onVolume(ctx context.Context, caller *schedulerv1.Caller, id string, step func(db.GetVolumeRow) error) error {
	if !ids.Valid(id) {
		return noVolume(id)
	}
	return s.persistWithVolume(ctx, id, func(row db.GetVolumeRow) error {
		if row.Volume.TenantID != caller.GetTenantId() {
			return noVolume(id)
		}
		return step(row)
	})
}

// persistWithVolume repeats step until it succeeds, meets a problem, or has been failing for the configured patience.
func (s *Scheduler) persistWithVolume(ctx context.Context, id string, step func(db.GetVolumeRow) error) error {
	var giveUp time.Time
	for delay := firstRetry; ; {
		row, err := s.readVolume(ctx, id)
		if err != nil {
			return err
		}
		err = step(row)
		if _, shown := problem.As(err); err == nil || shown || errors.Is(err, errPinned) {
			return err
		}
		if errors.Is(err, errVolumeChanged) && ctx.Err() == nil {
			continue
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(s.config.Patience)
		}
		if time.Now().After(giveUp) || clock.Sleep(ctx, delay) != nil {
			return errors.Join(volumeHostSilent(row.Volume), err)
		}
		delay = min(2*delay, longestRetry)
	}
}

// changed has the row read again after a step that succeeded.
func changed(err error) error {
	if err == nil {
		return errVolumeChanged
	}
	return err
}

func (s *Scheduler) readVolume(ctx context.Context, id string) (db.GetVolumeRow, error) {
	row, err := s.queries.GetVolume(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && row.Volume.DeletedAt.Valid {
		return row, noVolume(id)
	}
	return row, err
}

// holdVolume runs step in a transaction that holds a volume as it was read. Whatever mounts one holds it too, so step
// sees all of its users.
func (s *Scheduler) holdVolume(ctx context.Context, read db.Volume, step func(*db.Queries) error) error {
	return s.transact(ctx, func(q *db.Queries) error {
		volume, err := q.LockVolume(ctx, read.ID)
		if err != nil {
			return err
		}
		if volume.Epoch != read.Epoch || volume.Written != read.Written || volume.Lost != read.Lost || volume.SizeMiB != read.SizeMiB {
			return errVolumeChanged
		}
		return step(q)
	})
}

// outOfService returns why a volume's host is not worth asking, if it is not.
func (s *Scheduler) outOfService(row db.GetVolumeRow) error {
	switch {
	case row.HostLost && row.Volume.Written:
		return volumeLost(row.Volume)
	case row.HostLost || row.HostSilence > s.config.HostGrace:
		return volumeHostSilent(row.Volume)
	default:
		return nil
	}
}

func noVolume(reference string) error {
	return problem.New(problem.NotFound, "there is no volume %.128q; check its name, or create it first", reference)
}

func volumeHostSilent(volume db.Volume) error {
	return problem.New(problem.Unavailable, "the host of volume %s does not answer; try again later", volume.Name)
}

func volumeLost(volume db.Volume) error {
	what, remedy := "all that was written to it", "to go on with it empty"
	if volume.SavedAt.Valid {
		what, remedy = "what was written to it after "+volume.SavedAt.Time.UTC().Format(time.RFC3339), "to go on without that"
	}
	return problem.New(problem.Unsatisfiable,
		"volume %s is lost: only its host had %s; wait until that host is back with it, or revert the volume %s", volume.Name, what, remedy)
}
