package glovebox

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// spool lets a stream be read again from its start, by keeping what has been read in a temporary file. If that
// cannot be kept, the first reading still works. No reader may skip ahead, or ask for more than the stream has.
type spool struct {
	file *os.File

	// The transport may still be reading for the try before.
	mutex  sync.Mutex
	source io.Reader
	taken  int64
	lost   error
}

func newSpool(source io.Reader) *spool {
	file, err := os.CreateTemp("", "glovebox-")
	if err == nil {
		_ = os.Remove(file.Name()) // Then even a killed program leaves nothing, except on Windows.
	}
	return &spool{file: file, source: source, lost: err}
}

func (s *spool) ReadAt(buffer []byte, offset int64) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	kept := int(min(int64(len(buffer)), s.taken-offset))
	if kept > 0 {
		if s.lost != nil {
			return 0, fmt.Errorf("keep a copy to send again: %w", s.lost)
		}
		if n, err := s.file.ReadAt(buffer[:kept], offset); err != nil {
			return n, err
		}
	}
	n, err := io.ReadFull(s.source, buffer[kept:])
	s.taken += int64(n)
	if s.lost == nil {
		if _, s.lost = s.file.Write(buffer[kept : kept+n]); s.lost != nil {
			s.discard()
		}
	}
	return kept + n, err
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
