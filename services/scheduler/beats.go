package scheduler

import (
	"context"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
)

const (
	// redisTimeout bounds what a dead Redis can add to a request.
	redisTimeout = 200 * time.Millisecond
	// redisRest is how long requests then do without it, so that none waits for it twice.
	redisRest = time.Second
)

// beats are the hosts' fresh heartbeats.
type beats map[string]heartbeat.Beat

// readBeats returns no beats if Redis is down, since nothing may depend on it.
func (s *Scheduler) readBeats(ctx context.Context, hostIDs ...string) beats {
	if failed := s.redisFailedAt.Load(); failed != nil && time.Since(*failed) < redisRest {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	found, err := heartbeat.Read(brief, s.redis, hostIDs)
	s.noteRedis(ctx, err)
	return found
}

// readAlive returns those of the hosts that have a fresh heartbeat, and none if Redis is down.
func (s *Scheduler) readAlive(ctx context.Context, hostIDs []string) map[string]bool {
	brief, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	alive, err := heartbeat.Alive(brief, s.redis, hostIDs)
	s.noteRedis(ctx, err)
	return alive
}

func (s *Scheduler) noteRedis(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.redisFailedAt.Store(new(time.Now()))
		slog.DebugContext(ctx, "heartbeats cannot be read", "error", err)
	}
}

// shortage names what a host is really short of, whatever its reservations say.
func (s *Scheduler) shortage(hostID string, beats beats) string {
	beat, fresh := beats[hostID]
	switch {
	case fresh && beat.AvailableMemoryMiB < s.config.MinFreeMemoryMiB:
		return "memory"
	case fresh && beat.FreeDiskMiB < s.config.MinFreeDiskMiB:
		return "disk"
	default:
		return ""
	}
}
