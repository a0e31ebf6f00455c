package sandbox

import (
	"context"
	"runtime"
	"time"
)

const (
	// firstCommandTime is how long a start counts as under way after it has ended, since a command usually follows.
	firstCommandTime = 50 * time.Millisecond
	// longestLullWait keeps a steady stream of starts from leaving the pools empty for ever.
	longestLullWait = 2 * time.Second
)

// beginStart holds refills back until a little after end is called.
func (m *Manager) beginStart() (end func()) {
	m.starts.Add(1)
	return func() { time.AfterFunc(firstCommandTime, func() { m.starts.Add(-1) }) }
}

// awaitLull waits until the starts under way leave processors for one more.
func (m *Manager) awaitLull(ctx context.Context) {
	deadline := time.Now().Add(longestLullWait)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		if starts := int(m.starts.Load()); starts == 0 || (starts+1)*startCPUs <= runtime.NumCPU() {
			return
		}
		time.Sleep(firstCommandTime / 2)
	}
}
