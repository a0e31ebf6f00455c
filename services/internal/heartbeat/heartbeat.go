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
	// maxListed bounds each list of a beat, since a placement reads several beats.
	maxListed = 64
	maxBytes  = 64 << 10
)

// Beat is a host's load, and what it could start quickly. Only the start of a list is sent, so the newest go first.
type Beat struct {
	AvailableMemoryMiB int64 `json:"available_memory_mib"`
	FreeDiskMiB        int64 `json:"free_disk_mib"`
	// Templates are digests, and Snapshots are ids.
	Templates []string `json:"templates,omitempty"`
	Snapshots []string `json:"snapshots,omitempty"`
	Warm      []Warm   `json:"warm,omitempty"`
}

// Warm counts the ready machines of one shape.
type Warm struct {
	Runtime   string `json:"runtime"`
	Template  string `json:"template"`
	VCPUs     int    `json:"vcpus"`
	MemoryMiB int64  `json:"memory_mib"`
	DiskMiB   int64  `json:"disk_mib"`
	Ready     int    `json:"ready"`
}

// Key is the one Redis key that a host's agent may write.
func Key(hostID string) string { return "glovebox:heartbeat:" + hostID }

// Send records a host's beat.
func Send(ctx context.Context, client *redis.Client, hostID string, beat Beat) error {
	beat.Templates, beat.Snapshots, beat.Warm = bounded(beat.Templates), bounded(beat.Snapshots), bounded(beat.Warm)
	encoded, err := json.Marshal(beat)
	if err != nil {
		return err
	}
	return client.Set(ctx, Key(hostID), encoded, lifetime).Err()
}

func bounded[T any](list []T) []T { return list[:min(len(list), maxListed)] }

// Read returns the beats of those hosts that have a fresh one.
func Read(ctx context.Context, client *redis.Client, hostIDs []string) (map[string]Beat, error) {
	found, err := readEncoded(ctx, client, hostIDs, maxBytes)
	beats := make(map[string]Beat, len(found))
	for hostID, encoded := range found {
		var beat Beat
		if json.Unmarshal([]byte(encoded), &beat) == nil {
			beats[hostID] = beat
		}
	}
	return beats, err
}

// Alive returns those of the hosts that have a fresh beat, and decodes none.
func Alive(ctx context.Context, client *redis.Client, hostIDs []string) (map[string]bool, error) {
	found, err := readEncoded(ctx, client, hostIDs, 1)
	alive := make(map[string]bool, len(found))
	for hostID := range found {
		alive[hostID] = true
	}
	return alive, err
}

// readEncoded has Redis cut each beat short, since a host can write half a gibibyte.
func readEncoded(ctx context.Context, client *redis.Client, hostIDs []string, bytes int64) (map[string]string, error) {
	reads, values := client.Pipeline(), make([]*redis.StringCmd, len(hostIDs))
	for i, hostID := range hostIDs {
		values[i] = reads.GetRange(ctx, Key(hostID), 0, bytes-1)
	}
	_, err := reads.Exec(ctx)
	found := make(map[string]string, len(values))
	for i, value := range values {
		if value.Val() != "" {
			found[hostIDs[i]] = value.Val()
		}
	}
	return found, err
}
