package meter

import (
	"slices"
	"sync"
	"time"
)

// A sandbox is sampled every Interval, and a sample is kept for Retention.
const (
	Interval  = 5 * time.Second
	Retention = time.Hour

	capacity = int(Retention / Interval)
)

// Sample is a sandbox's figures at one moment.
type Sample struct {
	Time time.Time
	// CPUPercent is of all its vCPUs. It and the bytes are since the sample before.
	CPUPercent               float64
	SentBytes, ReceivedBytes int64
	// Inside is nil until the guest has answered. Samples share it for as long as the guest is not asked again.
	Inside *Inside
}

// Inside is memory and disk as the guest sees them, in bytes.
type Inside struct {
	MemoryUsed, MemoryCache, MemoryTotal, DiskUsed, DiskTotal int64
}

// Ring holds a sandbox's latest samples. It grows as it fills, since most sandboxes are short-lived.
type Ring struct {
	mutex   sync.Mutex
	samples []Sample
	oldest  int
}

// Add replaces the oldest sample once the ring is full.
func (r *Ring) Add(sample Sample) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.samples) < capacity {
		r.samples = append(r.samples, sample)
		return
	}
	r.samples[r.oldest] = sample
	r.oldest = (r.oldest + 1) % capacity
}

// Between returns the samples from one moment to another, oldest first.
func (r *Ring) Between(from, to time.Time) []Sample {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Concat(r.samples[r.oldest:], r.samples[:r.oldest]), func(sample Sample) bool {
		return sample.Time.Before(from) || sample.Time.After(to) || time.Since(sample.Time) > Retention
	})
}

// Expire frees the ring of a sandbox that has been paused for longer than any sample is kept.
func (r *Ring) Expire() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if n := len(r.samples); n > 0 && time.Since(r.samples[(r.oldest+n-1)%n].Time) > Retention {
		r.samples, r.oldest = nil, 0
	}
}
