package scheduler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// Sandboxes that share a volume run on one host, so a drain moves them together: all are paused in one transaction, and
// once all are stored, one more sends them to the next host.

// sharerInterval is how often a move that is ready looks at the others.
const sharerInterval = 200 * time.Millisecond

// sharersOf returns the sandbox and all that must move with it, by id.
func (s *Scheduler) sharersOf(ctx context.Context, box db.Sandbox) ([]db.Sandbox, error) {
	if len(box.Volumes) == 0 {
		return []db.Sandbox{box}, nil
	}
	return s.queries.ListSharers(ctx, box.ID)
}

// forAll returns the search for a host that suits each of the searches, and has room for all.
func (s *Scheduler) forAll(ctx context.Context, searches []search) (search, error) {
	fleet, err := s.currentCatalog(ctx)
	if err != nil {
		return search{}, err
	}
	want := searches[0]
	candidates := fleet.shortlist(want.demand, s.config.Runtimes).offers
	for _, other := range searches[1:] {
		want.extra.vcpus, want.extra.memoryMiB = want.extra.vcpus+other.size().vcpus, want.extra.memoryMiB+other.size().memoryMiB
		suitable := fleet.shortlist(other.demand, s.config.Runtimes).byHost
		for _, o := range candidates {
			if suitable[o.HostID] == nil && want.allows(o) {
				want.avoid = append(want.avoid, o.HostID)
			}
		}
	}
	return want, nil
}

// sendTogether sends on a stored sandbox and those that share its volumes, or waits a little for them to be stored.
func (d *driver) sendTogether(ctx context.Context, box db.Sandbox) error {
	group, err := d.sharersOf(ctx, box)
	if err != nil {
		return err
	}
	var searches []search
	var volumeIDs []string
	for _, sharer := range group {
		switch {
		case sharer.ID == box.ID && sharer.Epoch != box.Epoch:
			return nil
		case sharer.State == db.Deleting, sharer.PendingStep == stepPause, sharer.PendingStep == stepUpload && sharer.StoredKey == "":
			_ = clock.Sleep(ctx, sharerInterval) // The loop ends if this fails.
			return ctx.Err()
		case sharer.PendingStep != stepUpload:
			return &unplaced{cause: problem.New(problem.Unavailable, "it shares a volume with sandbox %s, which could not be moved", sharer.ID)}
		}
		searches, volumeIDs = append(searches, searchAgain(db.GetSandboxRow{Sandbox: sharer})), append(volumeIDs, sharer.Volumes.VolumeIDs()...)
	}
	want, err := d.forAll(ctx, searches)
	if err != nil {
		return err
	}
	err = d.place(ctx, want, func(o offer) (bool, error) {
		return d.commitAllOn(ctx, group, o.HostID, want.takes, func(q *db.Queries, locked []db.Sandbox) error {
			if err := q.LockVolumes(ctx, volumeIDs); err != nil {
				return err
			}
			for _, sharer := range locked {
				if err := q.SendOn(ctx, db.SendOnParams{ID: sharer.ID, HostID: o.HostID, RepairAfter: d.config.RepairAfter}); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// requireAllRunning returns why sandboxes that share volumes cannot begin to move now, if they cannot.
func requireAllRunning(group []db.Sandbox) error {
	if i := slices.IndexFunc(group, func(box db.Sandbox) bool { return box.State != db.Running }); i >= 0 {
		return problem.New(problem.Unavailable, "it shares a volume with sandbox %s, which is %s", group[i].ID, group[i].State)
	}
	return nil
}
