package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// homecoming is a request to start something on its home: the host that holds the sandbox or snapshot that it needs.
type homecoming struct {
	search
	// subject names what the host holds.
	subject string
	// stored means that other hosts could serve it too.
	stored bool
	// lastResort means that none of them did.
	lastResort bool
}

// vetHome returns why the home cannot serve a request, or should do so only as the last resort.
func (s *Scheduler) vetHome(host db.Host, silence time.Duration, want homecoming, beats beats) *unplaced {
	refuse := func(code problem.Code, format string, args ...any) *unplaced {
		return &unplaced{cause: problem.New(code, "the host of %s "+format, append([]any{want.subject}, args...)...)}
	}
	needed := want.size()
	var full *unplaced
	switch shortage := s.shortage(host.ID, beats); {
	case s.isGone(host, silence):
		return &unplaced{cause: onlyCopyLost(want.subject), gone: true}
	case silence > s.config.HostGrace:
		return refuse(problem.Unavailable, "does not answer; try again later")
	case !host.Accepting:
		return refuse(problem.Unavailable, "is shut down; try again when it is back")
	case want.stored && (host.Draining || !want.lastResort && (host.Cordoned || host.SilentSince.Valid)):
		return refuse(problem.NoCapacity, "is being taken out of service, and no other host can take its place; try again later")
	case want.count == 0:
		return nil
	case shortage != "":
		full = refuse(problem.NoCapacity, "is short of %s; delete sandboxes, or try again later", shortage)
	case !needed.within(roomOn(host)) || !want.inTurn && s.lines.ahead(host.ID, needed):
		full = refuse(problem.NoCapacity, "has no room now for %d more vcpus and %d more memory_mib; "+
			"delete or pause sandboxes, or try again later", needed.vcpus, needed.memoryMiB)
	default:
		return nil
	}
	if needed.within(capacityOf(host)) {
		full.line, full.size = host.ID, needed
	}
	return full
}

// isGone reports whether a host is lost, or would be if more of the fleet answered. Silence from before this
// replica began does not count, since the whole installation may have been off.
func (s *Scheduler) isGone(host db.Host, silence time.Duration) bool {
	return host.LostAt.Valid || s.config.HostLostAfter > 0 && min(silence, time.Since(s.began)) > s.config.HostLostAfter
}

func onlyCopyLost(subject string) *problem.Error {
	return problem.New(problem.Unsatisfiable,
		"the host of %s is lost, and has its only copy; it can be used again only if that host returns", subject)
}

// homeFirst tries the home, then other hosts if they could serve, and then a home that would rather not. atHome fills
// in want. Of two refusals it returns the one that holds more hope.
func homeFirst(want *homecoming, atHome func() (homeID string, err error), elsewhere func(search) error) error {
	want.lastResort = false
	homeID, err := atHome()
	if !isUnplaced(err) || !want.stored {
		return err
	}
	others := want.search
	others.avoid = []string{homeID}
	err = elsewhere(others)
	away, refused := errors.AsType[*unplaced](err)
	if !refused {
		return err
	}
	want.lastResort = true
	_, err = atHome()
	if here, refused := errors.AsType[*unplaced](err); refused && (here.gone || away.line != "") {
		away.home = homeID
		return away
	}
	return err
}

// use is what a request needs of the host of an existing sandbox.
type use struct {
	// count is how many sandboxes of its size will start.
	count int
	// memoryBuild is that of the memory that they restore, if any.
	memoryBuild string
	diskOnly    bool
	// pinned means that they also need something that no other host can get.
	pinned bool
}

// A decision picks the change of a settled and locked row, if any. It calls admit last, if it needs the host.
type decision func(q *db.Queries, box db.Sandbox, admit func(use) error) (*transition, error)

// maxAdoptions ends the chase of a sandbox whose every new host fills up before it can be used there.
const maxAdoptions = 4

// changeWhereItFits is change for a request that the sandbox's host may be unable to serve. A paused sandbox that is
// stored then goes to a host that can. A resume takes it there; for anything else that host first adopts it.
func (s *Scheduler) changeWhereItFits(ctx context.Context, box db.Sandbox, decide decision) error {
	for range maxAdoptions {
		var begun db.Sandbox
		err := s.patiently(ctx, box.TenantID, func(inTurn bool) (err error) {
			begun, err = s.beginWhereItFits(ctx, box, inTurn, decide)
			return err
		})
		if errors.Is(err, errOvertaken) || errors.Is(err, errPinned) && s.shareSandbox(ctx, box.ID) {
			continue
		}
		if err != nil || begun.ID == "" {
			return err
		}
		if err := s.finish(ctx, begun); err != nil || begun.State != db.Moving {
			return err
		}
	}
	return problem.New(problem.Unavailable, "sandbox %s keeps changing; try again shortly", box.ID)
}

// shareSandbox reports whether it has uploaded a paused sandbox that only its host had, so that it can go to its volume.
func (s *Scheduler) shareSandbox(ctx context.Context, id string) bool {
	row, err := s.queries.GetSandbox(ctx, id)
	return err == nil && row.Sandbox.State == db.Paused && row.Sandbox.StoredKey == "" && s.uploadSandbox(ctx, row.Sandbox, row.Address) == nil
}

func (s *Scheduler) beginWhereItFits(ctx context.Context, box db.Sandbox, inTurn bool, decide decision) (begun db.Sandbox, err error) {
	var want homecoming
	var next *transition
	beats := s.readBeats(ctx, box.HostID)
	begin := func() error {
		return s.whenSettled(ctx, box.ID, func(q *db.Queries, locked db.Sandbox) (err error) {
			box = locked
			next, err = decide(q, box, func(u use) error {
				want.search = search{
					demand: demandOf(box).restoring(u.memoryBuild, u.diskOnly), count: int64(u.count), template: box.TemplateDigest, inTurn: inTurn,
				}
				if u.count > 0 {
					want.volumeIDs = box.Volumes.VolumeIDs()
				}
				want.subject, want.stored = "sandbox "+box.ID, box.StoredKey != "" && !u.pinned
				return s.admit(ctx, q, box.HostID, want, beats)
			})
			if err == nil && next != nil {
				begun, err = s.begin(ctx, q, box, *next)
			}
			return err
		})
	}
	atHome := func() (string, error) {
		err := s.withVolumes(ctx, "", begin)
		return box.HostID, err
	}
	err = homeFirst(&want, atHome, func(others search) error {
		if next == nil || next.to != db.Resuming {
			next = &transition{to: db.Moving, step: stepAdopt, reason: box.Reason}
		}
		return s.place(ctx, others, func(o offer) (bool, error) {
			return s.commitOn(ctx, box, o.HostID, others.takes, func(q *db.Queries, box db.Sandbox) (err error) {
				next.hostID = o.HostID
				begun, err = s.begin(ctx, q, box, *next)
				return err
			})
		})
	})
	return begun, err
}

// admit vets a home, and holds its row so that it still has the room when the transaction commits.
func (s *Scheduler) admit(ctx context.Context, q *db.Queries, hostID string, want homecoming, beats beats) error {
	row, err := q.LockHost(ctx, hostID)
	if err != nil {
		return err
	}
	if refusal := s.vetHome(row.Host, row.Silence, want, beats); refusal != nil {
		return refusal
	}
	return nil
}

var errOvertaken = errors.New("the sandbox has changed since it was read")

// commitOn runs step in a transaction that holds a sandbox, as it was read, and a host that it is to go to. It reports
// false if that host no longer takes it.
func (s *Scheduler) commitOn(
	ctx context.Context, read db.Sandbox, hostID string, takes func(db.Host) bool, step func(*db.Queries, db.Sandbox) error,
) (taken bool, err error) {
	return s.commitAllOn(ctx, []db.Sandbox{read}, hostID, takes, func(q *db.Queries, locked []db.Sandbox) error { return step(q, locked[0]) })
}

// commitAllOn is commitOn for several sandboxes of one tenant and host, which are in the order of their ids.
func (s *Scheduler) commitAllOn(
	ctx context.Context, read []db.Sandbox, hostID string, takes func(db.Host) bool, step func(*db.Queries, []db.Sandbox) error,
) (taken bool, err error) {
	commit := func(q *db.Queries) (err error) {
		locked := make([]db.Sandbox, len(read))
		for i := range read {
			if locked[i], err = lockAsRead(ctx, q, read[i]); err != nil {
				return err
			}
		}
		if err := q.LockHosts(ctx, []string{read[0].HostID, hostID}); err != nil {
			return err
		}
		row, err := q.GetHost(ctx, hostID)
		if taken = err == nil && takes(row.Host); !taken {
			return err
		}
		return step(q, locked)
	}
	err = s.withVolumes(ctx, read[0].ID, func() error { return s.transact(ctx, commit) })
	return taken && err == nil, err
}

func lockAsRead(ctx context.Context, q *db.Queries, read db.Sandbox) (db.Sandbox, error) {
	box, err := q.LockSandbox(ctx, read.ID)
	if err == nil && (box.Epoch != read.Epoch || box.State != read.State || box.StoredKey != read.StoredKey) {
		err = errOvertaken
	}
	return box, err
}
