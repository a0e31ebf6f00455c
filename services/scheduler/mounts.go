package scheduler

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/mounts"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// mountsOf checks the volumes that a request names, by id or by name.
func (s *Scheduler) mountsOf(ctx context.Context, request *schedulerv1.CreateRequest) (mounts.List, error) {
	list, paths := mounts.List{}, []string{}
	for _, wanted := range request.GetMounts() {
		paths = append(paths, wanted.GetPath())
	}
	if err := volumelink.CheckMountPaths(paths); err != nil {
		return nil, err
	}
	for _, wanted := range request.GetMounts() {
		volume, err := s.queries.FindVolume(ctx, request.GetCaller().GetTenantId(), storable(wanted.GetVolumeId()))
		if errors.Is(err, pgx.ErrNoRows) {
			return nil, noVolume(wanted.GetVolumeId())
		} else if err != nil {
			return nil, err
		}
		list = append(list, mounts.Mount{VolumeID: volume.ID, Name: volume.Name, Path: wanted.GetPath(), ReadOnly: wanted.GetReadOnly()})
	}
	return list, nil
}

func mountsForHost(list mounts.List) (wire []*agentv1.Mount) {
	for _, mount := range list {
		wire = append(wire, &agentv1.Mount{VolumeId: mount.VolumeID, Path: mount.Path, ReadOnly: mount.ReadOnly})
	}
	return wire
}

// placeWithVolumes is place for a sandbox that has volumes. It goes where other sandboxes run with them. If none do it
// may go anywhere, but first to the host that has most of their data.
func (s *Scheduler) placeWithVolumes(ctx context.Context, want search, commit func(offer) (bool, error)) (err error) {
	// Of two that meet a free volume at once, one finds it taken and looks again.
	for range maxAdoptions {
		if err = s.placeNearVolumes(ctx, want, commit); !errors.Is(err, errPinned) {
			break
		}
	}
	return err
}

func (s *Scheduler) placeNearVolumes(ctx context.Context, want search, commit func(offer) (bool, error)) error {
	homes, err := s.queries.ListVolumeHomes(ctx, want.sandboxID, want.volumeIDs)
	if err != nil {
		return err
	}
	pinned := slices.DeleteFunc(slices.Clone(homes), func(home db.ListVolumeHomesRow) bool { return !home.Pinned })
	for _, other := range pinned {
		if other.LastHostID != pinned[0].LastHostID {
			return &unplaced{cause: problem.New(problem.WrongState,
				"volumes %s and %s are in use on different hosts; pause or delete the sandboxes that run with one of them", pinned[0].Name, other.Name)}
		}
	}
	if len(pinned) > 0 {
		return s.placeBeside(ctx, want, pinned[0], commit)
	}
	if len(homes) > 0 {
		list, _, err := s.firstSample(ctx, want)
		if err != nil {
			return err
		}
		if hostID := homes[0].LastHostID; list.byHost[hostID] != nil && (want.inTurn || !s.lines.ahead(list.line, want.size())) {
			hosts, err := s.queries.ReadHosts(ctx, []string{hostID})
			if err != nil {
				return err
			}
			if placed, err := s.tryHosts(ctx, want, list, hosts, commit); err != nil || placed {
				return err
			}
		}
	}
	return s.placeAnywhere(ctx, want, commit)
}

// placeBeside offers commit the one host that a volume is pinned to. The runtime is still the one that the whole fleet
// would give, so that a volume never makes isolation weaker.
func (s *Scheduler) placeBeside(ctx context.Context, want search, home db.ListVolumeHomesRow, commit func(offer) (bool, error)) error {
	for {
		hosts, err := s.queries.ReadHosts(ctx, []string{home.LastHostID})
		if err != nil {
			return err
		}
		fleet, err := s.catalogAt(ctx, hosts[0].Revision)
		if err != nil {
			return err
		}
		list := fleet.shortlist(want.demand, s.config.Runtimes)
		there := list.byHost[home.LastHostID]
		switch {
		case list.refusal != nil:
			return &unplaced{cause: list.refusal}
		case there == nil || !want.allows(there):
			return &unplaced{cause: problem.New(problem.WrongState, "volume %s is in use on a host that cannot run this %s sandbox; "+
				"make it like the sandboxes that run with the volume, or pause those first", home.Name, list.offers[0].Runtime)}
		}
		beside := homecoming{search: want, subject: "volume " + home.Name}
		if refusal := s.vetHome(hosts[0].Host, hosts[0].Silence, beside, s.readBeats(ctx, home.LastHostID)); refusal != nil {
			return refusal
		}
		if placed, err := commit(there); err != nil || placed {
			return err
		}
	}
}

// withVolumes runs commit, which starts a sandbox on a host. While Postgres refuses that for a volume that is
// elsewhere, it clears the way and tries again. The sandbox named, if any, is not counted as pinning the volume.
func (s *Scheduler) withVolumes(ctx context.Context, sandboxID string, commit func() error) error {
	var giveUp time.Time
	for delay := time.Duration(0); ; delay = min(2*delay+firstRetry, longestRetry) {
		err := commit()
		away, refused := errors.AsType[*pgconn.PgError](err)
		if !refused || away.ConstraintName != "volume_away" {
			return err
		}
		volumeID, hostID, _ := strings.Cut(away.Detail, " ")
		freed, err := s.clearWay(ctx, volumeID, hostID, sandboxID)
		if _, shown := problem.As(err); shown {
			return &unplaced{cause: err, gone: errors.Is(err, errPinned)}
		} else if err != nil {
			return err
		}
		if freed {
			delay = 0
		} else if giveUp.IsZero() {
			giveUp = time.Now().Add(s.config.Patience)
		} else if time.Now().After(giveUp) {
			return &unplaced{cause: problem.New(problem.Unavailable, "volume %s is still on its way between hosts, or busy on one; try again shortly", volumeID)}
		}
		if clock.Sleep(ctx, delay) != nil {
			return ctx.Err()
		}
	}
}

// clearWay does what can be done for a volume to come to a host, and reports whether that was more than to wait.
func (s *Scheduler) clearWay(ctx context.Context, volumeID, hostID, sandboxID string) (freed bool, err error) {
	err = s.persistWithVolume(ctx, volumeID, func(row db.GetVolumeRow) error {
		volume := row.Volume
		use, err := s.queries.GetVolumeUse(ctx, volumeID, sandboxID)
		switch {
		case err != nil:
			return err
		case volume.Lost:
			_, err = s.openVolume(ctx, row, volumeUse{}) // Its host may be back.
			return changed(err)
		case volume.HostID == nil || *volume.HostID == hostID || use.Leaving && (use.Pinned || sandboxID == ""):
			return nil
		case use.Pinned:
			err = errPinned
		default:
			err = s.releaseVolume(ctx, row, sandboxID)
		}
		switch freed = err == nil; {
		case errors.Is(err, errPinned):
			return errors.Join(problem.New(problem.WrongState,
				"volume %s is in use on another host than this needs; pause or delete the sandboxes that run with it", volume.Name), err)
		case errors.Is(err, errVolumeBusy):
			return nil
		case isRefusedUpload(err):
			return problem.New(problem.Unavailable, "volume %s must leave its host, but %v", volume.Name, err)
		default:
			return err
		}
	})
	return freed, err
}

// openMounts opens a sandbox's volumes on its host, ahead of a call that makes it run. An error that is no problem
// means that the host does not answer.
func (s *Scheduler) openMounts(ctx context.Context, box db.Sandbox) error {
	for _, id := range box.Volumes.VolumeIDs() {
		for err := errVolumeChanged; err != nil; {
			if err = s.openMount(ctx, box, id); err != nil && !errors.Is(err, errVolumeChanged) {
				return err
			}
		}
	}
	return nil
}

func (s *Scheduler) openMount(ctx context.Context, box db.Sandbox, volumeID string) error {
	row, err := s.readVolume(ctx, volumeID)
	if err != nil {
		return err
	}
	if volume := row.Volume; volume.HostID != nil && *volume.HostID == box.HostID && !volume.Releasing {
		_, err = s.openVolume(ctx, row, volumeUse{used: true, writing: box.Volumes.Writes(volumeID)})
		return err
	}
	// It was released for the sandbox to go to another host, and the sandbox has stayed after all.
	return changed(s.withVolumes(ctx, box.ID, func() error {
		return s.transact(ctx, func(q *db.Queries) error {
			if _, err := lockAsRead(ctx, q, box); err != nil {
				return err
			}
			return q.TakeVolumes(ctx, box.ID)
		})
	}))
}

// needsMounts reports whether the call that a row stands for makes a sandbox with volumes run, which does not yet.
func needsMounts(box db.Sandbox) bool {
	return len(box.Volumes) > 0 && goalOf(box) == db.Running && (box.State != db.RollingBack || !box.ExpiresAt.Valid)
}

// doWithoutMounts ends a start whose volumes could not be opened, or sends it to another host. The host is not asked,
// since it may still have an old copy open, so this is safe only while no scheduler has asked it.
func (d *driver) doWithoutMounts(ctx context.Context, row db.GetSandboxRow, failure problem.Error) (over bool, err error) {
	box := row.Sandbox
	if sent, err := d.tryAnother(ctx, row, slices.Contains(hostsFaults, failure.Code), leg{failure: failure.Detail, unasked: true}); err != nil || sent {
		return false, err
	}
	result := outcome{state: db.Paused, failure: failure}
	if box.State == db.Creating {
		result.state = db.Failed
	}
	err = d.transact(ctx, func(q *db.Queries) error {
		if locked, err := q.LockSandbox(ctx, box.ID); err != nil || locked.PendingAsked {
			return err
		}
		settled, err := q.SettleSandbox(ctx, settlement(box, result))
		over = settled > 0
		return err
	})
	return over, err
}
