package harness

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
)

// janitor removes a stack's folder when told to, or when this process dies without telling it.
type janitor struct {
	command  *exec.Cmd
	lifeline io.Closer
	errors   strings.Builder
}

// hireJanitor starts a shell that waits for the end of its input, and then for `gloveboxd dev` to unlock dataDir.
func hireJanitor(root, dataDir string) (*janitor, error) {
	const script = `read -r _; [ ! -d "$2" ] || flock "$2" true; rm -rf --one-file-system "$1"`
	j := &janitor{command: exec.Command("sh", "-c", script, "sh", root, dataDir)}
	j.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	j.command.Stderr = &j.errors
	var err error
	if j.lifeline, err = j.command.StdinPipe(); err != nil {
		return nil, err
	}
	return j, j.command.Start()
}

func (j *janitor) finish() error {
	if err := errors.Join(j.lifeline.Close(), j.command.Wait()); err != nil {
		return fmt.Errorf("remove the stack's folder: %w: %s", err, j.errors.String())
	}
	return nil
}
