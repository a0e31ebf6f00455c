package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/durable"
)

const (
	// crashLimit is how many failures in a row show that a program cannot start.
	crashLimit      = 3
	steadyAfter     = time.Minute
	maxRestartDelay = 5 * time.Second
)

// program is something that the stack keeps running.
type program struct {
	name  string
	start func(ctx context.Context, log io.Writer) (*child.Process, error)
}

// stopFunc sends a program a signal, and kills it once patience runs out.
type stopFunc func(signal syscall.Signal, patience time.Duration) error

// supervisor restarts programs when they die.
type supervisor struct {
	folder  *folder
	console *console
	// crashing is told of a program that keeps failing. It is still restarted.
	crashing func(error)
}

// keep starts a program and keeps it running until stop is called. ctx bounds only the first start.
func (s supervisor) keep(ctx context.Context, p program) (stop stopFunc, err error) {
	process, err := s.launch(ctx, p)
	if err != nil {
		return nil, s.folder.withLog(err, p.name)
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	watching.Go(func() { process = s.restartUntil(running, p, process) })
	watching.Go(func() { s.folder.boundLog(running, p.name, s.warn) })
	return func(signal syscall.Signal, patience time.Duration) error {
		cancel()
		watching.Wait()
		if process == nil {
			return nil
		}
		if err := process.Stop(signal, patience); err != nil && !diedOf(err, signal) {
			return s.folder.withLog(fmt.Errorf("stop the %s: %w", p.name, err), p.name)
		}
		return nil
	}, nil
}

// restartUntil returns the program's process, if it has one, once ctx ends.
func (s supervisor) restartUntil(ctx context.Context, p program, process *child.Process) *child.Process {
	var failure error
	for crashes := 0; ; {
		if process != nil {
			started := time.Now()
			select {
			case <-ctx.Done():
				return process
			case <-process.Done():
			}
			_ = os.Remove(s.pidPath(p)) // The next start replaces it in any case.
			if failure = process.Wait(); failure == nil {
				failure = errors.New("exit status 0")
			}
			if time.Since(started) > steadyAfter || diedOf(failure, syscall.SIGKILL) {
				crashes = 0
			}
		}
		s.console.say("The %s ended (%v); starting it again. Its log is %s", p.name, failure, s.folder.logPath(p.name))
		if crashes > 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(min(100*time.Millisecond<<min(crashes, 10), maxRestartDelay)):
			}
		}
		if crashes++; crashes == crashLimit {
			s.crashing(s.folder.withLog(fmt.Errorf("the %s keeps failing: %w", p.name, failure), p.name))
		}
		process, failure = s.launch(ctx, p)
	}
}

func (s supervisor) launch(ctx context.Context, p program) (*child.Process, error) {
	log, err := s.folder.openLog(p.name)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	process, err := p.start(ctx, log)
	if err != nil {
		return nil, err
	}
	// A full disk is no reason to keep a service down.
	if err := writePID(s.pidPath(p), process.PID()); err != nil {
		s.warn(err)
	}
	return process, nil
}

func (s supervisor) warn(err error) { s.console.say("Warning: %v", err) }

func (s supervisor) pidPath(p program) string { return s.folder.path(runDir, p.name+".pid") }

func writePID(path string, pid int) error {
	if err := durable.ReplaceFile(path, []byte(strconv.Itoa(pid)+"\n")); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

func diedOf(err error, signal syscall.Signal) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return false
	}
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signal() == signal
}
