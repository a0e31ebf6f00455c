package rest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// writeChunk is how much a client must accept within the idle timeout.
const writeChunk = 256 << 10

// exchange is what is known of a request beyond the arguments that the generated server gives a handler.
type exchange struct {
	request *http.Request
	// header is that of the answer.
	header http.Header
	who    auth.Principal
	pass   ops.Pass
	seed   ops.Seed
	// answering means that the status has been sent.
	answering bool
	failure   error
	// recording is nil if the operation is never recorded.
	recording *recording
	// body is nil if the request has none.
	body *idleBody
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	found, _ := ctx.Value(exchangeKey{}).(*exchange)
	return found
}

func who(ctx context.Context) auth.Principal { return exchangeOf(ctx).who }

func pass(ctx context.Context) ops.Pass { return exchangeOf(ctx).pass }

func seed(ctx context.Context) ops.Seed { return exchangeOf(ctx).seed }

// beginExchange bounds each wait for the client, not the whole request, which may rightly last for hours.
func (s *server) beginExchange(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current := &exchange{seed: ops.NewSeed()}
		r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, current))
		current.request = r

		client := idleClient{http.NewResponseController(w), s.config.IdleTimeout}
		if r.ContentLength != 0 {
			client.allowRead() // This covers the server's own draining of a body that no handler read.
			current.body = &idleBody{ReadCloser: r.Body, client: client}
			r.Body = current.body
		}
		w = &idleWriter{ResponseWriter: w, client: client, exchange: current, socketTimeout: s.config.SocketTimeout}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// An answer may hold a sandbox's bytes, which must never run as a page of the dashboard's origin.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		w.Header().Set("Cache-Control", "no-store")

		defer func() {
			if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // A panic's value, not a chain.
				panic(cause)
			} else if cause != nil {
				fail(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
			client.allowWrite() // For the server's last flush.
		}()
		next.ServeHTTP(w, r)
	})
}

// idleClient sets deadlines, which fails only once the connection is gone, as the next read or write will say.
type idleClient struct {
	controller *http.ResponseController
	timeout    time.Duration
}

func (c idleClient) allowRead()  { _ = c.controller.SetReadDeadline(time.Now().Add(c.timeout)) }
func (c idleClient) allowWrite() { _ = c.controller.SetWriteDeadline(time.Now().Add(c.timeout)) }

type idleBody struct {
	io.ReadCloser
	client idleClient

	mutex sync.Mutex
	// end is what every further read gives.
	end error
}

func (b *idleBody) Read(buffer []byte) (int, error) {
	// At the body's end the server clears the deadline and watches for a hang-up. A new deadline would look like one.
	b.mutex.Lock()
	end := b.end
	if end == nil {
		b.client.allowRead()
	}
	b.mutex.Unlock()
	if end != nil {
		return 0, end
	}
	n, err := b.ReadCloser.Read(buffer)
	if errors.Is(err, io.EOF) {
		b.mutex.Lock()
		b.end = io.EOF
		b.mutex.Unlock()
	}
	return n, err
}

// cut fails a read that waits for the client, and all later ones.
func (b *idleBody) cut() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.end == nil {
		b.end = io.ErrUnexpectedEOF
		_ = b.client.controller.SetReadDeadline(time.Now())
	}
}

type idleWriter struct {
	http.ResponseWriter
	client        idleClient
	exchange      *exchange
	socketTimeout time.Duration
}

func (w *idleWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *idleWriter) WriteHeader(status int) {
	w.exchange.answering = true
	w.client.allowWrite()
	w.ResponseWriter.WriteHeader(status)
}

func (w *idleWriter) Write(data []byte) (written int, err error) {
	w.exchange.answering = true
	for chunk := range slices.Chunk(data, writeChunk) {
		w.client.allowWrite()
		n, err := w.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Hijack goes on bounding each write, which the server's own deadline no longer does.
func (w *idleWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := w.client.controller.Hijack()
	if err != nil {
		return nil, nil, err
	}
	bounded := idleConn{conn, w.socketTimeout}
	buffered.Writer.Reset(bounded)
	return bounded, buffered, nil
}

// idleConn has no CloseWrite, so a proxy closes it at the other side's end and does not wait for the client's.
type idleConn struct {
	net.Conn
	timeout time.Duration
}

func (c idleConn) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout)) // The write fails too if this does.
	return c.Conn.Write(data)
}
