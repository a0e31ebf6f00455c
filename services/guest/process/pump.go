package process

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	blockBytes = 64 << 10
	// maxPipeBytes is the most that a pipe holds, unless root enlarged it.
	maxPipeBytes = 1 << 20
)

// Pumps borrow a block only while they read, so an idle process costs the daemon little.
var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// longAgo is a deadline that interrupts a read or a write at once.
var longAgo = time.Unix(1, 0)

// pump carries one output stream of a process to a sink. Background children may hold the stream open long after
// the process has ended, so the end of the stream cannot be waited for.
type pump struct {
	file    *os.File
	flushed chan struct{}
}

// startPump takes over file. A terminal stays open until ended is closed, since closing it would hang the process up.
func startPump(file *os.File, sink func([]byte), ended <-chan struct{}) *pump {
	p := &pump{file: file, flushed: make(chan struct{})}
	go func() {
		defer file.Close()
		raw, _ := file.SyscallConn() // Fails only for a nil file.
		open := copyUntilInterrupted(raw, sink)
		if open {
			_ = file.SetReadDeadline(time.Time{})
			open = copyPending(raw, sink)
		}
		close(p.flushed)
		if open {
			// A background child must neither block on a full pipe nor get SIGPIPE.
			copyUntilInterrupted(raw, func([]byte) {})
		}
		<-ended
	}()
	return p
}

// flush returns once the sink has all that was written before the call. The sink gets nothing afterwards.
func (p *pump) flush() {
	_ = p.file.SetReadDeadline(longAgo)
	<-p.flushed
}

// copyUntilInterrupted reports whether the stream is still open.
func copyUntilInterrupted(raw syscall.RawConn, sink func([]byte)) bool {
	for open := true; open; {
		err := raw.Read(func(fd uintptr) bool {
			var n int
			n, open = copyBlock(fd, sink)
			return n > 0 || !open
		})
		if err != nil {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
	return false
}

// copyPending copies what the stream holds now, yet ends even if a background child keeps it full.
func copyPending(raw syscall.RawConn, sink func([]byte)) (open bool) {
	_ = raw.Control(func(fd uintptr) {
		pending, _ := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
		for left, n := max(int(pending), maxPipeBytes), 1; left > 0 && n > 0; left -= n {
			n, open = copyBlock(fd, sink)
		}
	})
	return open
}

func copyBlock(fd uintptr, sink func([]byte)) (n int, open bool) {
	block := blocks.Get().(*[blockBytes]byte)
	defer blocks.Put(block)
	n, err := unix.Read(int(fd), block[:])
	for errors.Is(err, unix.EINTR) {
		n, err = unix.Read(int(fd), block[:])
	}
	if n <= 0 {
		return 0, errors.Is(err, unix.EAGAIN)
	}
	sink(block[:n])
	return n, true
}
