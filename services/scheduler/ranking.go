package scheduler

import (
	"cmp"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// A host's cost is the share of its capacity that is reserved, from 0 to 1, with these added.
const (
	costOfStartPerCPU = 0.25
	costWithTemplate  = -0.5
	costWithSnapshot  = -0.5
	costWithWarm      = -0.75
)

const (
	rememberedSources = 4096
	rememberedHolders = 3
)

// candidate is a host that seems to have room.
type candidate struct {
	offer  offer
	host   db.Host
	starts int64
}

// ranker chooses among hosts. All that it remembers is a hint, and is this replica's own.
type ranker struct {
	mutex sync.Mutex
	// A crowd of requests reads the hosts' rows before any of them has committed, so its starts are also counted here.
	starting map[string]string
	starts   map[string]int64
	// recent are the hosts that last started a template or a snapshot, which a random sample would seldom include.
	recent *lru.Cache[string, []string]
}

func newRanker() *ranker {
	recent, _ := lru.New[string, []string](rememberedSources) // The size is positive.
	return &ranker{starting: map[string]string{}, starts: map[string]int64{}, recent: recent}
}

// choose returns the index of the best candidate: of those known to be alive, the one that costs least.
func (r *ranker) choose(want search, candidates []candidate, beats beats) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.uncount(want.newID)
	best, bestDoubt, bestCost := -1, 0, 0.0
	for i, c := range candidates {
		beat, fresh := beats[c.host.ID]
		c.starts = max(c.starts, r.starts[c.host.ID])
		doubt, cost := c.doubt(fresh), c.cost(want, beat)
		if best < 0 || cmp.Or(cmp.Compare(doubt, bestDoubt), cmp.Compare(cost, bestCost)) < 0 {
			best, bestDoubt, bestCost = i, doubt, cost
		}
	}
	if hostID := candidates[best].host.ID; want.newID != "" {
		r.starting[want.newID] = hostID
		r.starts[hostID]++
	}
	return best
}

// forget ends the count of a search's start.
func (r *ranker) forget(newID string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.uncount(newID)
}

func (r *ranker) uncount(newID string) {
	if hostID, counted := r.starting[newID]; counted {
		delete(r.starting, newID)
		if r.starts[hostID]--; r.starts[hostID] == 0 {
			delete(r.starts, hostID)
		}
	}
}

func (r *ranker) holders(want search) []string {
	hostIDs, _ := r.recent.Get(cmp.Or(want.snapshotID, want.template))
	return hostIDs
}

func (r *ranker) noteHolder(source, hostID string) {
	if known, _ := r.recent.Get(source); !slices.Contains(known, hostID) {
		r.recent.Add(source, append([]string{hostID}, known[:min(len(known), rememberedHolders-1)]...))
	}
}

func (c candidate) doubt(hasBeat bool) int {
	switch {
	case c.host.SilentSince.Valid:
		return 2
	case !hasBeat:
		return 1
	default:
		return 0
	}
}

func (c candidate) cost(want search, beat heartbeat.Beat) float64 {
	cost := max(float64(c.host.ReservedMemoryMiB)/float64(c.host.MemoryCapacityMiB), float64(c.host.ReservedVcpus)/float64(c.host.VcpuCapacity))
	cost += costOfStartPerCPU * float64(c.starts) / float64(c.host.Vcpus)
	if slices.Contains(beat.Templates, want.template) {
		cost += costWithTemplate
	}
	if want.snapshotID != "" && slices.Contains(beat.Snapshots, want.snapshotID) {
		cost += costWithSnapshot
	}
	// The starts in flight may have taken the machines that the beat shows.
	if !want.Saved && slices.ContainsFunc(beat.Warm, func(warm heartbeat.Warm) bool {
		return int64(warm.Ready) > c.starts && warm == heartbeat.Warm{
			Runtime: c.offer.Runtime, Template: want.template, Ready: warm.Ready,
			VCPUs: int(want.VCPUs), MemoryMiB: int64(want.MemoryMiB), DiskMiB: int64(want.DiskMiB),
		}
	}) {
		cost += costWithWarm
	}
	return cost
}
