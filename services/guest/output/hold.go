package output

import (
	"slices"
	"sync"
)

const (
	// A mark is set after each markBytes of memory, and a writer waits while maxMarks are unacknowledged.
	markBytes = 256 << 10
	maxMarks  = 4
)

// hold keeps a buffer's output until a reader says that it has it. Sending is not enough, since a broken stream loses
// what was in flight. A writer waits only behind a mark, and readers are asked for each, so neither waits for ever.
type hold struct {
	acknowledged uint64
	// marks are the offsets past acknowledged at which a reader is asked, in order.
	marks     []uint64
	sinceMark int
	// finished means that the process has ended, so that the little that is left is taken without waiting.
	finished bool
	room     *sync.Cond
}

// Hold makes Write wait for acknowledgements, where it would drop what no reader has. It must come before any Write.
func (b *Buffer) Hold() {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	b.hold = &hold{room: sync.NewCond(&b.pool.mu)}
}

// Finish lets every Write through from now on.
func (b *Buffer) Finish() {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if b.hold != nil {
		b.hold.finished = true
		b.hold.room.Broadcast()
	}
	b.pace.finish()
}

// Acknowledge notes that a reader has all before offset.
func (b *Buffer) Acknowledge(offset uint64) {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if h := b.hold; h != nil && offset > h.acknowledged && offset <= b.end {
		h.acknowledged = offset
		h.marks = slices.DeleteFunc(h.marks, func(mark uint64) bool { return mark <= offset })
		h.room.Broadcast()
	}
}

// Owes reports whether a reader at offset should acknowledge, if it was last asked to at asked. last means that no
// more output will come.
func (b *Buffer) Owes(asked, offset uint64, last bool) bool {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if b.hold == nil || offset <= max(asked, b.hold.acknowledged) {
		return false
	}
	return last && offset == b.end || slices.ContainsFunc(b.hold.marks, func(mark uint64) bool { return asked < mark && mark <= offset })
}

// awaitRoom is called with the pool locked. When much is held, each writer gets less far ahead.
func (b *Buffer) awaitRoom() {
	h := b.hold
	for h != nil && !h.finished && (len(h.marks) >= maxMarks || len(h.marks) > 0 && b.pool.held() > b.pool.total/4) {
		h.room.Wait()
	}
}

func (b *Buffer) noteWritten(cost int) {
	if h := b.hold; h != nil {
		if h.sinceMark += cost; h.sinceMark >= markBytes {
			h.marks, h.sinceMark = append(h.marks, b.end), 0
		}
	}
}

// mayDrop reports whether the oldest chunk can go. An ended process cannot be made to wait, so if the pool is
// crowded with what nobody has fetched, its output gives way after all.
func (b *Buffer) mayDrop(crowded bool) bool {
	if len(b.chunks) == 0 {
		return false
	}
	oldestEnd := b.chunks[0].offset + uint64(len(b.chunks[0].data))
	if oldestEnd > b.pace.slowest() && (!crowded || !b.pace.finished) {
		return false
	}
	return b.hold == nil || oldestEnd <= b.hold.acknowledged || crowded && b.hold.finished
}

// held returns how many bytes wait for an acknowledgement, or for a pacer.
func (p *Pool) held() (bytes int) {
	for b := range p.buffers {
		wanted := min(b.end, b.pace.slowest())
		if b.hold != nil {
			wanted = min(wanted, b.hold.acknowledged)
		}
		if len(b.chunks) > 0 {
			bytes += int(b.end - max(wanted, b.chunks[0].offset))
		}
	}
	return bytes
}
