package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// CodeRequest is a cell to run.
type CodeRequest struct {
	Code string
	// Either of Language and ContextID, or both, may be empty.
	Language, ContextID string
	// Env holds for this cell alone.
	Env map[string]string
	// Timeout is the operator's for commands if it is zero.
	Timeout time.Duration
	// ApprovalWait is how long to wait for a decision, should a command rule ask for one.
	ApprovalWait time.Duration
	// Cursor goes on with the cell that a request with the same seed began.
	Cursor string
	// ReaderPatience, if set, has the cell interrupted once nobody has read it for so long, as after a pause.
	ReaderPatience time.Duration
}

// place returns the context and the language that the request means.
func (r CodeRequest) place() (contextID, language string, err error) {
	contextID = cmp.Or(r.ContextID, r.Language, defaultLanguage)
	switch language = LanguageOf(contextID); {
	case language == "":
		err = problem.New(problem.ContextNotFound, "there is no context %s; create one, or leave context out", contextID)
	case r.Language != "" && r.Language != language:
		err = problem.New(problem.InvalidRequest, "context %s runs %s, not %s; leave language out, or name another context", contextID, language, r.Language)
	}
	return contextID, language, err
}

// source takes a file as editors save it. Python and JavaScript do the same to theirs, and bash would stumble.
func (r CodeRequest) source() string {
	return strings.ReplaceAll(strings.TrimPrefix(r.Code, "\uFEFF"), "\r\n", "\n")
}

// AdmitsCode reports whether command rules and grants would let a cell run now. It asks for no grant, and spends none.
func (s *Service) AdmitsCode(ctx context.Context, who auth.Principal, sandboxID string, request CodeRequest) (bool, error) {
	if _, language, err := request.place(); err == nil {
		return s.wouldAdmit(ctx, commandRun{who: who, sandboxID: sandboxID, id: ids.New(), command: commandOf(language, request.source())})
	}
	return false, nil
}

// commandOf returns the command that would run the same code, which is what command rules and approvers are shown.
func commandOf(language, code string) *guestv1.Command {
	switch language {
	case "python":
		return &guestv1.Command{Argv: []string{"python3", "-c", code}}
	case "javascript", "typescript":
		return &guestv1.Command{Argv: []string{"node", "-e", code}}
	default:
		return &guestv1.Command{Shell: code}
	}
}

// Cell is the events of a cell. It rides out restarts of the agent, but never resumes a sandbox that was paused under it.
type Cell struct {
	ID, ContextID string

	service  *Service
	seed     Seed
	delivery delivery
	request  *guestv1.RunCellRequest
	filter   cellFilter

	stream   *guestStream[guestv1.RunCellResponse]
	openedAt time.Time
	breaks   int
	// answerBy is when the guest has had all the time that the cell could take.
	answerBy time.Time
	overdue  *time.Timer
	ended    bool
}

// StartCode queues a cell, which runs whatever becomes of the caller. The result lasts as long as ctx, and must be closed.
func (s *Service) StartCode(ctx context.Context, who auth.Principal, seed Seed, sandboxID string, request CodeRequest) (*Cell, error) {
	contextID, language, err := request.place()
	if err != nil {
		return nil, err
	}
	cursor, err := parseOutputCursor(request.Cursor)
	if err != nil {
		return nil, err
	}
	code := request.source()
	switch {
	case cursor.guest == nil:
		run := commandRun{who: who, sandboxID: sandboxID, id: seed.id(0), command: commandOf(language, code)}
		if err := s.admitCommand(ctx, run, request.ApprovalWait); err != nil {
			return nil, err
		}
	case !seed.shared:
		return nil, problem.New(problem.InvalidRequest, "a cursor needs the Idempotency-Key of the request that began the cell; send both")
	default:
		code = "" // Nothing can run, so there is nothing to judge.
	}
	traced := &guestv1.Command{Env: request.Env}
	joinTrace(ctx, traced)
	timeout := cmp.Or(request.Timeout, s.config.ExecTimeout)
	cell := &Cell{
		ID: seed.id(0), ContextID: contextID, service: s, seed: seed,
		delivery: delivery{who: who, scope: auth.CommandsWrite, sandboxID: sandboxID, readOnly: cursor.guest != nil},
		request: &guestv1.RunCellRequest{
			Id: seed.id(0), ContextId: contextID, Code: code, Env: traced.Env, TimeoutMs: uint64(timeout.Milliseconds()),
			MaxOutputBytes: uint64(s.config.ExecOutputBytes), MaxResultBytes: maxResultBytes, Remember: seed.shared, Cursor: cursor.guest,
			ReaderPatienceMs: uint64(request.ReaderPatience.Milliseconds()),
		},
		filter: newCellFilter(s.config.ExecOutputBytes),
	}
	if err := cell.open(ctx); err != nil {
		return nil, err
	}
	cell.answerBy = time.Now().Add(2*timeout + s.kernelTimeout())
	cell.watch()
	cell.request.Code, cell.request.Env = "", nil
	cell.delivery.readOnly, cell.delivery.leavePaused = true, true
	return cell, nil
}

func (c *Cell) open(ctx context.Context) error {
	stream, err := openStream(ctx, c.service, c.delivery, c.service.config.AnswerTimeout,
		func(ctx context.Context, link *link) (*connect.ServerStreamForClient[guestv1.RunCellResponse], error) {
			if c.request.Cursor == nil { // With one, nothing is run.
				c.request.FirstSentMsAgo = link.markRepeat(c.seed)
			}
			return link.code().RunCell(ctx, c.request)
		})
	if err != nil {
		return explainForgotten(err)
	}
	c.stream, c.openedAt = stream, time.Now()
	c.advance(stream.Msg().Cursor)
	return nil
}

// advance always leaves a cursor, so that no guest's silence about it makes a later call start the cell again.
func (c *Cell) advance(to *guestv1.Cursor) {
	c.request.Cursor = &guestv1.Cursor{Generation: to.GetGeneration(), Offset: to.GetOffset()}
}

func (c *Cell) watch() { c.overdue = time.AfterFunc(time.Until(c.answerBy), c.stream.cancel) }

// Cursor returns where to go on after the events so far.
func (c *Cell) Cursor() string { return outputCursor{guest: c.request.Cursor}.String() }

// Close ends the reading, but not the cell.
func (c *Cell) Close() {
	c.overdue.Stop()
	c.stream.close()
}

// Next returns the next event, or io.EOF after the one that has the outcome.
func (c *Cell) Next(ctx context.Context) (CodeEvent, error) {
	for !c.ended {
		if !c.stream.Receive() {
			if err := c.reopen(ctx); err != nil {
				return CodeEvent{}, errors.Join(err, errUnknownOutcome)
			}
			continue
		}
		c.advance(c.stream.Msg().Cursor)
		event, err := c.filter.take(c.stream.Msg())
		if c.ended = event.Outcome != nil; c.ended {
			c.stream.Receive() // Reading the stream's end lets its connections be used again.
		}
		if err != nil || event != (CodeEvent{}) {
			return event, err
		}
	}
	return CodeEvent{}, io.EOF
}

func (c *Cell) reopen(ctx context.Context) error {
	c.Close()
	if time.Since(c.openedAt) > steadyStream {
		c.breaks = 0
	}
	switch c.breaks++; {
	case ctx.Err() != nil:
		return ctx.Err()
	case !time.Now().Before(c.answerBy):
		return guestFault("the sandbox did not end the cell in time; if it is stuck, roll it back or delete it")
	case c.breaks > maxBreaks:
		return errMalformedAnswer
	}
	err := c.open(ctx)
	switch {
	case err == nil:
		c.watch()
	case problem.Is(err, problem.SandboxPaused):
		return problem.New(problem.Interrupted,
			"the sandbox was paused before the cell had ended; it goes on after a resume, and a repeat under its Idempotency-Key gets the result")
	case problem.Is(err, problem.WrongState):
		return problem.New(problem.Interrupted, "the cell was cut short: %s", err)
	}
	return err
}

// CodeExecution is all that a cell gave.
type CodeExecution struct {
	ContextID      string
	ExecutionCount uint32
	Stdout, Stderr string
	Results        []*CodeResult
	Outcome        *guestv1.CellOutcome
}

// RunCode runs a cell and waits for its end.
func (s *Service) RunCode(ctx context.Context, who auth.Principal, seed Seed, sandboxID string, request CodeRequest) (*CodeExecution, error) {
	cell, err := s.StartCode(ctx, who, seed, sandboxID, request)
	if err != nil {
		return nil, err
	}
	defer cell.Close()
	execution := &CodeExecution{ContextID: cell.ContextID}
	var stdout, stderr strings.Builder
	for execution.Outcome == nil {
		event, err := cell.Next(ctx)
		if err != nil {
			return nil, err
		}
		stdout.WriteString(event.Stdout)
		stderr.WriteString(event.Stderr)
		if event.Result != nil {
			execution.Results = append(execution.Results, event.Result)
		}
		execution.ExecutionCount, execution.Outcome = cmp.Or(execution.ExecutionCount, event.ExecutionCount), event.Outcome
	}
	execution.Stdout, execution.Stderr = stdout.String(), stderr.String()
	return execution, nil
}
