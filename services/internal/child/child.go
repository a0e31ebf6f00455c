// Package child runs programs that must not outlive this process, nor hear the signals of its terminal.
package child

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a started program.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
	err     error
}

// Start starts command in a session of its own. The kernel sends it orphanSignal if this process dies.
func Start(command *exec.Cmd, orphanSignal syscall.Signal) (*Process, error) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setsid = true
	command.SysProcAttr.Pdeathsig = orphanSignal

	process := &Process{command: command, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The signal follows the death of the parent thread, so that thread is held for the child's whole life.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			process.err = command.Wait()
			close(process.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return process, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to end, and fails unless its status was zero.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends signal and waits for the process to end, killing it once patience runs out.
func (p *Process) Stop(signal syscall.Signal, patience time.Duration) error {
	_ = p.command.Process.Signal(signal) // It fails only for a process that has already ended.
	select {
	case <-p.done:
		return p.err
	case <-time.After(patience):
		_ = p.command.Process.Kill()
		<-p.done
		return fmt.Errorf("killed after it took more than %s to stop", patience)
	}
}
