// Package heartbeat keeps each host's latest sign of life in Redis. A missing heartbeat alone proves nothing, since
// Redis may be the one that is down.
package heartbeat

import (
	"context"
	"encoding/json"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// Interval is how often an agent beats.
	Interval = time.Second
	lifetime = 5 * Interval
)

// Beat is a host's load.
type Beat struct {
	AvailableMemoryMiB int64 `json:"available_memory_mib"`
	FreeDiskMiB        int64 `json:"free_disk_mib"`
}

// Key is the one Redis key that a host's agent may write.
func Key(hostID string) string { return "glovebox:heartbeat:" + hostID }

// Send records a host's beat.
func Send(ctx context.Context, client *redis.Client, hostID string, beat Beat) error {
	encoded, err := json.Marshal(beat)
	if err != nil {
		return err
	}
	return client.Set(ctx, Key(hostID), encoded, lifetime).Err()
}

// Read returns the beats of those hosts that have a fresh one.
func Read(ctx context.Context, client *redis.Client, hostIDs []string) (map[string]Beat, error) {
	beats := make(map[string]Beat, len(hostIDs))
	if len(hostIDs) == 0 {
		return beats, nil
	}
	keys := make([]string, len(hostIDs))
	for i, hostID := range hostIDs {
		keys[i] = Key(hostID)
	}
	values, err := client.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		var beat Beat
		if encoded, ok := value.(string); ok && json.Unmarshal([]byte(encoded), &beat) == nil {
			beats[hostIDs[i]] = beat
		}
	}
	return beats, nil
}
