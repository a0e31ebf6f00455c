package ops

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/runes"
)

// ExecRequest is a command to run to its end.
type ExecRequest struct {
	// Command gets the operator's timeout if it has none.
	Command *guestv1.Command
	Stdin   []byte
	// Text keeps a truncation from splitting a UTF-8 character.
	Text          bool
	Transactional bool
	DryRun        bool
	// ApprovalWait is how long to wait for a decision, should a command rule ask for one.
	ApprovalWait time.Duration
}

// ExecResult is how a command ended. Its Exit is always set.
type ExecResult struct {
	*guestv1.ExecResponse
	RolledBack bool
}

// Exec runs a command and waits for its end.
func (s *Service) Exec(ctx context.Context, who auth.Principal, seed Seed, sandboxID string, request ExecRequest) (*ExecResult, error) {
	if err := checkCommand(request.Command, false); err != nil {
		return nil, err
	}
	if request.DryRun {
		if err := s.requireUndoable(ctx, who, sandboxID); err != nil {
			return nil, err
		}
	}
	run := commandRun{who: who, sandboxID: sandboxID, id: seed.id(0), command: request.Command, hasInput: len(request.Stdin) > 0}
	if err := s.admitCommand(ctx, run, request.ApprovalWait); err != nil {
		return nil, err
	}
	if request.Command.TimeoutMs == 0 {
		request.Command.TimeoutMs = uint64(s.config.ExecTimeout.Milliseconds())
	}
	joinTrace(ctx, request.Command)
	exec := &guestv1.ExecRequest{
		Id: seed.id(0), Remember: seed.shared, Command: request.Command, Stdin: request.Stdin,
		MaxOutputBytes: uint64(s.config.ExecOutputBytes), TrackChanges: request.DryRun,
	}
	inTransaction := request.Transactional || request.DryRun
	timeout := time.Duration(request.Command.TimeoutMs)*time.Millisecond + s.config.AnswerTimeout
	if inTransaction {
		timeout += s.config.SlowAnswerTimeout
	}

	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: sandboxID}
	result, err := call(ctx, s, d, timeout, func(ctx context.Context, link *link) (*ExecResult, error) {
		exec.FirstSentMsAgo = link.markRepeat(seed)
		if inTransaction {
			response, err := link.transactions().Transact(ctx, &agentv1.TransactRequest{Exec: exec, DryRun: request.DryRun})
			return &ExecResult{response.GetExec(), response.GetRolledBack()}, err
		}
		response, err := link.processes().Exec(ctx, exec)
		return &ExecResult{ExecResponse: response}, err
	})
	if err != nil {
		return nil, explainForgotten(err)
	}
	if result.GetExit() == nil {
		return nil, errMalformedAnswer
	}
	traceExit(ctx, result.GetExit())
	for _, stream := range []*[]byte{&result.Stdout, &result.Stderr} {
		if limit := s.config.ExecOutputBytes; len(*stream) > limit {
			*stream, result.Truncated = (*stream)[:limit], true
		}
		if request.Text && result.Truncated && len(*stream) == s.config.ExecOutputBytes {
			*stream, _ = runes.SplitUnfinished(*stream)
		}
	}
	return result, nil
}

func checkCommand(command *guestv1.Command, optional bool) error {
	switch hasShell, hasArgv := command.Shell != "", len(command.Argv) > 0; {
	case hasShell && hasArgv:
		return problem.New(problem.InvalidRequest, "command and argv exclude each other; give only one")
	case !hasShell && !hasArgv && !optional:
		return problem.New(problem.InvalidRequest, "there is nothing to run; give command or argv")
	case hasArgv && command.Argv[0] == "":
		return problem.New(problem.InvalidRequest, "argv[0] is empty; it must name a program")
	}
	return nil
}
