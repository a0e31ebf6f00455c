package rest

import (
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// lines is an answer of one JSON event a line, which is never silent for long.
type lines struct {
	w        http.ResponseWriter
	interval time.Duration

	mutex sync.Mutex
	timer *time.Timer
	// keepAlive is the event that breaks a silence. It is nil once the stream has ended.
	keepAlive any
}

func (s *server) beginLines(w http.ResponseWriter, keepAlive any) *lines {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // Asks a reverse proxy to pass each line on at once.
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush() // The next write fails too if this does.

	l := &lines{w: w, interval: s.config.KeepAlive, keepAlive: keepAlive}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.timer = time.AfterFunc(l.interval, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if l.keepAlive != nil {
			_ = l.write(l.keepAlive) // A failed write ends the request's context, and so the stream.
		}
	})
	return l
}

// send writes event, and sets the keep-alive that may follow it.
func (l *lines) send(event, keepAlive any) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.keepAlive = keepAlive
	return l.write(event)
}

func (l *lines) write(event any) error {
	defer l.timer.Reset(l.interval)
	if err := json.NewEncoder(l.w).Encode(event); err != nil {
		return err
	}
	return http.NewResponseController(l.w).Flush()
}

func (l *lines) end() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.keepAlive = nil
	l.timer.Stop()
}
