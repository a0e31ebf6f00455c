package process

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/guest/cgroup"
)

// sweepPause keeps a storm of orphans from becoming a storm of sweeps.
const sweepPause = 100 * time.Millisecond

// family is a command and all its descendants. It lasts as long as any of them.
type family struct {
	group cgroup.Group
	// killed is set once the daemon has sent SIGKILL to the whole family.
	killed atomic.Bool
	// oomKilled is set by the memory guard. A kernel that kills for memory keeps its own count.
	oomKilled atomic.Bool
}

func (f *family) kill() error {
	f.killed.Store(true)
	return f.group.Kill()
}

// families tracks the families that have a cgroup, and removes the cgroups of those that died out.
type families struct {
	groups      *cgroup.Tree
	founded     chan struct{} // Wakes the memory guard.
	sweepWanted chan struct{}

	mu sync.Mutex
	// leaderless tells, for every family, whether its command has ended.
	leaderless map[*family]bool
}

func newFamilies(groups *cgroup.Tree) *families {
	f := &families{
		groups:      groups,
		founded:     make(chan struct{}, 1),
		sweepWanted: make(chan struct{}, 1),
		leaderless:  map[*family]bool{},
	}
	go func() {
		for range f.sweepWanted {
			// Waiting first also keeps the work out of the way of the command's answer.
			time.Sleep(sweepPause)
			f.sweep()
		}
	}()
	return f
}

func (f *families) found() (*family, error) {
	group, err := f.groups.NewGroup()
	if err != nil {
		return nil, err
	}
	founded := &family{group: group}
	f.mu.Lock()
	f.leaderless[founded] = false
	f.mu.Unlock()
	nudge(f.founded)
	return founded, nil
}

// leaderEnded lets the family's cgroup go as soon as it is empty.
func (f *families) leaderEnded(ended *family) {
	f.mu.Lock()
	f.leaderless[ended] = true
	f.mu.Unlock()
	f.requestSweep()
}

// requestSweep is also due when an orphan ends, since the last of a leaderless family is always an orphan.
func (f *families) requestSweep() { nudge(f.sweepWanted) }

func (f *families) all() []*family {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.leaderless))
}

func (f *families) sweep() {
	f.mu.Lock()
	candidates := maps.Clone(f.leaderless)
	f.mu.Unlock()
	for candidate, leaderless := range candidates {
		if leaderless && candidate.group.Remove() {
			f.mu.Lock()
			delete(f.leaderless, candidate)
			f.mu.Unlock()
		}
	}
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
