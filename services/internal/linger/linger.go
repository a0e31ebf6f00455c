// Package linger lets an early answer reach a client that is still sending. Closing a connection with unread input
// resets it, and the client then sees a failed write instead of the answer.
package linger

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const patience = 10 * time.Second

// Handler sends next's answer, and then drops the rest of the request's body until the client stops or patience ends.
// An early answer should have a Content-Length, or the client sees its end only then.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		body := &watchedBody{reader: r.Body}
		inner := *r
		inner.Body = io.NopCloser(body)
		next.ServeHTTP(w, &inner)

		controller := http.NewResponseController(w)
		if !body.ended.Load() && controller.SetReadDeadline(time.Now().Add(patience)) == nil && controller.Flush() == nil {
			_, _ = io.Copy(io.Discard, r.Body) // However this ends, the answer has gone out.
		}
	})
}

type watchedBody struct {
	reader io.Reader
	// ended is atomic because a proxy's transport may still be reading.
	ended atomic.Bool
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	n, err := b.reader.Read(buffer)
	if err != nil {
		b.ended.Store(true)
	}
	return n, err
}
