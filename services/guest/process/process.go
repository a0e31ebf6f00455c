package process

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// killPatience bounds the wait for killed descendants to be gone.
const killPatience = 5 * time.Second

// sink takes a process's output.
type sink interface {
	Write(stream output.Stream, data []byte)
}

// launch is a request for a process.
type launch struct {
	command   *guestv1.Command
	withInput bool
	terminal  *guestv1.TerminalSize
	sink      sink
	// onEnd, if set, is called when the process has ended, before the sink gets the last of its output.
	onEnd func()
}

// process is a command that has started.
type process struct {
	pid       int
	command   *guestv1.Command
	startedAt time.Time
	family    *family
	input     *input
	terminal  *os.File
	size      atomic.Pointer[guestv1.TerminalSize]

	onEnd func()
	ended chan struct{} // Closed when exit is set and the sink has all output.
	exit  *guestv1.Exit
}

// launch starts a process, which from then on does not depend on ctx.
func (s *Service) launch(ctx context.Context, request launch) (*process, error) {
	var started *process
	err := s.freezer.whileThawed(ctx, func() error {
		// Planning comes after the wait, since the thaw may bring a new identity.
		plan, err := newPlan(s.settings.Load(), request.command, request.terminal != nil)
		if err != nil {
			return err
		}
		if started, err = s.start(plan, request); err != nil {
			return plan.explain(err)
		}
		return nil
	})
	return started, err
}

func (s *Service) start(plan *plan, request launch) (_ *process, err error) {
	streams := new(stdio)
	defer func() {
		streams.closeChildEnds()
		if err != nil {
			streams.closeOwnEnds()
		}
	}()
	if request.terminal != nil {
		err = streams.openTerminal(plan.who, request.terminal)
	} else {
		err = streams.openPipes(plan.who, request.withInput)
	}
	if err != nil {
		return nil, err
	}
	family, err := s.families.found()
	if err != nil {
		return nil, err
	}
	began, _ := s.freezer.now()
	pid, status, err := s.reaper.adopt(func() (int, error) { return plan.spawn(family.group, streams) })
	if err != nil {
		s.families.leaderEnded(family)
		return nil, err
	}

	p := &process{
		pid: pid,
		command: &guestv1.Command{
			Shell:     request.command.GetShell(),
			Argv:      request.command.GetArgv(),
			Cwd:       strings.ToValidUTF8(plan.cwd, "\uFFFD"),
			User:      plan.who.Name,
			TimeoutMs: request.command.GetTimeoutMs(),
			Login:     request.command.GetLogin(),
		},
		startedAt: time.Now(),
		family:    family,
		input:     newInput(streams),
		terminal:  streams.terminal,
		onEnd:     request.onEnd,
		ended:     make(chan struct{}),
	}
	p.size.Store(request.terminal)
	var pumps []*pump
	for stream, file := range streams.outputs {
		pumps = append(pumps, startPump(file, func(data []byte) { request.sink.Write(output.Stream(stream), data) }, p.ended))
	}
	go s.supervise(p, status, pumps, began, plan.timeout)
	return p, nil
}

func (s *Service) supervise(p *process, status <-chan unix.WaitStatus, pumps []*pump, began, timeout time.Duration) {
	result, inTime := s.freezer.await(status, began, timeout)
	if !inTime {
		if err := p.family.kill(); err != nil {
			slog.Error("could not kill a command that timed out", "error", err)
		}
		// Even a command that ended just before the kill has lost its descendants to it.
		<-status
		result = unix.WaitStatus(unix.SIGKILL)
	}
	now, _ := s.freezer.now()
	if p.family.killed.Load() {
		p.family.group.AwaitEmpty(killPatience)
	}
	p.input.close()
	if p.onEnd != nil {
		p.onEnd()
	}
	for _, pump := range pumps {
		pump.flush()
	}

	p.exit = exitOf(result)
	p.exit.DurationMs = uint64((now - began).Milliseconds())
	p.exit.TimedOut = !inTime
	p.exit.OomKilled = p.family.oomKilled.Load() || !s.guardsMemory && p.family.group.OOMKilled()
	close(p.ended)
	s.families.leaderEnded(p.family)
}

func exitOf(status unix.WaitStatus) *guestv1.Exit {
	if !status.Signaled() {
		return &guestv1.Exit{Code: int32(status.ExitStatus())}
	}
	name := unix.SignalName(status.Signal())
	if name == "" {
		name = "SIG" + strconv.Itoa(int(status.Signal()))
	}
	return &guestv1.Exit{Code: 128 + int32(status.Signal()), Signal: name}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) describe(id string) *guestv1.Process {
	described := &guestv1.Process{
		Id:        id,
		Pid:       int32(p.pid),
		Command:   p.command,
		Terminal:  p.size.Load(),
		StartedAt: timestamppb.New(p.startedAt),
	}
	if p.hasEnded() {
		described.Exit = p.exit
	}
	return described
}
