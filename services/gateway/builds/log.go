package builds

import (
	"sync"

	"github.com/glovebox/glovebox/services/internal/runes"
	"github.com/glovebox/glovebox/services/internal/templates"
)

// maxPendingBytes is the most that one beat writes.
const maxPendingBytes = 512 << 10

// log holds a build's newest output until it is written.
type log struct {
	draining sync.Mutex
	mutex    sync.Mutex
	pending  templates.LogChunk
}

func (l *log) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.pending.Data = append(l.pending.Data, data...)
	if excess := len(l.pending.Data) - maxPendingBytes; excess > 0 {
		l.pending.Data, l.pending.Lost = l.pending.Data[excess:], l.pending.Lost+int64(excess)
	}
	return len(data), nil
}

// drain gives write what is pending, which counts as lost if that fails. Unless whole is set, it splits no character.
func (l *log) drain(whole bool, write func(templates.LogChunk) error) error {
	l.draining.Lock()
	defer l.draining.Unlock()
	l.mutex.Lock()
	chunk := l.pending
	l.pending = templates.LogChunk{}
	if !whole {
		chunk.Data, l.pending.Data = runes.SplitUnfinished(chunk.Data)
	}
	l.mutex.Unlock()
	err := write(chunk)
	if err != nil || len(chunk.Data) == 0 {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.pending.Lost += chunk.Lost + int64(len(chunk.Data))
	}
	return err
}
