// Package deadpeer ends TCP connections whose other end has fallen silent, as one does whose packets are dropped. Left
// to itself, Linux waits a quarter of an hour for an acknowledgement.
//
// A peer that is only slow, or does not read, is left alone for as long as its kernel answers. That rules out
// TCP_USER_TIMEOUT, which also ends a stream that its reader holds back.
package deadpeer

import (
	"context"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Silence is how long a peer may leave packets unanswered.
const Silence = 15 * time.Second

// Dialer makes connections that end after Silence.
type Dialer struct {
	Timeout time.Duration
}

// DialContext is that of net.Dialer.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: d.Timeout}).DialContext(ctx, network, address)
	if err == nil {
		watch(conn, Silence)
	}
	return conn, err
}

// Listener accepts connections that end after Silence.
type Listener struct{ net.Listener }

// Accept implements net.Listener.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		watch(conn, Silence)
	}
	return conn, err
}

// watch leaves an idle connection to the kernel's probes, and looks after one that has something to send.
func watch(conn net.Conn, silence time.Duration) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	const probes = 5
	interval := silence * 2 / 3 / probes
	// These fail only for a connection that has ended.
	_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: silence / 3, Interval: interval, Count: probes})
	socket, _ := tcp.SyscallConn()

	var check func()
	check = func() {
		switch state, err := stateOf(socket); {
		case err != nil:
		// One packet may be on its way after a long silence, since a full window is probed ever more seldom.
		case max(state.Retransmits, state.Probes) > 1 && time.Duration(state.Last_ack_recv)*time.Millisecond >= silence:
			// Without lingering, what is unsent cannot arrive long after its sender was told that it failed.
			_ = tcp.SetLinger(0)
			_ = tcp.Close()
		default:
			time.AfterFunc(interval, check)
		}
	}
	time.AfterFunc(silence, check)
}

func stateOf(socket syscall.RawConn) (state *unix.TCPInfo, err error) {
	if closed := socket.Control(func(fd uintptr) {
		state, err = unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	}); closed != nil {
		return nil, closed
	}
	return state, err
}
