package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// maxHostsTried bounds the hosts that one change is asked of.
const maxHostsTried = 3

// hostsFaults are the problems that another host may not have.
var hostsFaults = []problem.Code{
	problem.RuntimeFailed, problem.NoCapacity, problem.Unsatisfiable, problem.Unavailable, problem.Internal,
	problem.SnapshotDamaged, problem.SnapshotIncompatible,
}

// portable reports whether another host could do what the row now asks of its own.
func portable(row db.GetSandboxRow) bool {
	switch box := row.Sandbox; box.State {
	case db.Creating:
		return box.ForkID == nil && (box.PendingSnapshotID == nil || row.SnapshotKey != "")
	case db.Resuming:
		return box.StoredKey != ""
	case db.Moving:
		return box.PendingOrigin != nil
	default:
		return false
	}
}

// searchAgain returns the search for the next host of a change that is under way. It has waited its turn already.
func searchAgain(row db.GetSandboxRow) search {
	box := row.Sandbox
	want := search{
		demand: demandOf(box), count: 1, template: box.TemplateDigest, inTurn: true,
		avoid: append(slices.Clone(box.PendingFailedHosts), box.HostID),
	}
	if box.PendingOrigin != nil {
		want.avoid = append(want.avoid, *box.PendingOrigin)
	}
	if box.PendingStep != stepAdopt {
		want.volumeIDs, want.sandboxID = box.Volumes.VolumeIDs(), box.ID
	}
	switch {
	case box.PendingStep == stepAdopt:
		want.demand, want.count = want.restoring("", true), 0
	case box.State != db.Creating:
		want.demand = want.restoring(box.MemoryBuild, box.PendingDiskOnly)
	case box.PendingSnapshotID != nil:
		want.demand, want.snapshotID = want.restoring(row.SnapshotBuild, box.PendingDiskOnly), *box.PendingSnapshotID
	}
	return want
}

// leg says how a change goes to its next host.
type leg struct {
	// failure is what went wrong on the last one, if anything did.
	failure string
	// unasked means that the last host has not answered, so it may be left only if it has provably not been asked.
	unasked bool
}

// tryAnother sends a change that its host has failed to do on to another. A drain's move that no other host takes
// goes back to where it came from. It reports whether the row has changed, by its doing or another's.
func (d *driver) tryAnother(ctx context.Context, row db.GetSandboxRow, hostsFault bool, next leg) (bool, error) {
	box := row.Sandbox
	if !portable(row) {
		return false, nil
	}
	if hostsFault && len(box.PendingFailedHosts)+1 < maxHostsTried {
		err := d.sendToBest(ctx, row, next)
		if !isUnplaced(err) {
			return err == nil, err
		}
	}
	if box.PendingStep == stepResume {
		return d.sendHome(ctx, box, next)
	}
	return false, nil
}

func (d *driver) sendToBest(ctx context.Context, row db.GetSandboxRow, next leg) error {
	want := searchAgain(row)
	return d.place(ctx, want, func(o offer) (bool, error) { return d.sendOn(ctx, row.Sandbox, o.HostID, want.takes, next) })
}

// sendHome has a sandbox that could not be moved resumed on the host that it was to leave.
func (d *driver) sendHome(ctx context.Context, box db.Sandbox, next leg) (bool, error) {
	home, needed := box.HostID, size{} // It still has its reservation there.
	if box.PendingOrigin != nil {
		home, needed = *box.PendingOrigin, size{int64(box.Vcpus), int64(box.MemoryMiB)}
	}
	sent, err := d.sendOn(ctx, box, home, func(host db.Host) bool {
		return inService(host) && (needed == size{} || needed.within(roomOn(host)))
	}, next)
	if isUnplaced(err) {
		return false, nil // Its volumes cannot come back.
	}
	return sent, err
}

// sendOn raises the epoch, so that nothing which the last host says of the sandbox counts any more.
func (d *driver) sendOn(ctx context.Context, read db.Sandbox, hostID string, takes func(db.Host) bool, next leg) (bool, error) {
	sent, err := d.commitOn(ctx, read, hostID, takes, func(q *db.Queries, box db.Sandbox) error {
		if next.unasked && box.PendingAsked {
			return errMayHaveArrived
		}
		params := db.SendOnParams{ID: box.ID, HostID: hostID, FailedHosts: box.PendingFailedHosts, RepairAfter: d.config.RepairAfter}
		if next.failure != "" {
			params.FailedHosts, params.TransferProblem = append(params.FailedHosts, box.HostID), next.failure
		}
		return q.SendOn(ctx, params)
	})
	if sent {
		d.unsentEpoch = read.Epoch + 1
	}
	if errors.Is(err, errOvertaken) {
		return true, nil
	}
	return sent, err
}

var errMayHaveArrived = errors.New("the host does not answer, and may have been asked by another scheduler")
