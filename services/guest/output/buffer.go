// Package output keeps what processes print, in bounded memory. A writer waits for a reader only if its
// buffer is held or paced.
package output

import (
	"sort"
	"sync"
)

// Stream tells standard output from standard error.
type Stream uint8

// The streams of a process.
const (
	Stdout Stream = iota
	Stderr
)

const (
	maxChunkBytes = 32 << 10
	// chunkOverhead is charged for each chunk, so that many tiny ones cannot pass a bound unseen.
	chunkOverhead = 64
)

// Pool bounds its buffers, each and together. When all together hold too much, the largest gives way.
type Pool struct {
	mu          sync.Mutex // Also guards every buffer.
	each, total int
	used        int
	buffers     map[*Buffer]struct{}
}

// NewPool returns a pool with bounds in bytes.
func NewPool(each, total int) *Pool {
	return &Pool{each: each, total: total, buffers: map[*Buffer]struct{}{}}
}

// SetTotal changes the bound on all buffers together, from the next write on.
func (p *Pool) SetTotal(total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total = total
}

// NewBuffer returns an empty buffer, which counts against the pool until it is released.
func (p *Pool) NewBuffer() *Buffer {
	p.mu.Lock()
	defer p.mu.Unlock()
	buffer := &Buffer{pool: p}
	p.buffers[buffer] = struct{}{}
	return buffer
}

// largest returns the largest buffer that can give way, or nil.
func (p *Pool) largest() *Buffer {
	var largest *Buffer
	crowded := p.held() > p.total/2
	for buffer := range p.buffers {
		if buffer.mayDrop(crowded) && (largest == nil || buffer.used > largest.used) {
			largest = buffer
		}
	}
	return largest
}

// Buffer holds the latest output of one process. An offset counts the bytes of both streams, in order of arrival.
type Buffer struct {
	pool   *Pool
	chunks []chunk
	used   int
	end    uint64
	grown  chan struct{} // Made when a reader has to wait.
	hold   *hold
	pace   pace
}

// A chunk only ever grows at its end, so readers can share its bytes without a copy.
type chunk struct {
	offset uint64
	stream Stream
	data   []byte
}

// Piece is the result of a read: a gap, or data, or neither at the end of the buffer.
type Piece struct {
	Lost   uint64
	Stream Stream
	Data   []byte
	// Next is the offset after the piece.
	Next uint64
}

// Write appends data, and drops the oldest output if a bound is passed. It must not follow Release.
func (b *Buffer) Write(stream Stream, data []byte) {
	pool := b.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	b.awaitRoom()
	b.awaitPacers()
	before := b.used
	for len(data) > 0 {
		if n := len(b.chunks); n == 0 || b.chunks[n-1].stream != stream || len(b.chunks[n-1].data) == maxChunkBytes {
			b.chunks = append(b.chunks, chunk{offset: b.end, stream: stream})
			b.charge(chunkOverhead)
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(data), maxChunkBytes-len(last.data))
		held := cap(last.data)
		last.data = appendWithin(last.data, data[:n], maxChunkBytes)
		b.charge(cap(last.data) - held)
		b.end += uint64(n)
		data = data[n:]
	}
	b.noteWritten(b.used - before)
	for b.used > pool.each && b.mayDrop(false) {
		b.dropOldest()
	}
	for pool.used > pool.total {
		largest := pool.largest()
		if largest == nil {
			break
		}
		largest.dropOldest()
	}
	if b.grown != nil {
		close(b.grown)
		b.grown = nil
	}
}

// End returns the offset after the last byte written.
func (b *Buffer) End() uint64 {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	return b.end
}

// Read returns the piece at offset. If there is none yet, it returns a channel that closes at the next write.
func (b *Buffer) Read(offset uint64) (Piece, <-chan struct{}) {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	if offset >= b.end {
		if b.grown == nil {
			b.grown = make(chan struct{})
		}
		return Piece{Next: offset}, b.grown
	}
	after := sort.Search(len(b.chunks), func(i int) bool { return b.chunks[i].offset > offset })
	if after == 0 {
		start := b.end
		if len(b.chunks) > 0 {
			start = b.chunks[0].offset
		}
		return Piece{Lost: start - offset, Next: start}, nil
	}
	found := b.chunks[after-1]
	data := found.data[offset-found.offset : len(found.data) : len(found.data)]
	return Piece{Stream: found.stream, Data: data, Next: offset + uint64(len(data))}, nil
}

// Release gives the buffer's memory back. Readers that are behind see a gap.
func (b *Buffer) Release() {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	b.charge(-b.used)
	b.chunks = nil
	delete(b.pool.buffers, b)
}

func (b *Buffer) dropOldest() {
	b.charge(-cap(b.chunks[0].data) - chunkOverhead)
	b.chunks[0] = chunk{}
	b.chunks = b.chunks[1:]
}

func (b *Buffer) charge(bytes int) {
	b.used += bytes
	b.pool.used += bytes
}

// appendWithin appends, doubling the capacity as needed but never past limit, which the result must fit.
func appendWithin(held, data []byte, limit int) []byte {
	if needed := len(held) + len(data); needed > cap(held) {
		held = append(make([]byte, 0, min(limit, max(needed, 2*cap(held)))), held...)
	}
	return append(held, data...)
}
