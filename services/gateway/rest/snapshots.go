package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/templates"
)

func (s *server) CreateSnapshot(ctx context.Context, request api.CreateSnapshotRequestObject) (api.CreateSnapshotResponseObject, error) {
	snapshot, err := s.ops.CreateSnapshot(ctx, who(ctx), seed(ctx), request.Sandbox, request.Body.Name, !request.Body.Memory)
	return api.CreateSnapshot201JSONResponse(snapshotOf(snapshot)), err
}

func (s *server) ListSnapshots(ctx context.Context, request api.ListSnapshotsRequestObject) (api.ListSnapshotsResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListSnapshots(ctx, who(ctx), ops.SnapshotFilter{SandboxID: params.Sandbox, Name: params.Name},
		ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListSnapshots200JSONResponse{Items: each(page.Items, snapshotOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetSnapshot(ctx context.Context, request api.GetSnapshotRequestObject) (api.GetSnapshotResponseObject, error) {
	snapshot, err := s.ops.GetSnapshot(ctx, who(ctx), request.Snapshot)
	return api.GetSnapshot200JSONResponse(snapshotOf(snapshot)), err
}

func (s *server) DeleteSnapshot(ctx context.Context, request api.DeleteSnapshotRequestObject) (api.DeleteSnapshotResponseObject, error) {
	return api.DeleteSnapshot204Response{}, s.ops.DeleteSnapshot(ctx, who(ctx), request.Snapshot)
}

func snapshotOf(row db.Snapshot) api.Snapshot {
	return api.Snapshot{
		ID:        row.ID,
		Sandbox:   row.SandboxID,
		Name:      row.Name,
		Kind:      api.SnapshotKind(row.Kind),
		SizeBytes: row.SizeBytes,
		StoppedMs: float64(row.StoppedMicros) / 1000,
		Runtime:   api.Runtime(row.Runtime),
		Template:  templates.Named(row.Template),
		Vcpus:     int(row.Vcpus),
		MemoryMib: int(row.MemoryMib),
		DiskMib:   int(row.DiskMib),
		Storage:   storageOf(row.StoredKey),
		CreatedAt: row.CreatedAt.UTC(),

		TemplateVersion: templates.VersionOf(row.Template),
		StorageProblem:  row.TransferProblem,
	}
}
