package rest

import (
	"context"
	"encoding/base64"
	"math"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func (s *server) Exec(ctx context.Context, request api.ExecRequestObject) (api.ExecResponseObject, error) {
	body := request.Body
	stdin, err := decode("stdin", body.Stdin, body.Encoding)
	if err != nil {
		return nil, err
	}
	result, err := s.ops.Exec(ctx, who(ctx), seed(ctx), request.Sandbox, ops.ExecRequest{
		Command: &guestv1.Command{
			Shell: body.Command, Argv: body.Argv, Cwd: body.Cwd, Env: body.Env, User: body.User,
			TimeoutMs: uint64(body.TimeoutSeconds) * 1000,
		},
		Stdin: stdin, Text: body.Encoding != api.EncodingBase64, Transactional: body.Transactional, DryRun: body.DryRun,
		ApprovalWait: time.Duration(body.ApprovalWaitSeconds) * time.Second,
	})
	if err != nil {
		return nil, err
	}
	exit := exitOf(result.Exit)
	answer := api.Exec200JSONResponse{
		ExitCode: exit.ExitCode, Signal: exit.Signal, TimedOut: exit.TimedOut, OomKilled: exit.OomKilled,
		DurationMs: exit.DurationMs, Truncated: result.Truncated, RolledBack: result.RolledBack,
		Stdout: encode(result.Stdout, body.Encoding), Stderr: encode(result.Stderr, body.Encoding),
	}
	if body.DryRun {
		answer.Changes, answer.ChangesTruncated = each(result.Changes, changeOf), result.ChangesTruncated
	}
	return answer, nil
}

func (s *server) StartProcess(ctx context.Context, request api.StartProcessRequestObject) (api.StartProcessResponseObject, error) {
	body := request.Body
	process, err := s.ops.StartProcess(ctx, who(ctx), seed(ctx), request.Sandbox, &guestv1.StartRequest{
		Command: &guestv1.Command{
			Shell: body.Command, Argv: body.Argv, Cwd: body.Cwd, Env: body.Env, User: body.User,
			TimeoutMs: uint64(body.TimeoutSeconds) * 1000,
		},
		OpenStdin: body.OpenStdin, WaitForReader: body.WaitForReader,
	})
	return api.StartProcess201JSONResponse(processOf(process)), err
}

func (s *server) ListProcesses(ctx context.Context, request api.ListProcessesRequestObject) (api.ListProcessesResponseObject, error) {
	page, err := s.ops.ListProcesses(ctx, who(ctx), request.Sandbox, ops.PageRequest(request.Params))
	return api.ListProcesses200JSONResponse{Items: each(page.Items, processOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetProcess(ctx context.Context, request api.GetProcessRequestObject) (api.GetProcessResponseObject, error) {
	process, err := s.ops.GetProcess(ctx, who(ctx), ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process})
	return api.GetProcess200JSONResponse(processOf(process)), err
}

func (s *server) WaitForProcess(ctx context.Context, request api.WaitForProcessRequestObject) (api.WaitForProcessResponseObject, error) {
	process, err := s.ops.WaitForProcess(ctx, who(ctx), ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process},
		time.Duration(request.Body.TimeoutSeconds)*time.Second)
	return api.WaitForProcess200JSONResponse(processOf(process)), err
}

func (s *server) WriteStdin(ctx context.Context, request api.WriteStdinRequestObject) (api.WriteStdinResponseObject, error) {
	data, err := decode("data", request.Body.Data, request.Body.Encoding)
	if err != nil {
		return nil, err
	}
	process := ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process}
	return api.WriteStdin204Response{}, s.ops.WriteStdin(ctx, who(ctx), process, data, request.Body.Close)
}

func (s *server) SignalProcess(ctx context.Context, request api.SignalProcessRequestObject) (api.SignalProcessResponseObject, error) {
	process := ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process}
	return api.SignalProcess204Response{}, s.ops.SignalProcess(ctx, who(ctx), process, string(request.Body.Signal))
}

func (s *server) AcknowledgeOutput(ctx context.Context, request api.AcknowledgeOutputRequestObject) (api.AcknowledgeOutputResponseObject, error) {
	process := ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process}
	return api.AcknowledgeOutput204Response{}, s.ops.AcknowledgeOutput(ctx, who(ctx), process, request.Body.Cursor)
}

func decode(field, text string, encoding api.Encoding) ([]byte, error) {
	if encoding != api.EncodingBase64 {
		return []byte(text), nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, invalid("encoding is base64, so %s must be padded base64 too: %s", field, err)
	}
	return data, nil
}

// encode leaves bytes that are not UTF-8 to the JSON encoder, which replaces them.
func encode(data []byte, encoding api.Encoding) string {
	if encoding == api.EncodingBase64 {
		return base64.StdEncoding.EncodeToString(data)
	}
	return string(data)
}

func exitOf(exit *guestv1.Exit) *api.Exit {
	if exit == nil {
		return nil
	}
	return &api.Exit{
		ExitCode: int(exit.Code), Signal: exit.Signal, TimedOut: exit.TimedOut, OomKilled: exit.OomKilled,
		DurationMs: int64(min(exit.DurationMs, math.MaxInt64)),
	}
}

func processOf(process *guestv1.Process) api.Process {
	command := process.GetCommand()
	shown := api.Process{
		ID: process.GetId(), Pid: int(process.GetPid()), State: api.ProcessStateRunning,
		Command: command.GetShell(), Argv: command.GetArgv(), Cwd: command.GetCwd(), User: command.GetUser(),
		StartedAt: guestTime(process.GetStartedAt()), Exit: exitOf(process.GetExit()),
	}
	if shown.Exit != nil {
		shown.State = api.ProcessStateExited
	}
	if size := process.GetTerminal(); size != nil {
		shown.Terminal = &api.TerminalSize{Cols: int(size.Cols), Rows: int(size.Rows)}
	}
	return shown
}

func changeOf(change *guestv1.FileChange) api.FileChange {
	shown := api.FileChange{Path: string(change.Path), PathBase64: exactPath(change.Path), Kind: api.FileChangeKindModified}
	switch change.Kind {
	case guestv1.FileChange_KIND_CREATED:
		shown.Kind = api.FileChangeKindCreated
	case guestv1.FileChange_KIND_DELETED:
		shown.Kind = api.FileChangeKindDeleted
	default:
	}
	return shown
}
