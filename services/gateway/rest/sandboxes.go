package rest

import (
	"context"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
)

func (s *server) CreateSandbox(ctx context.Context, request api.CreateSandboxRequestObject) (api.CreateSandboxResponseObject, error) {
	body := request.Body
	sandbox, err := s.ops.CreateSandbox(ctx, who(ctx), seed(ctx), &schedulerv1.CreateRequest{
		Template:           body.Template,
		SnapshotId:         body.Snapshot,
		DiskOnly:           !body.Memory,
		Runtime:            string(body.Runtime),
		Requires:           retyped[string](body.Requires),
		Vcpus:              uint32(body.Vcpus),
		MemoryMib:          uint32(body.MemoryMib),
		DiskMib:            uint32(body.DiskMib),
		TimeoutSeconds:     uint32(body.TimeoutSeconds),
		IdleTimeoutSeconds: uint32(body.IdleTimeoutSeconds),
		OnTimeout:          string(body.OnTimeout),
		AutoResume:         body.AutoResume,
		Env:                body.Env,
		Labels:             body.Labels,
		HostLabels:         body.HostLabels,
		Mounts:             each(body.Volumes, wantedMount),
		Policy: policy.Change{
			Profiles: body.Profiles, Network: body.Network, Secrets: body.Secrets, Filesystem: body.Filesystem,
			Commands: body.Commands, MinIsolation: policy.Isolation(body.MinIsolation), Monitor: body.Monitor,
		}.Encode(),
	})
	return api.CreateSandbox201JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) ListSandboxes(ctx context.Context, request api.ListSandboxesRequestObject) (api.ListSandboxesResponseObject, error) {
	params := request.Params
	filter, err := sandboxFilter(params.State, params.Label)
	if err != nil {
		return nil, err
	}
	page, err := s.ops.ListSandboxes(ctx, who(ctx), filter, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListSandboxes200JSONResponse{Items: each(page.Items, sandboxOf), NextCursor: nextCursor(page)}, err
}

func sandboxFilter(state api.SandboxState, labels []string) (ops.SandboxFilter, error) {
	filter := ops.SandboxFilter{State: string(state), Labels: map[string]string{}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		if earlier, found := filter.Labels[key]; found && earlier != value {
			return filter, invalid("the label %s is asked for with two values, but a sandbox has only one; ask for each apart", quote(key))
		}
		filter.Labels[key] = value
	}
	return filter, nil
}

func (s *server) GetSandbox(ctx context.Context, request api.GetSandboxRequestObject) (api.GetSandboxResponseObject, error) {
	sandbox, err := s.ops.GetSandbox(ctx, who(ctx), request.Sandbox)
	return api.GetSandbox200JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) UpdateSandbox(ctx context.Context, request api.UpdateSandboxRequestObject) (api.UpdateSandboxResponseObject, error) {
	body := request.Body
	sandbox, err := s.ops.UpdateSandbox(ctx, who(ctx), request.Sandbox, ops.Settings{
		TimeoutSeconds: uint32(body.TimeoutSeconds), Labels: body.Labels,
		Policy: policy.Change{
			Profiles: body.Profiles, Network: body.Network, Secrets: body.Secrets, Filesystem: body.Filesystem,
			Commands: body.Commands, MinIsolation: policy.Isolation(body.MinIsolation), Monitor: body.Monitor,
		},
	})
	return api.UpdateSandbox200JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) DeleteSandbox(ctx context.Context, request api.DeleteSandboxRequestObject) (api.DeleteSandboxResponseObject, error) {
	return api.DeleteSandbox204Response{}, s.ops.DeleteSandbox(ctx, who(ctx), request.Sandbox)
}

func (s *server) PauseSandbox(ctx context.Context, request api.PauseSandboxRequestObject) (api.PauseSandboxResponseObject, error) {
	sandbox, err := s.ops.PauseSandbox(ctx, who(ctx), request.Sandbox, !request.Body.Memory)
	return api.PauseSandbox200JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) ResumeSandbox(ctx context.Context, request api.ResumeSandboxRequestObject) (api.ResumeSandboxResponseObject, error) {
	sandbox, err := s.ops.ResumeSandbox(ctx, who(ctx), request.Sandbox, !request.Body.Memory)
	return api.ResumeSandbox200JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) RollbackSandbox(ctx context.Context, request api.RollbackSandboxRequestObject) (api.RollbackSandboxResponseObject, error) {
	sandbox, err := s.ops.RollbackSandbox(ctx, who(ctx), seed(ctx), request.Sandbox, request.Body.Snapshot, !request.Body.Memory)
	return api.RollbackSandbox200JSONResponse(sandboxOf(sandbox)), err
}

func (s *server) ForkSandbox(ctx context.Context, request api.ForkSandboxRequestObject) (api.ForkSandboxResponseObject, error) {
	body := request.Body
	children, err := s.ops.ForkSandbox(ctx, who(ctx), seed(ctx), request.Sandbox, body.Count, ops.Settings{
		TimeoutSeconds: uint32(body.TimeoutSeconds), Labels: body.Labels,
		Policy: policy.Change{
			Profiles: body.Profiles, Network: body.Network, Secrets: body.Secrets, Filesystem: body.Filesystem,
			Commands: body.Commands, MinIsolation: policy.Isolation(body.MinIsolation), Monitor: body.Monitor,
		},
	})
	return api.ForkSandbox201JSONResponse{Items: each(children, sandboxOf)}, err
}

func sandboxOf(row db.Sandbox) api.Sandbox {
	sandbox := api.Sandbox{
		ID:                 row.ID,
		State:              api.SandboxState(row.State),
		Reason:             row.Reason,
		Template:           templates.Named(row.Template),
		TemplateVersion:    templates.VersionOf(row.Template),
		Snapshot:           row.SnapshotID,
		Parent:             row.ParentID,
		Runtime:            api.Runtime(row.Runtime),
		Isolation:          api.SandboxIsolation(row.Isolation),
		Capabilities:       retyped[api.Capability](row.Capabilities),
		Requires:           retyped[api.Capability](row.Requires),
		Vcpus:              int(row.Vcpus),
		MemoryMib:          int(row.MemoryMib),
		DiskMib:            int(row.DiskMib),
		TimeoutSeconds:     int(row.TimeoutSeconds),
		IdleTimeoutSeconds: int(row.IdleTimeoutSeconds),
		OnTimeout:          api.OnTimeout(row.OnTimeout),
		AutoResume:         row.AutoResume,
		Env:                row.Env,
		Labels:             row.Labels,
		HostLabels:         row.HostLabels,
		Volumes:            each(row.Volumes, mountOf),
		Profiles:           append([]string{}, row.Policy.Profiles...),
		Network:            networkOf(row.Policy.Network),
		Secrets:            append([]policy.SecretUse{}, row.Policy.Secrets...),
		Filesystem:         row.Policy.Filesystem,
		Commands:           row.Policy.Commands,
		MinIsolation:       api.MinIsolation(row.Policy.MinIsolation),
		Monitor:            row.Policy.Monitor,
		CreatedAt:          row.CreatedAt.UTC(),
		ExpiresAt:          utc(row.ExpiresAt),
		EndedAt:            utc(row.EndedAt),
	}
	if sandbox.State == api.SandboxStatePaused {
		sandbox.Storage, sandbox.StorageProblem = storageOf(row.StoredKey), row.TransferProblem
	}
	return sandbox
}

func storageOf(storedKey string) api.Storage {
	if storedKey == "" {
		return api.StorageHost
	}
	return api.StorageShared
}
