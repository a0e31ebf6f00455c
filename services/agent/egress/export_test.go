package egress

import (
	"io"
	"time"
)

// WithoutUpstreamBytes is the filter that the proxy puts before the standard log.
func WithoutUpstreamBytes(log io.Writer) io.Writer { return withoutUnsolicited{log} }

// SetPatience shortens the wait for connections that are made from now on.
func (s *Sandbox) SetPatience(patience time.Duration) { s.patience = patience }

// Connections counts the guest's connections and those to upstreams.
func (s *Sandbox) Connections() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.connections) + s.upstreams
}
