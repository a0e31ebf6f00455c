package bulk

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// wire is the connection below TLS. It has a buffer only while bytes are in it.
type wire struct {
	net.Conn
	// socket is nil if the connection is none.
	socket syscall.RawConn

	in     *block
	unread []byte
	// arrivedOnly makes a read that would wait time out instead, which TLS survives.
	arrivedOnly bool

	// TLS also writes on behalf of a read or a close.
	sending  sync.Mutex
	out      *block
	gathered int
	failure  error
}

func newWire(raw net.Conn) *wire {
	w := &wire{Conn: raw}
	if conn, ok := raw.(*net.TCPConn); ok {
		w.socket, _ = conn.SyscallConn() // It fails only for a nil connection.
	}
	return w
}

func (w *wire) Read(buffer []byte) (int, error) {
	if w.socket == nil {
		return w.Conn.Read(buffer)
	}
	if len(w.unread) == 0 {
		if w.arrivedOnly {
			return 0, os.ErrDeadlineExceeded
		}
		if err := w.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, w.unread)
	if w.unread = w.unread[n:]; len(w.unread) == 0 {
		blocks.Put(w.in)
		w.in, w.unread = nil, nil
	}
	return n, nil
}

func (w *wire) fill() error {
	var failure error
	err := w.socket.Read(func(fd uintptr) (done bool) {
		in := borrow()
		n, err := syscall.Read(int(fd), in[:])
		for errors.Is(err, syscall.EINTR) {
			n, err = syscall.Read(int(fd), in[:])
		}
		switch {
		case n > 0:
			w.in, w.unread = in, in[:n]
			return true
		case err == nil:
			failure = io.EOF
		case !errors.Is(err, syscall.EAGAIN):
			failure = &net.OpError{Op: "read", Net: "tcp", Source: w.LocalAddr(), Addr: w.RemoteAddr(), Err: os.NewSyscallError("read", err)}
		}
		blocks.Put(in)
		return failure != nil
	})
	if err != nil {
		return err
	}
	return failure
}

// gather makes writes wait in a buffer, until it is full or flushed.
func (w *wire) gather() {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.out = borrow()
}

func (w *wire) flush() error {
	w.sending.Lock()
	defer w.sending.Unlock()
	w.sendGathered()
	blocks.Put(w.out)
	w.out = nil
	return w.failure
}

func (w *wire) Write(record []byte) (int, error) {
	w.sending.Lock()
	defer w.sending.Unlock()
	if w.gathered+len(record) > blockBytes {
		w.sendGathered()
	}
	switch {
	case w.failure != nil:
		return 0, w.failure
	case w.out == nil || len(record) > blockBytes:
		return w.Conn.Write(record)
	}
	w.gathered += copy(w.out[w.gathered:], record)
	return len(record), nil
}

// sendGathered fails for good, since TLS cannot go on after a part of a record.
func (w *wire) sendGathered() {
	if w.gathered > 0 && w.failure == nil {
		_, w.failure = w.Conn.Write(w.out[:w.gathered])
	}
	w.gathered = 0
}
