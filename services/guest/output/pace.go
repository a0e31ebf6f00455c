package output

import (
	"math"
	"sync"
)

// maxLagBytes is how far a writer may get ahead of a pacer.
const maxLagBytes = 128 << 10

// pace is a buffer's pacers. Unlike a hold it binds the writer only while they last, so a reader who has gone for good
// stops nothing.
type pace struct {
	pacers   map[*Pacer]struct{}
	finished bool
	moved    *sync.Cond // Made with the first pacer.
}

// Pacer is a reader for whom a buffer's writers wait. It must be closed.
type Pacer struct {
	buffer *Buffer
	offset uint64
}

// Pace adds a pacer at offset.
func (b *Buffer) Pace(offset uint64) *Pacer {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if b.pace.moved == nil {
		b.pace.pacers, b.pace.moved = map[*Pacer]struct{}{}, sync.NewCond(&b.pool.mu)
	}
	pacer := &Pacer{buffer: b, offset: offset}
	b.pace.pacers[pacer] = struct{}{}
	return pacer
}

// Advance notes that the reader has all before offset. A nil pacer does nothing.
func (p *Pacer) Advance(offset uint64) {
	if p == nil {
		return
	}
	p.buffer.pool.mu.Lock()
	defer p.buffer.pool.mu.Unlock()
	p.offset = offset
	p.buffer.pace.moved.Broadcast()
}

// Close may be repeated. A nil pacer does nothing.
func (p *Pacer) Close() {
	if p == nil {
		return
	}
	p.buffer.pool.mu.Lock()
	defer p.buffer.pool.mu.Unlock()
	delete(p.buffer.pace.pacers, p)
	p.buffer.pace.moved.Broadcast()
}

func (p *pace) slowest() uint64 {
	slowest := uint64(math.MaxUint64)
	for pacer := range p.pacers {
		slowest = min(slowest, pacer.offset)
	}
	return slowest
}

func (p *pace) finish() {
	if p.finished = true; p.moved != nil {
		p.moved.Broadcast()
	}
}

// awaitPacers is called with the pool locked.
func (b *Buffer) awaitPacers() {
	for !b.pace.finished && b.end-min(b.end, b.pace.slowest()) > maxLagBytes {
		b.pace.moved.Wait()
	}
}
