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
	// firstThread takes work for the daemon's first thread. That inherits the orphans, and starts the commands too,
	// since only the very thread that is a child's parent can stop tracing it.
	firstThread chan func()

	mu       sync.Mutex
	watchers map[int]chan<- unix.WaitStatus
}

// startReaper calls orphanEnded, which must not block, after collecting a process that the daemon did not start.
func startReaper(orphanEnded func()) *reaper {
	r := &reaper{firstThread: make(chan func()), watchers: map[int]chan<- unix.WaitStatus{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			r.collect(orphanEnded)
		}
	}()
	return r
}

func (r *reaper) onFirstThread(work func()) {
	done := make(chan struct{})
	r.firstThread <- func() {
		defer close(done)
		work()
	}
	<-done
}

// adopt runs spawn and returns a channel for the child's status. The lock keeps a quick end from being missed.
func (r *reaper) adopt(spawn func() (int, error)) (pid int, _ <-chan unix.WaitStatus, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onFirstThread(func() { pid, err = spawn() })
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
			r.onFirstThread(func() { stopTracing(pid, status.StopSignal()) })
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

// stopTracing frees a child that asked its parent to trace it, and would stay stopped for ever. The child gets the
// signal that stopped it, unless that is the trap which tracing adds to an exec.
func stopTracing(pid int, signal unix.Signal) {
	if signal == unix.SIGTRAP {
		signal = 0
	}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(pid), 0, uintptr(signal), 0, 0) // It may have been killed.
}
