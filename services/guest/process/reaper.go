package process

import (
	"errors"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

// reaper collects every child, orphans included. Nothing else in the daemon may wait for one.
type reaper struct {
	mu       sync.Mutex
	watchers map[int]chan<- unix.WaitStatus
}

// startReaper calls orphanEnded, which must not block, after collecting a process that the daemon did not start.
func startReaper(orphanEnded func()) *reaper {
	r := &reaper{watchers: map[int]chan<- unix.WaitStatus{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			r.collect(orphanEnded)
		}
	}()
	return r
}

// adopt runs spawn and returns a channel for the child's status. The lock keeps a quick end from being missed.
func (r *reaper) adopt(spawn func() (int, error)) (int, <-chan unix.WaitStatus, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := spawn()
	if err != nil {
		return 0, nil, err
	}
	status := make(chan unix.WaitStatus, 1)
	r.watchers[pid] = status
	return pid, status, nil
}

func (r *reaper) collect(orphanEnded func()) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if status.Stopped() {
			// The child asked its parent to trace it, and would stay stopped for ever.
			_ = unix.PtraceDetach(pid)
			continue
		}
		r.mu.Lock()
		watcher, watched := r.watchers[pid]
		delete(r.watchers, pid)
		r.mu.Unlock()
		if watched {
			watcher <- status
		} else {
			orphanEnded()
		}
	}
}
