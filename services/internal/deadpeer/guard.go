package deadpeer

import (
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is how long a relay may stand still once one of its peers has left.
const Patience = time.Minute

// Guard notices that a connection's peer has left while nothing reads from it, as when a relay is blocked on its other side.
type Guard struct {
	moved atomic.Bool

	mutex sync.Mutex
	// timer is nil once the guard is stopped.
	timer *time.Timer
}

// NewGuard calls cut once conn has been reset or has ended in both directions, and a whole patience has passed without
// Moved. It sees through wrappers that have NetConn, and does nothing for a connection that is no socket.
func NewGuard(conn net.Conn, patience time.Duration, cut func()) *Guard {
	g, socket := &Guard{}, socketOf(conn)
	if socket == nil {
		return g
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.timer = time.AfterFunc(patience, func() {
		if !g.moved.Swap(false) && hungUp(socket) {
			cut()
			return
		}
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if g.timer != nil {
			g.timer.Reset(patience)
		}
	})
	return g
}

// Moved notes that the relay has passed something on.
func (g *Guard) Moved() { g.moved.Store(true) }

// Stop does not wait for a cut that has begun.
func (g *Guard) Stop() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
	}
}

func socketOf(conn net.Conn) syscall.RawConn {
	switch conn := conn.(type) {
	case syscall.Conn:
		socket, _ := conn.SyscallConn() // It fails only for a nil connection.
		return socket
	case interface{ NetConn() net.Conn }:
		return socketOf(conn.NetConn())
	}
	return nil
}

// hungUp takes neither the socket's error nor its unread bytes. One that has been closed on this side counts too.
func hungUp(socket syscall.RawConn) bool {
	events := []unix.PollFd{{}}
	closed := socket.Control(func(fd uintptr) {
		events[0].Fd = int32(fd)
		_, _ = unix.Poll(events, 0) // The next check tries again.
	})
	return closed != nil || events[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
