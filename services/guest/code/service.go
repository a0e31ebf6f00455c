// Package code is the guest's part of the code interpreter. It queues cells, keeps what they give, and supervises the
// kernels that run them. Like a process, a cell belongs to the daemon and not to the request that started it.
//
// A kernel is the template's program kernelsDir/LANGUAGE, which gets a nonce and perhaps --warm. Templates outlive
// daemons, so the following only ever grows. The kernel reads records, "KIND LENGTH\n" and so many bytes:
//
//	set NAME=VALUE, unset NAME  The sandbox's variables have changed.
//	lend NAME=VALUE             A variable for the next cell alone.
//	reseed                      The sandbox is a copy, which needs its own random numbers.
//	run CODE                    A cell.
//	interrupt N                 Comes with SIGINT, for the kernel's Nth cell.
//
// What it writes is the cell's output, but for frames: the byte 0x1e, the nonce, a kind, four hex digits and so many
// bytes. Since they share a pipe with what its children print, the order of all that is kept.
//
//	e     Text for standard error.
//	s, c  The start of one of Jupyter's messages, and its continuations. It is JSON, and ends with a line break.
//	z     On both streams: the kernel has started, or the cell is over.
package code

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/guest/process"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	kernelsDir = "/usr/local/lib/glovebox/kernels"

	maxContexts   = 32
	maxEndedCells = 1024
	// keptShare is the share of the sandbox's memory that the output of ended cells may take.
	keptShare = 32
)

var languages = []string{"python", "javascript", "typescript", "bash"}

// Service implements CodeService.
type Service struct {
	settings  *settings.Store
	processes *process.Service

	mu       sync.Mutex
	contexts map[string]*codeContext
	cells    map[string]*cell
	ended    []*cell   // In order of ending.
	dropped  time.Time // No cell that was forgotten for room began later.
}

// NewService returns a service with no context.
func NewService(current *settings.Store, processes *process.Service) *Service {
	return &Service{settings: current, processes: processes, contexts: map[string]*codeContext{}, cells: map[string]*cell{}}
}

func (s *Service) identity() identity {
	current := s.settings.Load()
	return identity{current.SandboxID, current.Generation}
}

// RunCell implements CodeService.
func (s *Service) RunCell(ctx context.Context, request *guestv1.RunCellRequest, stream *connect.ServerStream[guestv1.RunCellResponse]) error {
	generation, offset := s.identity().generation, request.GetCursor().GetOffset()
	if request.GetCursor() != nil && request.GetCursor().GetGeneration() != generation {
		return problem.New(problem.ProcessNotFound, "the sandbox was rolled back before the cell had ended; run it again if it is still wanted")
	}
	followed, err := s.follow(request)
	if err != nil {
		return err
	}
	delivered := false
	defer func() { s.unfollow(followed, delivered) }()
	for event := new(guestv1.RunCellResponse); !delivered; {
		if event != nil {
			event.Cursor = &guestv1.Cursor{Generation: generation, Offset: offset}
			if err := stream.Send(event); err != nil {
				return err
			}
			delivered = event.GetOutcome() != nil
		}
		var changed <-chan struct{}
		if event, offset, changed = followed.read(offset); event == nil {
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// follow adds a reader to the request's cell, which it queues if that is new.
func (s *Service) follow(request *guestv1.RunCellRequest) (*cell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.cells[request.GetId()]; known != nil {
		known.addReaders(1)
		known.follows++
		return known, nil
	}
	if request.GetCursor() != nil {
		return nil, problem.New(problem.ProcessNotFound, "the sandbox no longer knows the cell, which may have taken effect; check before repeating it")
	}
	if err := s.settings.Load().AdmitUnknown(request.GetFirstSentMsAgo(), s.dropped); err != nil {
		return nil, err
	}
	c, err := s.context(request.GetContextId(), true)
	if err != nil {
		return nil, err
	}
	queued := newCell(request)
	if err := c.enqueue(queued); err != nil {
		return nil, err
	}
	s.cells[queued.id] = queued
	queued.addReaders(1)
	go func() {
		outcome := c.run(queued, request)
		s.mu.Lock()
		defer s.mu.Unlock()
		c.dequeue(queued)
		queued.end(outcome)
		queued.endedAt = settings.Now()
		s.ended = append(s.ended, queued)
		s.shed()
	}()
	return queued, nil
}

func (s *Service) unfollow(followed *cell, delivered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unread := followed.addReaders(-1) == 0
	if unread && !delivered && followed.readerPatience > 0 {
		go s.abandon(followed, followed.follows)
	}
	if unread && delivered && !followed.remember {
		delete(s.cells, followed.id)
		s.ended = slices.DeleteFunc(s.ended, func(ended *cell) bool { return ended == followed })
	}
	s.shed()
}

// abandon interrupts a cell unless a reader comes in time.
func (s *Service) abandon(unread *cell, follows int) {
	<-s.processes.After(context.Background(), unread.readerPatience)
	s.mu.Lock()
	defer s.mu.Unlock()
	if unread.follows == follows {
		unread.interrupt()
	}
}

// shed bounds the ended cells. The oldest lose their output first, so that a repeated call still runs nothing again.
func (s *Service) shed() {
	if len(s.ended) > maxEndedCells {
		s.dropped = s.ended[0].endedAt
		delete(s.cells, s.ended[0].id)
		s.ended = slices.Delete(s.ended, 0, 1)
	}
	room := int(s.settings.Load().Size.MemoryBytes / keptShare)
	for _, ended := range slices.Backward(s.ended) {
		room = ended.fitInto(room)
	}
}

// requireKernel fails unless the template has the language, or with none given any.
func requireKernel(language string) error {
	if _, err := os.Stat(path.Join(kernelsDir, language)); err != nil {
		return problem.New(problem.Unsatisfiable,
			`the sandbox has no %s interpreter; create one with "template": "code", or from a template that is built on it`,
			strings.TrimSpace(language+" code"))
	}
	return nil
}

// context needs s.mu. It makes a language's default context if it should.
func (s *Service) context(id string, makeDefault bool) (*codeContext, error) {
	switch known := s.contexts[id]; {
	case known != nil:
		return known, nil
	case makeDefault && slices.Contains(languages, id):
		return s.addContext(id, id, "")
	}
	if err := requireKernel(""); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.ContextNotFound, "the sandbox has no context %s; list its contexts, or create one", id)
}

func (s *Service) findContext(id string, makeDefault bool) (*codeContext, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.context(id, makeDefault)
}

// addContext needs s.mu.
func (s *Service) addContext(id, language, cwd string) (*codeContext, error) {
	if !slices.Contains(languages, language) {
		return nil, problem.New(problem.InvalidRequest, "%.40q is not a language; give one of %s", language, strings.Join(languages, ", "))
	}
	if err := requireKernel(language); err != nil {
		return nil, err
	}
	if len(s.contexts) >= maxContexts {
		return nil, problem.New(problem.SandboxLimit, "the sandbox has %d contexts; delete one first", maxContexts)
	}
	current := s.settings.Load()
	who, err := current.Account("")
	if err == nil {
		cwd, err = current.Resolve(who, cwd)
	}
	if err != nil {
		return nil, err
	}
	s.contexts[id] = &codeContext{service: s, id: id, language: language, cwd: cwd, createdAt: time.Now()}
	return s.contexts[id], nil
}

// CreateContext implements CodeService.
func (s *Service) CreateContext(_ context.Context, request *guestv1.CreateContextRequest) (_ *guestv1.CodeContext, err error) {
	s.mu.Lock()
	c, known := s.contexts[request.GetId()]
	if !known {
		c, err = s.addContext(request.GetId(), request.GetLanguage(), request.GetCwd())
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if _, _, err := c.ready(request.GetWarm()); err != nil {
		if !known {
			s.remove(c)
		}
		return nil, err
	}
	return c.describe(), nil
}

func (s *Service) remove(c *codeContext) {
	s.mu.Lock()
	if s.contexts[c.id] == c {
		delete(s.contexts, c.id)
	}
	s.mu.Unlock()
	c.delete()
}

// ListContexts implements CodeService.
func (s *Service) ListContexts(context.Context, *guestv1.ListContextsRequest) (*guestv1.ListContextsResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	response := new(guestv1.ListContextsResponse)
	for _, c := range s.contexts {
		response.Contexts = append(response.Contexts, c.describe())
	}
	return response, requireKernel("")
}

// InterruptContext implements CodeService.
func (s *Service) InterruptContext(ctx context.Context, request *guestv1.InterruptContextRequest) (*guestv1.InterruptContextResponse, error) {
	c, err := s.findContext(request.GetId(), true)
	if err != nil {
		return nil, err
	}
	if found := c.find(request.GetCellId()); found != nil {
		found.interrupt()
		select {
		case <-found.ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return &guestv1.InterruptContextResponse{}, nil
}

// RestartContext implements CodeService.
func (s *Service) RestartContext(_ context.Context, request *guestv1.RestartContextRequest) (*guestv1.CodeContext, error) {
	c, err := s.findContext(request.GetId(), true)
	if err == nil {
		err = c.restart()
	}
	if err != nil {
		return nil, err
	}
	return c.describe(), nil
}

// DeleteContext implements CodeService.
func (s *Service) DeleteContext(_ context.Context, request *guestv1.DeleteContextRequest) (*guestv1.DeleteContextResponse, error) {
	c, err := s.findContext(request.GetId(), false)
	if err != nil {
		return nil, err
	}
	s.remove(c)
	return &guestv1.DeleteContextResponse{}, nil
}
