package interpreter

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxCodeBytes = 4 << 20
	// maxRunTime is only a backstop. A client keeps its timeout to itself, and hangs up when that has passed.
	maxRunTime        = 24 * time.Hour
	interruptPatience = 30 * time.Second
	// readerPatience ends a cell whose stream a pause or a gateway's death has cut, since no client can take it up again.
	readerPatience = 10 * time.Second
)

type executeRequest struct {
	Code      string            `json:"code"`
	ContextID string            `json:"context_id"`
	Language  string            `json:"language"`
	EnvVars   map[string]string `json:"env_vars"`
}

func (q request) cellOf(in executeRequest) (cell ops.CodeRequest, err error) {
	switch {
	case in.ContextID != "" && in.Language != "":
		return cell, problem.New(problem.InvalidRequest, "context_id and language exclude each other; give only one")
	case in.ContextID != "" && ops.LanguageOf(in.ContextID) == "":
		return cell, errNoContext(in.ContextID)
	case len(in.Code) > maxCodeBytes || strings.ContainsRune(in.Code, 0):
		return cell, problem.New(problem.InvalidRequest, "a cell has at most %d bytes, and no NUL; pass data in a file", maxCodeBytes)
	}
	cell = ops.CodeRequest{Code: in.Code, ContextID: in.ContextID, Timeout: maxRunTime, ReaderPatience: readerPatience}
	if cell.Language, err = languageOf(in.Language); err == nil {
		cell.Env, err = q.Variables(in.EnvVars)
	}
	return cell, err
}

func (q request) execute(w http.ResponseWriter, r *http.Request) error {
	var in executeRequest
	if err := decode(w, r, &in); err != nil {
		return err
	}
	wanted, err := q.cellOf(in)
	if err != nil {
		return err
	}
	var answer *lines
	var cut error
	action := &audit.Action{Name: "code.run", Details: audit.Details{"code": in.Code, "context": cmp.Or(wanted.ContextID, wanted.Language, "python")}}
	err = q.gate.DoStream(r.Context(), q.Caller, auth.CommandsWrite, action, func(ctx context.Context) error {
		// A client who leaves during the start must not leave a cell behind that nobody can name.
		reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
		defer stopReading()
		cell, err := q.gate.Ops.StartCode(reading, q.Who, ops.NewSeed(), q.SandboxID, wanted)
		if err != nil {
			return err
		}
		answer = beginLines(w)
		if cut = answer.relay(ctx, read(reading, cell)); cut != nil && ctx.Err() != nil {
			cut = context.Cause(ctx)
			q.interrupt(reading, cell)
		}
		return nil // A stream that was opened ends when either side likes.
	})
	if err = cmp.Or(err, cut); err == nil || answer == nil {
		return err
	}
	failure := q.gate.Diagnose(r.Context(), q.Caller, err)
	if failure.Status == http.StatusBadGateway || r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // Clients then ask whether the sandbox runs, and raise their own error for that.
	}
	_ = answer.send(errorLine{"error", "SandboxError", failure.Message, ""}) // The client is gone if this fails.
	return nil
}

type step struct {
	event ops.CodeEvent
	err   error
}

// read delivers a cell's events up to its outcome or an error, and closes the cell.
func read(ctx context.Context, cell *ops.Cell) <-chan step {
	steps := make(chan step)
	go func() {
		defer cell.Close()
		for last := false; !last; {
			event, err := cell.Next(ctx)
			select {
			case steps <- step{event, err}:
				last = err != nil || event.Outcome != nil
			case <-ctx.Done():
				last = true
			}
		}
	}()
	return steps
}

func (q request) interrupt(ctx context.Context, cell *ops.Cell) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(interruptPatience, cancel).Stop()
	if err := q.gate.Ops.InterruptContext(ctx, q.Who, ops.ContextRef{SandboxID: q.SandboxID, ID: cell.ContextID}, cell.ID); err != nil {
		slog.DebugContext(ctx, "an abandoned cell could not be interrupted", "error", err)
	}
}
