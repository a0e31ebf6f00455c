package rest

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/dockerfile"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
)

func (write streamed) VisitStreamBuildLogResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) CreateBuild(ctx context.Context, request api.CreateBuildRequestObject) (api.CreateBuildResponseObject, error) {
	body := request.Body
	if body.Dockerfile != "" {
		if err := dockerfile.Check([]byte(body.Dockerfile), body.Args, body.Target); err != nil {
			return nil, err
		}
	}
	name, tags := nameAndTags(body.Template, body.Tags)
	build, err := s.ops.StartBuild(ctx, who(ctx), seed(ctx), name, tags, ops.BuildSpec{
		Image: body.Image, UploadID: body.Upload, FolderUploads: body.ContextFolders, SnapshotID: body.Snapshot,
		Credentials: each(body.Credentials, func(given api.RegistryCredential) imageimport.Credential {
			return imageimport.Credential{Registry: given.Registry, Username: given.Username, Password: given.Password}
		}),
		Dockerfile: body.Dockerfile, DockerfilePath: body.DockerfilePath, Args: body.Args, Target: body.Target, NoCache: body.NoCache,
		Sandbox: &schedulerv1.CreateRequest{
			Runtime: string(body.Runtime), Vcpus: uint32(body.Vcpus), MemoryMib: uint32(body.MemoryMib), DiskMib: uint32(body.DiskMib),
			Policy: policy.Change{Network: body.Network, Profiles: body.Profiles, Secrets: body.Secrets}.Encode(),
		},
		TimeoutSeconds: body.TimeoutSeconds,
		Env:            body.Env, User: body.User, Workdir: body.Workdir, Requires: retyped[string](body.Requires),
		StartCommand: body.StartCommand, ReadyCommand: body.ReadyCommand, ReadyTimeoutSeconds: body.ReadyTimeoutSeconds,
	})
	if err == nil && request.Params.Wait {
		build, err = s.ops.AwaitBuild(ctx, who(ctx), build.ID)
	}
	return api.CreateBuild201JSONResponse(buildOf(build)), err
}

func (s *server) BuildArchive(ctx context.Context, request api.BuildArchiveRequestObject) (api.BuildArchiveResponseObject, error) {
	name, tags := nameAndTags(request.Params.Template, nil)
	spec := ops.BuildSpec{Sandbox: &schedulerv1.CreateRequest{Runtime: string(request.Params.Runtime)}}
	build, err := s.ops.BuildArchive(ctx, who(ctx), seed(ctx), name, tags, spec, request.Body)
	if err == nil && request.Params.Wait {
		build, err = s.ops.AwaitBuild(ctx, who(ctx), build.ID)
	}
	return api.BuildArchive201JSONResponse(buildOf(build)), err
}

func nameAndTags(reference string, tags []string) (string, []string) {
	name, tag, tagged := strings.Cut(reference, ":")
	if tagged {
		tags = append([]string{tag}, tags...)
	}
	return name, tags
}

func (s *server) ListBuilds(ctx context.Context, request api.ListBuildsRequestObject) (api.ListBuildsResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListBuilds(ctx, who(ctx), params.Template, string(params.State), ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListBuilds200JSONResponse{Items: each(page.Items, buildOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetBuild(ctx context.Context, request api.GetBuildRequestObject) (api.GetBuildResponseObject, error) {
	build, err := s.ops.GetBuild(ctx, who(ctx), request.Build)
	return api.GetBuild200JSONResponse(buildOf(build)), err
}

func (s *server) CancelBuild(ctx context.Context, request api.CancelBuildRequestObject) (api.CancelBuildResponseObject, error) {
	build, err := s.ops.CancelBuild(ctx, who(ctx), request.Build)
	return api.CancelBuild200JSONResponse(buildOf(build)), err
}

func (s *server) StreamBuildLog(ctx context.Context, request api.StreamBuildLogRequestObject) (api.StreamBuildLogResponseObject, error) {
	_, err := s.ops.GetBuild(ctx, who(ctx), request.Build)
	return streamed(func(w http.ResponseWriter) error {
		at, _ := strconv.ParseInt(request.Params.Cursor, 10, 64) // The spec lets only digits through.
		event := func(kind api.BuildLogEventType) api.BuildLogEvent {
			return api.BuildLogEvent{Type: kind, Cursor: strconv.FormatInt(at, 10)}
		}
		lines := s.beginLines(w, event(api.BuildLogEventTypeKeepalive))
		defer lines.end()
		build, err := s.ops.ReadBuildLog(ctx, who(ctx), request.Build, at, request.Params.Follow, func(chunk templates.LogChunk) error {
			at = chunk.Until
			output := event(api.BuildLogEventTypeOutput)
			output.Data, output.LostBytes = string(chunk.Data), chunk.Lost
			return lines.send(output, event(api.BuildLogEventTypeKeepalive))
		})
		last := event(api.BuildLogEventTypeEnd)
		switch {
		case err != nil:
			last.Type, last.Error = api.BuildLogEventTypeError, problemOf(ctx, err)
		case build.EndedAt == nil:
			return nil
		default:
			last.Build = buildOf(build)
		}
		return lines.send(last, nil)
	}), err
}

func buildOf(row templates.Build) api.Build {
	return api.Build{
		ID: row.ID, Template: row.Template, Version: row.Version, Tags: row.Tags, State: api.BuildState(row.State),
		Error:     api.BuildError{Code: row.ErrorCode, Detail: row.ErrorDetail},
		CreatedBy: row.CreatedBy, CreatedAt: row.CreatedAt.UTC(), StartedAt: utc(row.StartedAt), EndedAt: utc(row.EndedAt),
	}
}

func (s *server) CreateUpload(ctx context.Context, request api.CreateUploadRequestObject) (api.CreateUploadResponseObject, error) {
	upload, err := s.ops.Upload(ctx, who(ctx), seed(ctx), request.Body)
	return api.CreateUpload201JSONResponse(storedUploadOf(upload)), err
}

func (s *server) ListUploads(ctx context.Context, request api.ListUploadsRequestObject) (api.ListUploadsResponseObject, error) {
	page, err := s.ops.ListUploads(ctx, who(ctx), ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListUploads200JSONResponse{Items: each(page.Items, storedUploadOf), NextCursor: nextCursor(page)}, err
}

func (s *server) DeleteUpload(ctx context.Context, request api.DeleteUploadRequestObject) (api.DeleteUploadResponseObject, error) {
	return api.DeleteUpload204Response{}, s.ops.DeleteUpload(ctx, who(ctx), request.Upload)
}

func storedUploadOf(row templates.Upload) api.Upload {
	return api.Upload{ID: row.ID, SizeBytes: row.SizeBytes, CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC()}
}
