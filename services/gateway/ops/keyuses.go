package ops

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/clock"
)

// keyUses gathers when keys were last used, so that no request waits for that to be written.
type keyUses struct {
	mutex sync.Mutex
	times map[string]time.Time
}

func (u *keyUses) note(id string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.times == nil {
		u.times = map[string]time.Time{}
	}
	u.times[id] = time.Now()
}

func (u *keyUses) take() (batch db.NoteKeyUsesParams) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for id, moment := range u.times {
		batch.Ids, batch.Times = append(batch.Ids, id), append(batch.Times, moment)
	}
	clear(u.times)
	return batch
}

// writeKeyUses writes a batch at each interval, and a last one when ctx ends. A batch that fails is tried again.
func (s *Service) writeKeyUses(ctx context.Context) {
	var batch db.NoteKeyUsesParams
	write := func() bool {
		if len(batch.Ids) == 0 {
			return true
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		err := s.queries.NoteKeyUses(ctx, batch)
		if err != nil {
			slog.WarnContext(ctx, "could not note when keys were last used", "error", err)
		}
		return err == nil
	}
	for more, written := true, true; more; {
		more = clock.Sleep(ctx, s.config.KeyUseInterval) == nil
		if written || write() {
			batch = s.keyUses.take()
			written = write()
		}
	}
}
