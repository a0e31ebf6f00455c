package bulk

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// recordBytes is the most that a TLS record holds. By itself, crypto/tls makes a system call for each.
	recordBytes      = 16 << 10
	handshakeTimeout = 10 * time.Second
)

// secured is a TLS connection that reads and writes many records at a time.
type secured struct {
	*tls.Conn
	wire *wire

	reading, writing sync.Mutex
	flushing         atomic.Bool
}

func secure(raw net.Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) *secured {
	wire := newWire(raw)
	return &secured{Conn: side(wire, config), wire: wire}
}

// Read waits for one record, and adds those that have already arrived.
func (c *secured) Read(buffer []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	total, err := c.Conn.Read(buffer)
	if err != nil {
		return total, err
	}
	c.wire.arrivedOnly = true
	defer func() { c.wire.arrivedOnly = false }()
	for err == nil && total < len(buffer) && len(c.wire.unread) > 0 {
		var n int
		n, err = c.Conn.Read(buffer[total:]) // The next Read meets a true error again.
		total += n
	}
	return total, nil
}

func (c *secured) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if len(data) <= recordBytes {
		return c.Conn.Write(data)
	}
	err := c.gathering(func() error {
		_, err := c.Conn.Write(data)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(data), nil
}

// CloseWrite waits for a slow reader as Write does. That of crypto/tls gives up after five seconds, and the reader
// would then never learn of the end.
func (c *secured) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.gathering(func() error { return cmp.Or(c.Conn.CloseWrite(), c.SetWriteDeadline(time.Time{})) })
}

// gathering sends the records that write makes together. It needs c.writing.
func (c *secured) gathering(write func() error) error {
	c.flushing.Store(true)
	defer c.flushing.Store(false)
	c.wire.gather()
	err := write()
	return cmp.Or(c.wire.flush(), err)
}

// Close does not wait behind a write to say goodbye, just as that of crypto/tls does not.
func (c *secured) Close() error {
	if c.flushing.Load() {
		return c.wire.Close()
	}
	return c.Conn.Close()
}

// NetConn returns the connection below TLS.
func (c *secured) NetConn() net.Conn { return c.wire.Conn }

func (c *secured) handshake(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	return c.HandshakeContext(ctx)
}

type client struct{ *secured }

// ReadFrom is how an HTTP client sends a request's body.
func (c client) ReadFrom(from io.Reader) (int64, error) { return Copy(c.secured, from) }

// Dialer is a net.Dialer, or the like.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// DialTLS returns a DialTLSContext for an HTTP/1.1 transport. config must name the server.
func DialTLS(dialer Dialer, config *tls.Config) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		conn := secure(raw, tls.Client, config)
		if err := conn.handshake(ctx); err != nil {
			_ = raw.Close()
			return nil, err
		}
		return client{conn}, nil
	}
}

type server struct{ *secured }

// ConnectionState is what an HTTP server first asks of a connection, so the handshake takes place here. If that fails,
// so does every read.
func (c server) ConnectionState() tls.ConnectionState {
	if c.handshake(context.Background()) != nil {
		return tls.ConnectionState{}
	}
	return c.Conn.ConnectionState()
}

type listener struct {
	net.Listener
	config *tls.Config
}

// ListenTLS is tls.NewListener for an HTTP/1.1 server.
func ListenTLS(plain net.Listener, config *tls.Config) net.Listener { return listener{plain, config} }

func (l listener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return server{secure(raw, tls.Server, l.config)}, nil
}
