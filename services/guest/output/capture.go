package output

import "sync"

// Budget bounds the bytes that captures hold together.
type Budget struct {
	mu          sync.Mutex // Also guards every capture.
	total, used int
}

// SetTotal changes the bound, from the next write on.
func (b *Budget) SetTotal(total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total = total
}

// NewCapture returns a capture of up to limit bytes of each stream.
func (b *Budget) NewCapture(limit int) *Capture { return &Capture{budget: b, limit: limit} }

// Capture holds the start of a command's two streams.
type Capture struct {
	budget  *Budget
	limit   int
	streams [2][]byte
	cut     [2]bool
}

// Write keeps as much of data as the limit and the budget allow. A stream that was cut takes no more, so it has no holes.
func (c *Capture) Write(stream Stream, data []byte) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if c.cut[stream] {
		return
	}
	n := max(0, min(len(data), c.limit-len(c.streams[stream]), c.budget.total-c.budget.used))
	c.streams[stream] = appendWithin(c.streams[stream], data[:n], c.limit)
	c.budget.used += n
	c.cut[stream] = n < len(data)
}

// Contents returns what is held, and whether that is less than what was written.
func (c *Capture) Contents() (stdout, stderr []byte, truncated bool) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.streams[Stdout], c.streams[Stderr], c.cut[Stdout] || c.cut[Stderr]
}

// Release gives the capture's memory back. If it held anything, it counts as truncated from then on.
func (c *Capture) Release() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	for stream, held := range c.streams {
		c.budget.used -= len(held)
		c.cut[stream] = c.cut[stream] || len(held) > 0
		c.streams[stream] = nil
	}
}
