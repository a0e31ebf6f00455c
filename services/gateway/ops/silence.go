package ops

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/internal/tunnel"
)

// transfer is Do for a request whose body or answer may be of any length. It fails with errNoAnswer once the guest has
// kept it waiting for l.silence. Waits for the client do not count.
func (l *link) transfer(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	watch := silenceWatch{time.AfterFunc(l.silence, func() { cancel(errNoAnswer) }), l.silence}
	defer watch.pause()
	if request = request.WithContext(ctx); request.Body != nil {
		request.Body = sentBody{request.Body, watch}
	}
	response, err := l.Do(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = receivedBody{bodyWithin{response.Body, ctx}, watch, cancel}
	return response, nil
}

// silenceWatch runs while it is the guest's turn.
type silenceWatch struct {
	timer *time.Timer
	limit time.Duration
}

func (w silenceWatch) restart() { w.timer.Reset(w.limit) }
func (w silenceWatch) pause()   { w.timer.Stop() }

// sentBody is read again only once the guest has taken what came before.
type sentBody struct {
	io.ReadCloser
	watch silenceWatch
}

func (b sentBody) Read(buffer []byte) (int, error) {
	b.watch.pause()
	defer b.watch.restart()
	return b.ReadCloser.Read(buffer)
}

type receivedBody struct {
	io.ReadCloser
	watch  silenceWatch
	cancel context.CancelCauseFunc
}

func (b receivedBody) Read(buffer []byte) (int, error) {
	b.watch.restart()
	defer b.watch.pause()
	return b.ReadCloser.Read(buffer)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	b.watch.pause()
	return b.ReadCloser.Close()
}

// PortConn is a connection to a port, on which a write fails once the program has long taken nothing. Until then
// nobody reads from the client, and so nobody would notice that it has left.
type PortConn struct {
	*tunnel.Conn
	silence    time.Duration
	halfClosed atomic.Bool
}

// CloseWrite also bounds the program's silence from now on. The end may be queued behind what the program does not
// take, and then the agent never learns that the client is done.
func (c *PortConn) CloseWrite() error {
	defer time.AfterFunc(c.silence, c.Reset).Stop()
	c.halfClosed.Store(true)
	c.allowRead()
	return c.Conn.CloseWrite()
}

func (c *PortConn) Read(buffer []byte) (int, error) {
	if c.halfClosed.Load() {
		c.allowRead()
	}
	return c.Conn.Read(buffer)
}

// allowRead fails only once the connection is gone, as the read will say.
func (c *PortConn) allowRead() { _ = c.SetReadDeadline(time.Now().Add(c.silence)) }

func (c *PortConn) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.silence)) // The write fails too if this does.
	return c.Conn.Write(data)
}
