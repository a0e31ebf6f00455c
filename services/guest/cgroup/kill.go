package cgroup

import (
	"errors"
	"time"
)

// KillAll ends every command and all that commands left behind, and waits until they are gone.
func (t *Tree) KillAll(patience time.Duration) error {
	if err := t.root.Kill(); err != nil {
		return err
	}
	t.root.AwaitEmpty(patience)
	if t.root.counter("cgroup.events", "populated") != 0 {
		return errors.New("a process outlived its kill")
	}
	return nil
}
