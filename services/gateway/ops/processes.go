package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// terminalShell is what rules and approvers are shown for a terminal with no command.
const terminalShell = "bash"

// ProcessRef names a background process or a terminal.
type ProcessRef struct{ SandboxID, ID string }

// StartProcess starts a background process or a terminal. It fills in the request's id.
func (s *Service) StartProcess(ctx context.Context, who auth.Principal, seed Seed, sandboxID string, request *guestv1.StartRequest) (*guestv1.Process, error) {
	if err := checkCommand(request.Command, request.Terminal != nil); err != nil {
		return nil, err
	}
	request.Id = seed.id(0)
	run := commandRun{who: who, sandboxID: sandboxID, id: request.Id, command: request.Command, hasInput: request.OpenStdin}
	if given := request.Command; given.Shell == "" && len(given.Argv) == 0 {
		run.command = &guestv1.Command{Argv: []string{terminalShell}, Cwd: given.Cwd, User: given.User}
	}
	if err := s.admitCommand(ctx, run, 0); err != nil {
		return nil, err
	}
	joinTrace(ctx, request.Command)
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: sandboxID}
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.StartResponse, error) {
		request.FirstSentMsAgo = link.markRepeat(seed)
		return link.processes().Start(ctx, request)
	})
	return checkProcess(response.GetProcess(), request.Id, explainForgotten(err))
}

// ListProcesses lists a sandbox's background processes and terminals, oldest first.
func (s *Service) ListProcesses(ctx context.Context, who auth.Principal, sandboxID string, page PageRequest) (Page[*guestv1.Process], error) {
	after, err := page.position(time.Time{})
	if err != nil {
		return Page[*guestv1.Process]{}, err
	}
	d := delivery{who: who, scope: auth.CommandsRead, sandboxID: sandboxID, readOnly: true}
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ListResponse, error) {
		return link.processes().List(ctx, &guestv1.ListRequest{})
	})
	if err != nil {
		return Page[*guestv1.Process]{}, err
	}
	processes := slices.DeleteFunc(response.Processes, func(process *guestv1.Process) bool { return !ids.Valid(process.Id) })
	return pageAfter(processes, after, page, func(process *guestv1.Process) position {
		return position{process.StartedAt.AsTime().Truncate(time.Microsecond), process.Id}
	}), nil
}

// pageAfter cuts a page, oldest first, from a list that a guest gave whole and in any order.
func pageAfter[T any](items []T, after position, page PageRequest, place func(T) position) Page[T] {
	compare := func(a, b position) int { return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.id, b.id)) }
	items = slices.DeleteFunc(items, func(item T) bool { return compare(place(item), after) <= 0 })
	slices.SortFunc(items, func(a, b T) int { return compare(place(a), place(b)) })
	return pageOf(items, page, place)
}

// GetProcess returns a background process or a terminal.
func (s *Service) GetProcess(ctx context.Context, who auth.Principal, process ProcessRef) (*guestv1.Process, error) {
	return s.getProcess(ctx, delivery{who: who, scope: auth.CommandsRead, sandboxID: process.SandboxID, readOnly: true}, process.ID)
}

func (s *Service) getProcess(ctx context.Context, d delivery, id string) (*guestv1.Process, error) {
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.GetResponse, error) {
		return link.processes().Get(ctx, &guestv1.GetRequest{Id: id})
	})
	return checkProcess(response.GetProcess(), id, err)
}

// WaitForProcess returns the process once it has ended or the time is up.
func (s *Service) WaitForProcess(ctx context.Context, who auth.Principal, process ProcessRef, timeout time.Duration) (*guestv1.Process, error) {
	deadline := time.Now().Add(timeout)
	d := delivery{who: who, scope: auth.CommandsRead, sandboxID: process.SandboxID, readOnly: true}
	response, err := call(ctx, s, d, timeout+s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.WaitResponse, error) {
		left := max(time.Until(deadline).Milliseconds(), 1)
		return link.processes().Wait(ctx, &guestv1.WaitRequest{Id: process.ID, TimeoutMs: uint64(left)})
	})
	return checkProcess(response.GetProcess(), process.ID, err)
}

// WriteStdin writes to a process's input, and then closes it if asked to.
func (s *Service) WriteStdin(ctx context.Context, who auth.Principal, process ProcessRef, data []byte, thenClose bool) error {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: process.SandboxID}
	return s.cutByTakeover(ctx, d, func(ctx context.Context) error {
		_, err := call(ctx, s, d, s.config.SlowAnswerTimeout, func(ctx context.Context, link *link) (*guestv1.WriteStdinResponse, error) {
			return link.processes().WriteStdin(ctx, &guestv1.WriteStdinRequest{Id: process.ID, Data: data, Close: thenClose})
		})
		return err
	})
}

// ResizeTerminal changes a terminal's size.
func (s *Service) ResizeTerminal(ctx context.Context, who auth.Principal, process ProcessRef, size *guestv1.TerminalSize) error {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: process.SandboxID}
	_, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ResizeResponse, error) {
		return link.processes().Resize(ctx, &guestv1.ResizeRequest{Id: process.ID, Size: size})
	})
	return err
}

// SignalProcess sends a signal, such as "SIGTERM", to a process's group.
func (s *Service) SignalProcess(ctx context.Context, who auth.Principal, process ProcessRef, signal string) error {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: process.SandboxID}
	_, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.SignalResponse, error) {
		return link.processes().Signal(ctx, &guestv1.SignalRequest{Id: process.ID, Signal: signal})
	})
	return err
}

func checkProcess(process *guestv1.Process, id string, err error) (*guestv1.Process, error) {
	if err == nil && process.GetId() != id {
		return nil, errMalformedAnswer
	}
	return process, err
}
