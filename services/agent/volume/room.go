package volume

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// removalGrace keeps a removed node for whoever has looked it up and is about to open it.
	removalGrace = 2 * time.Second
	// maxRestingHolds bounds what is remembered for a mount of a paused sandbox, of which a host may have any number.
	maxRestingHolds = 1024
)

// errHostFull is ENOSPC to a guest.
var errHostFull = fmt.Errorf("the host's disk is down to its reserve: %w", unix.ENOSPC)

// usage is the lengths of files and links, and the number of nodes and of their further names, without the top.
type usage struct {
	Bytes   int64 `json:"bytes"`
	Entries int64 `json:"entries"`
}

// holder has files open: a sandbox through one of its mounts, or a transfer.
type holder struct{ sandboxID, path string }

type removal struct {
	bytes     int64
	keepUntil time.Time
}

// All that follows needs the volume's mutex.

// charge counts more as used, or returns ENOSPC. What shrinks always fits.
func (v *volume) charge(more usage) error {
	fits := func() bool {
		limit := v.record.Limit
		return more.Bytes <= max(0, limit.Bytes-v.used.Bytes) && more.Entries <= max(0, limit.Entries-v.used.Entries)
	}
	if !fits() {
		if v.sweep(true); !fits() {
			return unix.ENOSPC
		}
	}
	v.used = usage{v.used.Bytes + more.Bytes, v.used.Entries + more.Entries}
	return nil
}

// checkReserve keeps volumes from the room on the host's disk that running sandboxes need.
func (s *Store) checkReserve(folder nodes) error {
	var disk unix.Statfs_t
	if err := unix.Fstatfs(folder.fd(), &disk); err != nil {
		return err
	}
	if int64(disk.Bavail)*disk.Bsize < s.config.ReserveBytes {
		return errHostFull
	}
	return nil
}

func (v *volume) isHeld(id uint64) bool {
	for _, held := range v.holds {
		if held[id] > 0 {
			return true
		}
	}
	return false
}

// rest keeps no more than maxRestingHolds of a holder's files, the removed ones first.
func (v *volume) rest(who holder) {
	held := v.holds[who]
	if len(held) == 0 {
		delete(v.holds, who)
		return
	}
	kept := map[uint64]uint64{} // A map gives no memory back.
	for _, wantRemoved := range []bool{true, false} {
		for id, count := range held {
			if _, removed := v.removed[id]; removed == wantRemoved && len(kept) < maxRestingHolds {
				kept[id] = count
			}
		}
	}
	v.holds[who] = kept
}

// visibleUsage leaves out what is only waiting to be swept.
func (v *volume) visibleUsage() usage {
	used := v.used
	for id, gone := range v.removed {
		if !v.isHeld(id) {
			used = usage{used.Bytes - gone.bytes, used.Entries - 1}
		}
	}
	return used
}

func (v *volume) noteRemoved(n node, grace time.Duration) {
	v.removed[n.id] = removal{bytes: n.size(), keepUntil: time.Now().Add(grace)}
	v.sweepSoon()
}

func (v *volume) sweepSoon() {
	if v.sweeping != nil || len(v.removed) == 0 {
		return
	}
	v.sweeping = time.AfterFunc(removalGrace, func() {
		_ = v.alone(func() error { // A closed volume needs none.
			v.sweeping = nil
			v.sweep(false)
			v.sweepSoon()
			return nil
		})
	})
}

// sweep frees the removed nodes that nobody has open, and if it is urgent those within their grace too.
func (v *volume) sweep(urgent bool) {
	now := time.Now()
	for id, gone := range v.removed {
		if !urgent && now.Before(gone.keepUntil) || v.isHeld(id) {
			continue
		}
		v.beforeChange(id)
		if err := v.nodes.remove(id); err != nil && !errors.Is(err, unix.ENOENT) {
			slog.Error("cannot free a removed file, which the next agent will", "volume", v.id, "error", err)
		}
		v.used = usage{v.used.Bytes - gone.bytes, v.used.Entries - 1}
		delete(v.removed, id)
	}
}
