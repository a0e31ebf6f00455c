package mask

import (
	"bytes"
	"io"
	"time"
)

const (
	chunkBytes = 32 << 10
	// patience is how long the end of an unfinished line waits for what follows.
	patience = 200 * time.Millisecond
)

// stream masks across the boundaries of chunks, by holding back the end of each.
type stream struct {
	*Masker
	original, masked []byte
}

// feed returns what is safe to pass on. How much that is does not depend on the secret, or a guest could guess it letter
// by letter, from where the chunks of an echo end.
func (s *stream) feed(chunk []byte) []byte {
	s.original, s.masked = append(s.original, chunk...), append(s.masked, chunk...)
	s.hide(s.original, s.masked)
	return s.release(max(len(s.original)-s.longest, bytes.LastIndexByte(s.original, '\n')+1))
}

// relent returns all but what is really the start of a secret.
func (s *stream) relent() []byte {
	for start := range s.original {
		for _, pattern := range s.patterns {
			if rest := s.original[start:]; len(rest) < len(pattern) && bytes.HasPrefix(pattern, rest) {
				return s.release(start)
			}
		}
	}
	return s.end()
}

func (s *stream) end() []byte { return s.release(len(s.original)) }

func (s *stream) release(n int) []byte {
	released := bytes.Clone(s.masked[:n])
	s.original, s.masked = s.original[:copy(s.original, s.original[n:])], s.masked[:copy(s.masked, s.masked[n:])]
	return released
}

// Reader returns source with the secrets hidden. Whole lines pass at once. Closing the source ends a read that is under way.
func (m *Masker) Reader(source io.Reader) io.Reader {
	return &reader{stream: stream{Masker: m}, source: source, buffer: make([]byte, chunkBytes)}
}

type reader struct {
	stream
	source io.Reader
	buffer []byte
	// pending is set while a read of the source is under way.
	pending chan chunk
	ready   []byte
	err     error
}

type chunk struct {
	n   int
	err error
}

func (r *reader) Read(buffer []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		var impatient <-chan time.Time
		if r.pending == nil {
			pending := make(chan chunk, 1)
			go func() {
				n, err := r.source.Read(r.buffer)
				pending <- chunk{n, err}
			}()
			if r.pending = pending; len(r.original) > 0 {
				impatient = time.After(patience)
			}
		}
		select {
		case <-impatient:
			r.ready = r.relent()
		case got := <-r.pending:
			r.ready, r.err, r.pending = r.feed(r.buffer[:got.n]), got.err, nil
			if got.err == io.EOF { //nolint:errorlint // After any other error, what is held may be half a secret.
				r.ready = append(r.ready, r.end()...)
			}
		}
	}
	n := copy(buffer, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}
