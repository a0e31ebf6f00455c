package scheduler

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	// sampleSize is how many hosts are ranked at a time, however large the fleet.
	sampleSize = 8
	// maxSamples bounds a search among hosts that all look better than they turn out.
	maxSamples = 8
)

// search is one look for a host.
type search struct {
	demand
	// count is how many sandboxes of that size need room. With none, the host only has to be in service.
	count int64
	// What the sandbox starts from, which some hosts may hold already.
	template, snapshotID string
	avoid                []string
	// inTurn lets the search go ahead of those that wait for room.
	inTurn bool
	// newID, if set, is counted as starting on the chosen host until ranker.forget.
	newID string
	// volumeIDs are the volumes that must be on the host. If the sandbox exists, sandboxID names it.
	volumeIDs []string
	sandboxID string
	// extra is the size of other sandboxes that go to the same host.
	extra size
}

func (w search) size() size {
	return size{vcpus: w.count*int64(w.VCPUs) + w.extra.vcpus, memoryMiB: w.count*int64(w.MemoryMiB) + w.extra.memoryMiB}
}

// size is an amount of a host's capacity.
type size struct{ vcpus, memoryMiB int64 }

func (s size) within(other size) bool {
	return s.vcpus <= other.vcpus && s.memoryMiB <= other.memoryMiB
}

func capacityOf(host db.Host) size { return size{int64(host.VcpuCapacity), host.MemoryCapacityMiB} }

func roomOn(host db.Host) size {
	return size{int64(host.VcpuCapacity - host.ReservedVcpus), host.MemoryCapacityMiB - host.ReservedMemoryMiB}
}

func inService(host db.Host) bool { return host.Accepting && !host.LostAt.Valid }

// takes reports whether a host is open to the search, and has room for it. A volume can pin a sandbox to a cordoned one.
func (w search) takes(host db.Host) bool {
	return inService(host) && (!host.Cordoned || len(w.volumeIDs) > 0) && w.size().within(roomOn(host))
}

// unplaced is the problem of a request that no host took.
type unplaced struct {
	cause error
	// line is where the request may wait for room, if that could help. Of two in a line that have the same size and
	// home, neither can succeed where the other has just failed.
	line string
	size size
	home string
	// gone means that no later request will fare better with this home.
	gone bool
}

func (u *unplaced) Error() string { return u.cause.Error() }
func (u *unplaced) Unwrap() error { return u.cause }

func isUnplaced(err error) bool {
	_, refused := errors.AsType[*unplaced](err)
	return refused
}

// place offers hosts to commit, best first, until it takes one. commit has the last word on room, so a host that has
// filled up since it was ranked is passed over. It must not be called in a transaction.
func (s *Scheduler) place(ctx context.Context, want search, commit func(offer) (bool, error)) error {
	if len(want.volumeIDs) > 0 {
		return s.placeWithVolumes(ctx, want, commit)
	}
	return s.placeAnywhere(ctx, want, commit)
}

func (s *Scheduler) placeAnywhere(ctx context.Context, want search, commit func(offer) (bool, error)) error {
	list, hosts, err := s.firstSample(ctx, want)
	if err != nil {
		return err
	}
	if list.refusal != nil {
		return &unplaced{cause: list.refusal}
	}
	if len(list.offers) <= len(want.avoid) && !slices.ContainsFunc(list.offers, want.allows) {
		return &unplaced{cause: problem.New(problem.Unsatisfiable,
			"no other host can run this %s sandbox; ask the operator for one", list.offers[0].Runtime)}
	}
	if want.inTurn || !s.lines.ahead(list.line, want.size()) {
		placed, err := s.tryHosts(ctx, want, list, hosts, commit)
		if err == nil && !placed && len(list.offers) > sampleSize {
			placed, err = s.tryHostsWithRoom(ctx, want, list, commit)
		}
		if err != nil || placed {
			return err
		}
	}
	return &unplaced{line: list.line, size: want.size(), cause: problem.New(problem.NoCapacity,
		"no host has room now for a %s sandbox with vcpus %d and memory_mib %d; "+
			"delete or pause sandboxes, or try again later", list.offers[0].Runtime, want.VCPUs, want.MemoryMiB)}
}

func (w search) allows(o offer) bool { return !slices.Contains(w.avoid, o.HostID) }

// firstSample reads the load of a few hosts that meet the demand. The same query tells whether the catalog is current.
func (s *Scheduler) firstSample(ctx context.Context, want search) (*shortlist, []db.ReadHostsRow, error) {
	kept := s.catalog.Load()
	list := kept.shortlist(want.demand, s.config.Runtimes)
	hosts, err := s.queries.ReadHosts(ctx, s.sample(want, list))
	if err != nil || len(hosts) > 0 && hosts[0].Revision == kept.revision {
		return list, hosts, err
	}
	current, err := s.currentCatalog(ctx)
	if err != nil || current == kept {
		return list, hosts, err
	}
	list = current.shortlist(want.demand, s.config.Runtimes)
	hosts, err = s.queries.ReadHosts(ctx, s.sample(want, list))
	return list, hosts, err
}

// sample returns every host of a short list. Of a long one, it returns those that lately started the same, and others
// at random.
func (s *Scheduler) sample(want search, list *shortlist) []string {
	hostIDs := make([]string, 0, sampleSize)
	if len(list.offers) <= sampleSize {
		for _, o := range list.offers {
			hostIDs = append(hostIDs, o.HostID)
		}
		return hostIDs
	}
	for _, hostID := range s.ranker.holders(want) {
		if list.byHost[hostID] != nil {
			hostIDs = append(hostIDs, hostID)
		}
	}
	for len(hostIDs) < sampleSize {
		if hostID := list.offers[rand.IntN(len(list.offers))].HostID; !slices.Contains(hostIDs, hostID) {
			hostIDs = append(hostIDs, hostID)
		}
	}
	return hostIDs
}

// tryHostsWithRoom is for a fleet so full that a sample found nothing. It alone looks at every host's row.
func (s *Scheduler) tryHostsWithRoom(ctx context.Context, want search, list *shortlist, commit func(offer) (bool, error)) (bool, error) {
	hostIDs, err := s.queries.ListHostsWithRoom(ctx, want.size().vcpus, want.size().memoryMiB)
	if err != nil {
		return false, err
	}
	hostIDs = slices.DeleteFunc(hostIDs, func(hostID string) bool { return list.byHost[hostID] == nil })
	rand.Shuffle(len(hostIDs), func(i, j int) { hostIDs[i], hostIDs[j] = hostIDs[j], hostIDs[i] })
	for sample := range slices.Chunk(hostIDs[:min(len(hostIDs), maxSamples*sampleSize)], sampleSize) {
		hosts, err := s.queries.ReadHosts(ctx, sample)
		if err != nil {
			return false, err
		}
		if placed, err := s.tryHosts(ctx, want, list, hosts, commit); err != nil || placed {
			return placed, err
		}
	}
	return false, nil
}

func (s *Scheduler) tryHosts(
	ctx context.Context, want search, list *shortlist, hosts []db.ReadHostsRow, commit func(offer) (bool, error),
) (bool, error) {
	var candidates []candidate
	var hostIDs []string
	for _, row := range hosts {
		if o := list.byHost[row.Host.ID]; want.allows(o) && !row.Host.Cordoned && want.takes(row.Host) && row.Silence <= s.config.HostGrace {
			candidates, hostIDs = append(candidates, candidate{offer: o, host: row.Host, starts: row.Starts}), append(hostIDs, o.HostID)
		}
	}
	beats := s.readBeats(ctx, hostIDs...)
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return s.shortage(c.host.ID, beats) != "" })
	for len(candidates) > 0 {
		best := s.ranker.choose(want, candidates, beats)
		chosen := candidates[best].offer
		if placed, err := commit(chosen); err != nil || placed {
			if placed {
				s.ranker.noteHolder(cmp.Or(want.snapshotID, want.template), chosen.HostID)
			}
			return placed, err
		}
		candidates = slices.Delete(candidates, best, best+1)
	}
	return false, nil
}
