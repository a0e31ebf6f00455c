package invariants

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// round is one look at the fleet.
type round struct {
	before, after rows
	// held has the hosts that answered.
	held    map[string]*agentv1.Inventory
	volumes map[string][]*agentv1.VolumeStatus
	silent  []SilentHost

	faults, suspects, inFlight []Difference
}

var settledStates = []string{"running", "unreachable", "paused", "ready"}

// subject is a sandbox or a snapshot, which need not have a row.
type subject struct {
	id  string
	row objectRow
	// steady means that its row was the same before and after, and settled or absent.
	steady bool
}

func subjectOf(id string, before, after map[string]objectRow) subject {
	row, live := after[id]
	return subject{id: id, row: row, steady: row == before[id] && (!live || slices.Contains(settledStates, row.State))}
}

func (s subject) differs(kind Kind, host, format string, arguments ...any) Difference {
	return Difference{Kind: kind, Host: host, Tenant: s.row.Tenant, Object: s.id, Detail: fmt.Sprintf(format, arguments...)}
}

func (r *round) note(steady bool, difference Difference) {
	if steady {
		r.suspects = append(r.suspects, difference)
	} else {
		r.inFlight = append(r.inFlight, difference)
	}
}

func (r *round) compareSandboxes() {
	atHome, alive := map[string]*agentv1.HeldSandbox{}, map[string][]string{}
	for host, inventory := range r.held {
		for _, machine := range inventory.GetStrayMachines() {
			r.note(true, subject{id: machine}.differs(Orphan, host, "a machine runs that belongs to no sandbox"))
		}
		for _, held := range inventory.GetSandboxes() {
			s := subjectOf(held.GetId(), r.before.sandboxes, r.after.sandboxes)
			if held.GetAlive() {
				alive[s.id] = append(alive[s.id], host)
			}
			switch s.row.Host {
			case host:
				atHome[s.id] = held
			case "":
				r.note(s.steady, s.differs(Orphan, host, "the host has a %s sandbox that has ended or has no row", held.GetState()))
			default:
				r.note(s.steady, s.differs(Orphan, host, "the host has a %s copy of a sandbox of host %s", held.GetState(), s.row.Host))
			}
		}
	}
	for id, hosts := range alive {
		if len(hosts) < 2 {
			continue
		}
		slices.Sort(hosts)
		s := subjectOf(id, r.before.sandboxes, r.after.sandboxes)
		twice := s.differs(RunningTwice, "", "the sandbox runs on the hosts %s", strings.Join(hosts, " and "))
		// Hosts are not read at one instant, so one look proves it only of a sandbox that cannot have moved.
		if s.steady && s.row.ID != "" {
			r.faults = append(r.faults, twice)
		} else {
			r.note(true, twice)
		}
	}
	for id := range r.after.sandboxes {
		r.compareSandbox(subjectOf(id, r.before.sandboxes, r.after.sandboxes), atHome[id])
	}
}

// compareSandbox gets nil for what the sandbox's own host does not hold.
func (r *round) compareSandbox(s subject, held *agentv1.HeldSandbox) {
	row, paused := s.row, s.row.State == "paused"
	note := func(kind Kind, format string, arguments ...any) {
		r.note(s.steady && !held.GetBusy(), s.differs(kind, row.Host, format, arguments...))
	}
	switch {
	case !slices.Contains(settledStates, row.State):
		note(Changing, "the sandbox is %s", row.State)
	case row.HostLost && !paused:
		note(WrongState, "the sandbox is %s on a host that is lost", row.State)
	case r.held[row.Host] == nil:
	case paused && held.GetAlive():
		note(WrongState, "the sandbox is paused, but its machine runs")
	case paused && row.Stored:
	case held == nil:
		note(Missing, "the sandbox is %s, but its host does not have it", row.State)
	case held.GetDamage() != "":
		note(Damaged, "the sandbox cannot be read: %s", held.GetDamage())
	case paused && held.GetState() == "paused":
	case held.GetState() != row.State:
		note(WrongState, "the sandbox is %s, but its host has it %s", row.State, held.GetState())
	case !held.GetAlive():
		note(WrongState, "the sandbox is running, but its machine has no process")
	case held.GetEpoch() != row.Epoch:
		note(WrongState, "the sandbox is at epoch %d, but its host has it at %d", row.Epoch, held.GetEpoch())
	}
}

func (r *round) compareSnapshots() {
	atHome := map[string]*agentv1.HeldSnapshot{}
	for host, inventory := range r.held {
		for _, held := range inventory.GetSnapshots() {
			// Any host may have fetched a copy of a live one.
			switch s := subjectOf(held.GetId(), r.before.snapshots, r.after.snapshots); s.row.Host {
			case host:
				atHome[s.id] = held
			case "":
				r.note(s.steady && !held.GetFetched(), s.differs(Orphan, host, "the host has a snapshot that was deleted or has no row"))
			}
		}
	}
	for id, row := range r.after.snapshots {
		switch s, held := subjectOf(id, r.before.snapshots, r.after.snapshots), atHome[id]; {
		case row.State != "ready":
			r.note(false, s.differs(Changing, row.Host, "the snapshot is %s", row.State))
		case r.held[row.Host] == nil || row.Stored:
		case held == nil:
			r.note(s.steady, s.differs(Missing, row.Host, "the snapshot is ready, but its host does not have it"))
		case held.GetDamage() != "":
			r.note(s.steady, s.differs(Damaged, row.Host, "the snapshot cannot be read: %s", held.GetDamage()))
		}
	}
}

func (r *round) compareVolumes() {
	atHome := map[string]*agentv1.VolumeStatus{}
	for host, volumes := range r.volumes {
		for _, held := range volumes {
			// Any host may keep a copy of a live one, so long as nothing uses that.
			switch s := subjectOf(held.GetVolumeId(), r.before.volumes, r.after.volumes); {
			case s.row.ID == "":
				r.note(s.steady, s.differs(Orphan, host, "the host has a volume that was deleted or has no row"))
			case s.row.Host == host:
				atHome[s.id] = held
			case held.GetMounted():
				r.note(s.steady, s.differs(WrongState, host, "a sandbox runs with the volume, which is not on that host"))
			}
		}
	}
	for id, row := range r.after.volumes {
		switch s, held := subjectOf(id, r.before.volumes, r.after.volumes), atHome[id]; {
		case row.State != "ready":
			r.note(false, s.differs(Changing, row.Host, "the volume is being saved to leave its host"))
		case r.held[row.Host] == nil || row.Stored:
		case held == nil:
			r.note(s.steady, s.differs(Missing, row.Host, "the volume has changes that are not saved, but its host does not have it"))
		case held.GetEpoch() > row.Epoch:
			r.note(s.steady, s.differs(WrongState, row.Host, "the volume is at epoch %d, but its host has it at %d", row.Epoch, held.GetEpoch()))
		}
	}
}
