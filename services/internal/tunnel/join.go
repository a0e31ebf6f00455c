package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/internal/deadpeer"
)

const (
	blockBytes = 32 << 10
	// halfClosedPatience is how long one direction may be silent once the other has ended. A peer that vanishes after
	// its own end would otherwise go unnoticed for ever.
	halfClosedPatience = 5 * time.Minute
	// drainPatience lets an early answer reach a peer that is still sending.
	drainPatience = 5 * time.Second
)

// End is one side of what Join joins.
type End interface {
	net.Conn
	CloseWrite() error
	Reset()
}

// Join copies between two ends until both directions are done, and closes them. It resets them if one breaks, if one
// has left and the other takes nothing, or when ctx ends.
func Join(ctx context.Context, a, b End) { join(ctx, a, b, deadpeer.Patience) }

func join(ctx context.Context, a, b End, patience time.Duration) {
	j := &joint{reset: func() { a.Reset(); b.Reset() }}
	defer context.AfterFunc(ctx, j.reset)()
	for at, end := range []End{a, b} {
		j.guards[at] = deadpeer.NewGuard(end, patience, j.reset)
		defer j.guards[at].Stop()
	}
	var group sync.WaitGroup
	group.Go(func() { j.carry(a, b) })
	j.carry(b, a)
	group.Wait()
	if j.refused.Load() {
		j.reset()
	}
	_, _ = a.Close(), b.Close() // Both have had their say.
}

type joint struct {
	reset               func()
	guards              [2]*deadpeer.Guard
	halfClosed, refused atomic.Bool
}

func (j *joint) carry(to, from End) {
	for block := make([]byte, blockBytes); ; {
		n, err := from.Read(block)
		if n > 0 {
			if _, err := to.Write(block[:n]); err != nil {
				j.drain(from, block)
				return
			}
			for _, guard := range j.guards {
				guard.Moved()
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			j.halfClosed.Store(true)
			_ = to.CloseWrite() // The other direction finds out if it is gone.
			_ = to.SetReadDeadline(time.Now().Add(halfClosedPatience))
			return
		case err != nil:
			j.reset()
			return
		case j.halfClosed.Load():
			_ = from.SetReadDeadline(time.Now().Add(halfClosedPatience))
		}
	}
}

// drain drops what has nowhere to go.
func (j *joint) drain(from End, block []byte) {
	for end := time.Now().Add(drainPatience); ; {
		_ = from.SetReadDeadline(end) // The other direction may have moved it.
		if _, err := from.Read(block); err != nil {
			if !errors.Is(err, io.EOF) {
				j.refused.Store(true)
			}
			return
		}
	}
}
