package rest

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func (write streamed) VisitStreamCodeResponse(w http.ResponseWriter) error { return write(w) }

func codeRequestOf(body *api.CodeRequest, cursor string) ops.CodeRequest {
	return ops.CodeRequest{
		Code: body.Code, Language: string(body.Language), ContextID: body.Context, Env: body.Env, Cursor: cursor,
		Timeout:      time.Duration(body.TimeoutSeconds) * time.Second,
		ApprovalWait: time.Duration(body.ApprovalWaitSeconds) * time.Second,
	}
}

func (s *server) RunCode(ctx context.Context, request api.RunCodeRequestObject) (api.RunCodeResponseObject, error) {
	execution, err := s.ops.RunCode(ctx, who(ctx), seed(ctx), request.Sandbox, codeRequestOf(request.Body, ""))
	if err != nil {
		return nil, err
	}
	outcome := codeOutcomeOf(execution.Outcome)
	return api.RunCode200JSONResponse{
		Context: execution.ContextID, ExecutionCount: int(execution.ExecutionCount),
		Stdout: execution.Stdout, Stderr: execution.Stderr, Results: each(execution.Results, codeResultOf),
		Error: outcome.Error, TimedOut: outcome.TimedOut, Interrupted: outcome.Interrupted, OomKilled: outcome.OomKilled,
		Restarted: outcome.Restarted, Truncated: outcome.Truncated, DurationMs: outcome.DurationMs,
	}, nil
}

func (s *server) StreamCode(ctx context.Context, request api.StreamCodeRequestObject) (api.StreamCodeResponseObject, error) {
	cell, err := s.ops.StartCode(ctx, who(ctx), seed(ctx), request.Sandbox, codeRequestOf(request.Body, request.Params.Cursor))
	return streamed(func(w http.ResponseWriter) (err error) {
		defer cell.Close()
		keepAlive := func() api.CodeEvent { return api.CodeEvent{Type: api.CodeEventTypeKeepalive, Cursor: cell.Cursor()} }
		lines := s.beginLines(w, keepAlive())
		defer lines.end()
		if request.Params.Cursor == "" {
			err = lines.send(api.CodeEvent{Type: api.CodeEventTypeQueued, Cursor: cell.Cursor(), Cell: cell.ID, Context: cell.ContextID}, keepAlive())
		}
		for err == nil {
			switch event, failure := cell.Next(ctx); {
			case errors.Is(failure, io.EOF):
				return nil
			case failure != nil:
				return lines.send(api.CodeEvent{Type: api.CodeEventTypeError, Cursor: cell.Cursor(), Error: problemOf(ctx, failure)}, nil)
			default:
				err = lines.send(codeEventOf(event, cell.Cursor()), keepAlive())
			}
		}
		return err
	}), err
}

func codeEventOf(event ops.CodeEvent, cursor string) api.CodeEvent {
	shown := api.CodeEvent{Cursor: cursor}
	switch {
	case event.Outcome != nil:
		shown.Type, shown.Outcome = api.CodeEventTypeEnd, codeOutcomeOf(event.Outcome)
	case event.Result != nil:
		shown.Type, shown.Result = api.CodeEventTypeResult, new(codeResultOf(event.Result))
	case event.Stdout != "":
		shown.Type, shown.Data = api.CodeEventTypeStdout, event.Stdout
	case event.Stderr != "":
		shown.Type, shown.Data = api.CodeEventTypeStderr, event.Stderr
	default:
		shown.Type, shown.ExecutionCount = api.CodeEventTypeStarted, int(event.ExecutionCount)
	}
	return shown
}

func codeResultOf(result *ops.CodeResult) api.CodeResult {
	return api.CodeResult{
		Main: result.Main, Text: result.Text, HTML: result.HTML, Markdown: result.Markdown, Latex: result.LaTeX,
		Javascript: result.JavaScript, Svg: result.SVG, Png: result.PNG, Jpeg: result.JPEG, Pdf: result.PDF,
		JSON: result.JSON, Table: (*api.CodeTable)(result.Table), Chart: codeChartOf(result.Chart), Extra: result.Extra,
	}
}

func codeOutcomeOf(outcome *guestv1.CellOutcome) *api.CodeOutcome {
	shown := &api.CodeOutcome{
		TimedOut: outcome.TimedOut, Interrupted: outcome.Interrupted, OomKilled: outcome.OomKilled, Restarted: outcome.Restarted,
		Truncated: outcome.Truncated, DurationMs: int64(min(outcome.DurationMs, math.MaxInt64)),
	}
	if failure := outcome.Error; failure != nil {
		shown.Error = &api.CodeError{Name: failure.Name, Value: failure.Value, Traceback: failure.Traceback}
	}
	return shown
}

func (s *server) CreateCodeContext(ctx context.Context, request api.CreateCodeContextRequestObject) (api.CreateCodeContextResponseObject, error) {
	created, err := s.ops.CreateContext(ctx, who(ctx), seed(ctx), request.Sandbox, string(request.Body.Language), request.Body.Cwd)
	return api.CreateCodeContext201JSONResponse(codeContextOf(created)), err
}

func (s *server) ListCodeContexts(ctx context.Context, request api.ListCodeContextsRequestObject) (api.ListCodeContextsResponseObject, error) {
	page, err := s.ops.ListContexts(ctx, who(ctx), request.Sandbox, ops.PageRequest(request.Params))
	return api.ListCodeContexts200JSONResponse{Items: each(page.Items, codeContextOf), NextCursor: nextCursor(page)}, err
}

func (s *server) InterruptCodeContext(ctx context.Context, request api.InterruptCodeContextRequestObject) (api.InterruptCodeContextResponseObject, error) {
	ref := ops.ContextRef{SandboxID: request.Sandbox, ID: request.ContextID}
	return api.InterruptCodeContext204Response{}, s.ops.InterruptContext(ctx, who(ctx), ref, request.Body.Cell)
}

func (s *server) RestartCodeContext(ctx context.Context, request api.RestartCodeContextRequestObject) (api.RestartCodeContextResponseObject, error) {
	restarted, err := s.ops.RestartContext(ctx, who(ctx), ops.ContextRef{SandboxID: request.Sandbox, ID: request.ContextID})
	return api.RestartCodeContext200JSONResponse(codeContextOf(restarted)), err
}

func (s *server) DeleteCodeContext(ctx context.Context, request api.DeleteCodeContextRequestObject) (api.DeleteCodeContextResponseObject, error) {
	return api.DeleteCodeContext204Response{}, s.ops.DeleteContext(ctx, who(ctx), ops.ContextRef{SandboxID: request.Sandbox, ID: request.ContextID})
}

func codeContextOf(described *guestv1.CodeContext) api.CodeContext {
	return api.CodeContext{
		ID: described.GetId(), Language: api.CodeLanguage(ops.LanguageOf(described.GetId())), Cwd: described.GetCwd(),
		Busy: described.GetBusy(), CreatedAt: guestTime(described.GetCreatedAt()),
	}
}
