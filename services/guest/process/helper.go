package process

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Helper is a process that another part of the daemon talks to. It runs as a command does, but is in no list.
type Helper struct {
	process *process
	service *Service
}

// StartHelper starts a helper with its input open. Write gets each stream from one goroutine, and must not keep the data.
func (s *Service) StartHelper(ctx context.Context, command *guestv1.Command, write func(output.Stream, []byte)) (*Helper, error) {
	started, err := s.launch(ctx, launch{command: command, withInput: true, sink: sinkFunc(write)})
	if err != nil {
		return nil, err
	}
	return &Helper{process: started, service: s}, nil
}

type sinkFunc func(output.Stream, []byte)

func (f sinkFunc) Write(stream output.Stream, data []byte) { f(stream, data) }

// Write sends input, and waits until ctx ends while the helper does not read.
func (h *Helper) Write(ctx context.Context, data []byte) error {
	return h.process.input.write(ctx, data, false)
}

// Interrupt does what Ctrl-C would.
func (h *Helper) Interrupt() {
	if !h.process.hasEnded() {
		_ = unix.Kill(-h.process.pid, unix.SIGINT) // It may have ended since.
	}
}

// Kill ends the helper and all its descendants, without waiting.
func (h *Helper) Kill() error { return h.process.family.kill() }

// Ended is closed once the helper has ended and all its output has been passed on.
func (h *Helper) Ended() <-chan struct{} { return h.process.ended }

// Exit is nil while the helper runs.
func (h *Helper) Exit() *guestv1.Exit {
	if !h.process.hasEnded() {
		return nil
	}
	return h.process.exit
}

// OOMKilled reports whether the helper or a descendant has ever been killed for memory.
func (h *Helper) OOMKilled() bool {
	family := h.process.family
	return h.Exit().GetOomKilled() || family.oomKilled.Load() || !h.service.guardsMemory && family.group.OOMKilled()
}

// Environment returns the variables that a command would get now.
func (s *Service) Environment() (map[string]string, error) {
	current := s.settings.Load()
	who, err := current.Account("")
	if err != nil {
		return nil, err
	}
	return environment(current, who, nil, false), nil
}

// After returns a channel that is closed once commands have been able to run for so long, unless ctx ends first.
func (s *Service) After(ctx context.Context, duration time.Duration) <-chan struct{} {
	due, abandoned := make(chan struct{}), make(chan unix.WaitStatus, 1)
	stop := context.AfterFunc(ctx, func() { abandoned <- 0 })
	began, _ := s.freezer.now()
	go func() {
		defer stop()
		if _, inTime := s.freezer.await(abandoned, began, duration); !inTime {
			close(due)
		}
	}()
	return due
}

// Now returns for how long commands have been able to run.
func (s *Service) Now() time.Duration {
	now, _ := s.freezer.now()
	return now
}
