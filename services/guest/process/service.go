// Package process runs a sandbox's commands, background processes and terminals.
//
// A process belongs to the daemon, not to the request that started it: it ends by itself, by its timeout or by a
// signal, whatever becomes of the caller.
package process

import (
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/guest/cgroup"
	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	bufferBytes  = 4 << 20
	maxEndedJobs = 128
	maxEndedRuns = 1024

	// Output takes at most these shares of the sandbox's memory: that of background processes, that of commands, and
	// the part of the latter that is kept for repeated calls.
	bufferShare  = 32
	captureShare = 8
	keptShare    = 32
	// walkShare is the same for one listing of the filesystem, made to find changes.
	walkShare = 8
)

// Service implements ProcessService.
type Service struct {
	settings     *settings.Store
	groups       *cgroup.Tree
	guardsMemory bool

	freezer  *freezer
	families *families
	reaper   *reaper

	buffers  *output.Pool
	captures *output.Budget
	jobs     *table[*job]
	runs     *table[*run]

	memoryBytes atomic.Int64
}

// NewService starts collecting the daemon's children, so there can be only one. With guardsMemory it also does the
// work of the kernel's OOM killer.
func NewService(current *settings.Store, groups *cgroup.Tree, guardsMemory bool) *Service {
	s := &Service{
		settings:     current,
		groups:       groups,
		guardsMemory: guardsMemory,
		freezer:      &freezer{groups: groups, since: time.Now()},
		families:     newFamilies(groups),
		buffers:      output.NewPool(bufferBytes, bufferBytes),
		captures:     new(output.Budget),
		jobs:         newTable(maxEndedJobs, func(j *job) { j.buffer.Release() }),
		runs:         newTable(maxEndedRuns, (*run).release),
	}
	s.reaper = startReaper(s.families.requestSweep)
	s.boundOutput(0)
	if guardsMemory {
		go s.guardMemory()
	}
	return s
}

// FirstThreadWork returns work that the caller must do, in order, while locked to the daemon's first thread.
func (s *Service) FirstThreadWork() <-chan func() { return s.reaper.firstThread }

// Limit fits all commands together into the sandbox's size.
func (s *Service) Limit(size settings.Size) error {
	s.boundOutput(size.MemoryBytes)
	if s.guardsMemory {
		if err := refuseOversizedCalls(usableMemory(size.MemoryBytes)); err != nil {
			return err
		}
	}
	return s.groups.Limit(size.MaxProcesses, commandMemory(size.MemoryBytes))
}

func (s *Service) boundOutput(sandboxBytes uint64) {
	memory := int(usableMemory(sandboxBytes))
	s.buffers.SetTotal(max(bufferBytes, memory/bufferShare))
	s.captures.SetTotal(memory / captureShare)
	s.memoryBytes.Store(int64(memory))
}

// Freeze stops every command and its timeout, and holds back new ones, until Thaw.
func (s *Service) Freeze() error { return s.freezer.freeze() }

// Thaw undoes Freeze.
func (s *Service) Thaw() error { return s.freezer.thaw() }

func checkID(id string) error {
	if id == "" {
		return problem.New(problem.InvalidRequest, "a process needs an id")
	}
	return nil
}
