// Package bulk moves large streams in few system calls. It never holds bytes back, so small messages lose no time.
package bulk

import (
	"io"
	"net"
	"sync"
)

const blockBytes = 256 << 10

type block = [blockBytes]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

func borrow() *block { return blocks.Get().(*block) } //nolint:forcetypeassert // The pool holds nothing else.

// Copy is io.Copy with a large buffer.
func Copy(to io.Writer, from io.Reader) (int64, error) {
	buffer := borrow()
	defer blocks.Put(buffer)
	// The wrappers hide ReadFrom and WriteTo, which would bring small buffers of their own.
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
}

// TCP is a connection for an HTTP client, which sends a request's body through ReadFrom.
type TCP struct{ *net.TCPConn }

// ReadFrom implements io.ReaderFrom.
func (c TCP) ReadFrom(from io.Reader) (int64, error) { return Copy(c.TCPConn, from) }

// NetConn returns the connection itself.
func (c TCP) NetConn() net.Conn { return c.TCPConn }
