package process

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

const purgePatience = 30 * time.Second

// Purge kills every process but the daemon, whichever cgroup it is in, and runs then before another can start.
func (s *Service) Purge(then func() error) error {
	s.freezer.spawning.Lock()
	defer s.freezer.spawning.Unlock()
	for deadline := time.Now().Add(purgePatience); hasChildren(); time.Sleep(minPollPause) {
		if time.Now().After(deadline) {
			return errors.New("a process does not end")
		}
		_ = unix.Kill(-1, unix.SIGKILL) // They may all have ended.
	}
	return then()
}

// hasChildren is false only when the sandbox has no other process, since the daemon inherits every orphan.
func hasChildren() bool {
	var info unix.Siginfo
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD)
}
