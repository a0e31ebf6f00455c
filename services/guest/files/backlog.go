package files

import (
	"encoding/binary"
	"io"
	"sync"

	"golang.org/x/sys/unix"
)

const maxBacklogBytes = 512 << 10

// backlog holds inotify events for a watcher that may be slow. gVisor's own queue has no bound, so a stalled watcher
// would otherwise grow it until the host killed the sandbox.
type backlog struct {
	arrived chan struct{} // Closed when reading has ended.
	err     error         // Why it ended.

	mu         sync.Mutex
	events     []byte
	overflowed bool
}

// startBacklog reads events until a read fails.
func startBacklog(inotify io.Reader) *backlog {
	b := &backlog{arrived: make(chan struct{}, 1)}
	go func() {
		defer close(b.arrived)
		block := make([]byte, 16<<10)
		for {
			var n int
			if n, b.err = inotify.Read(block); b.err != nil {
				return
			}
			b.add(block[:n])
			select {
			case b.arrived <- struct{}{}:
			default:
			}
		}
	}()
	return b
}

// add marks a gap as Linux does.
func (b *backlog) add(events []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.overflowed:
	case len(b.events)+len(events) <= maxBacklogBytes:
		b.events = append(b.events, events...)
	default:
		overflow := make([]byte, unix.SizeofInotifyEvent)
		binary.NativeEndian.PutUint32(overflow[4:], unix.IN_Q_OVERFLOW)
		b.events, b.overflowed = append(b.events, overflow...), true
	}
}

// take waits for events. It may return none.
func (b *backlog) take() ([]byte, error) {
	if _, reading := <-b.arrived; !reading {
		return nil, b.err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.events
	b.events, b.overflowed = nil, false
	return events, nil
}
