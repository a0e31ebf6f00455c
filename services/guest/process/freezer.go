package process

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/cgroup"
)

const freezePatience = 2 * time.Second

// freezer stops and restarts all commands, and keeps the clock that they are timed by, which stops with them.
type freezer struct {
	groups *cgroup.Tree

	// spawning is held while a process is started. A child born frozen would hang its parent thread in vfork, and
	// with it the whole daemon at the next garbage collection.
	spawning sync.Mutex

	mu      sync.Mutex
	elapsed time.Duration // Up to since.
	since   time.Time
	thawed  chan struct{} // Set while frozen.
}

func (f *freezer) freeze() error {
	f.spawning.Lock()
	defer f.spawning.Unlock()
	if err := f.groups.Freeze(freezePatience); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thawed == nil {
		f.elapsed += time.Since(f.since)
		f.thawed = make(chan struct{})
	}
	return nil
}

func (f *freezer) thaw() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thawed == nil {
		return nil
	}
	if err := f.groups.Thaw(); err != nil {
		return err
	}
	close(f.thawed)
	f.since, f.thawed = time.Now(), nil
	return nil
}

// briefly runs action with every command stopped. It leaves a frozen sandbox alone.
func (f *freezer) briefly(action func()) {
	f.spawning.Lock()
	defer f.spawning.Unlock()
	if _, thawed := f.now(); thawed != nil {
		return
	}
	err := f.groups.Freeze(0)
	action()
	if err = errors.Join(err, f.groups.Thaw()); err != nil {
		slog.Error("could not stop and restart the commands", "error", err)
	}
}

// now returns the time spent thawed and, while frozen, a channel that closes at the thaw.
func (f *freezer) now() (time.Duration, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thawed != nil {
		return f.elapsed, f.thawed
	}
	return f.elapsed + time.Since(f.since), nil
}

// whileThawed waits for a thaw if need be, and runs spawn before the next freeze.
func (f *freezer) whileThawed(ctx context.Context, spawn func() error) error {
	for {
		f.spawning.Lock()
		_, thawed := f.now()
		if thawed == nil {
			defer f.spawning.Unlock()
			return spawn()
		}
		f.spawning.Unlock()
		select {
		case <-thawed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// await returns the status of a process, unless the clock passes began plus timeout first. Zero means no timeout.
func (f *freezer) await(status <-chan unix.WaitStatus, began, timeout time.Duration) (_ unix.WaitStatus, inTime bool) {
	if timeout == 0 {
		return <-status, true
	}
	for {
		now, thawed := f.now()
		left := began + timeout - now
		if left <= 0 && len(status) == 0 {
			return 0, false
		}
		var due <-chan time.Time
		if thawed == nil {
			due = time.After(left)
		}
		select {
		case result := <-status:
			return result, true
		case <-due:
		case <-thawed:
		}
	}
}
