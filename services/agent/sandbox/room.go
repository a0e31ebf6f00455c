package sandbox

import (
	"time"

	"github.com/glovebox/glovebox/services/agent/hostmemory"
	"github.com/glovebox/glovebox/services/agent/image"
)

// PoolRoom bounds all of a host's pools. They reserve nothing, and use only what sandboxes leave.
type PoolRoom struct {
	// VCPUs and MemoryMiB are the host's capacity, for sandboxes and pools together.
	VCPUs     int
	MemoryMiB int64
	// FreeMemoryMiB and FreeDiskMiB must really stay free.
	FreeMemoryMiB int64
	FreeDiskMiB   int64
}

// need is what work that is about to begin adds to the host's load.
type need struct {
	vcpus                           int
	reservedMiB, memoryMiB, diskMiB int64
}

func needOf(shape image.Shape) need {
	return need{vcpus: shape.VCPUs, reservedMiB: shape.MemoryMiB, memoryMiB: shape.MemoryMiB}
}

// shortage names what the host would lack if it kept its pools and met the need. It needs the pools' mutex.
func (m *Manager) shortage(more need) string {
	count := func(s *sandbox) {
		if current := s.current(); current.State == starting || current.State == running {
			more.vcpus, more.reservedMiB = more.vcpus+current.Shape.VCPUs, more.reservedMiB+current.Shape.MemoryMiB
		}
	}
	for _, s := range m.all() {
		if !s.current().tenantless {
			count(s)
		}
	}
	for _, p := range m.pools.all {
		for _, standby := range p.ready {
			count(standby)
		}
		if p.filling != nil {
			count(p.filling)
		}
	}
	room := m.pools.room
	if more.vcpus > room.VCPUs || more.reservedMiB > room.MemoryMiB {
		return "capacity"
	}
	if availableMiB, err := hostmemory.AvailableMiB(); err == nil && availableMiB < room.FreeMemoryMiB+more.memoryMiB {
		return "memory"
	}
	if _, freeMiB, err := m.DiskMiB(); err == nil && freeMiB < max(room.FreeDiskMiB, m.config.DiskReserveMiB)+more.diskMiB {
		return "disk"
	}
	return ""
}

// reserveStandby returns a new standby that counts as the pool's, or nil if there is no room for it.
func (m *Manager) reserveStandby(p *pool) *sandbox {
	m.pools.mutex.Lock()
	defer m.pools.mutex.Unlock()
	// Asking for more than a standby takes keeps the pool from filling what it would have to give up at once.
	more := needOf(p.Shape)
	more.diskMiB = p.Shape.MemoryMiB
	for _, other := range m.pools.all {
		if other.filling != nil {
			more.memoryMiB += other.Shape.MemoryMiB
		}
	}
	if lack := m.shortage(more); lack != "" {
		p.problem = "the host has no " + lack + " to spare"
		return nil
	}
	p.filling = m.newStandby(p.Shape)
	return p.filling
}

// giveWay removes standbys until the host can meet the need, or there are none.
func (m *Manager) giveWay(more need) {
	for standby := m.nextToGiveWay(more); standby != nil; standby = m.nextToGiveWay(more) {
		standby.discard()
	}
}

// nextToGiveWay takes from the fullest pool, and first a standby that is not ready yet.
func (m *Manager) nextToGiveWay(more need) (standby *sandbox) {
	m.pools.mutex.Lock()
	defer m.pools.mutex.Unlock()
	var fullest *pool
	for _, p := range m.pools.all {
		if (p.filling != nil || len(p.ready) > 0) && (fullest == nil || len(p.ready) > len(fullest.ready)) {
			fullest = p
		}
	}
	if fullest == nil || m.shortage(more) == "" {
		return nil
	}
	if standby, fullest.filling = fullest.filling, nil; standby == nil {
		standby, fullest.ready = fullest.ready[0], fullest.ready[1:]
	}
	return standby
}

// makeRoom is for a sandbox that is about to boot.
func (s *sandbox) makeRoom() {
	current := s.current()
	more := need{memoryMiB: current.Shape.MemoryMiB}
	if current.State == paused {
		more = needOf(current.Shape) // It does not count yet.
	}
	s.manager.giveWay(more)
}

// watchRoom makes the pools give way to sandboxes that grow, and to whatever else runs on the host.
func (m *Manager) watchRoom() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-time.After(poolInterval):
			m.giveWay(need{})
		}
	}
}
