package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const maxTerminalSide = 1000

func watching(who auth.Principal, terminal ProcessRef) delivery {
	return delivery{who: who, scope: auth.CommandsRead, sandboxID: terminal.SandboxID, readOnly: true, leavePaused: true}
}

// WatchTerminal is OpenOutput for an onlooker, who resumes no sandbox.
func (s *Service) WatchTerminal(ctx context.Context, who auth.Principal, terminal ProcessRef, cursor string) (*Output, error) {
	return s.openOutput(ctx, watching(who, terminal), OutputRequest{Process: terminal, Cursor: cursor, Follow: true})
}

// GetTerminalSize tells an onlooker how large a screen to draw, within what a terminal can be asked to be.
func (s *Service) GetTerminalSize(ctx context.Context, who auth.Principal, terminal ProcessRef) (*guestv1.TerminalSize, error) {
	process, err := s.getProcess(ctx, watching(who, terminal), terminal.ID)
	if err != nil {
		return nil, err
	}
	if process.Terminal == nil {
		return nil, problem.New(problem.WrongState, "process %s has no terminal; read its output instead", terminal.ID)
	}
	bound := func(side uint32) uint32 { return min(max(side, 1), maxTerminalSide) }
	return &guestv1.TerminalSize{Cols: bound(process.Terminal.Cols), Rows: bound(process.Terminal.Rows)}, nil
}
