package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/mounts"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func (s *server) CreateVolume(ctx context.Context, request api.CreateVolumeRequestObject) (api.CreateVolumeResponseObject, error) {
	volume, err := s.ops.CreateVolume(ctx, who(ctx), seed(ctx), request.Body.Name, request.Body.SizeMib)
	return api.CreateVolume201JSONResponse(volumeOf(volume)), err
}

func (s *server) ListVolumes(ctx context.Context, request api.ListVolumesRequestObject) (api.ListVolumesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListVolumes(ctx, who(ctx), params.Name, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListVolumes200JSONResponse{Items: each(page.Items, volumeOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetVolume(ctx context.Context, request api.GetVolumeRequestObject) (api.GetVolumeResponseObject, error) {
	volume, err := s.ops.GetVolume(ctx, who(ctx), request.Volume)
	return api.GetVolume200JSONResponse(volumeOf(volume)), err
}

func (s *server) ResizeVolume(ctx context.Context, request api.ResizeVolumeRequestObject) (api.ResizeVolumeResponseObject, error) {
	volume, err := s.ops.ResizeVolume(ctx, who(ctx), request.Volume, request.Body.SizeMib)
	return api.ResizeVolume200JSONResponse(volumeOf(volume)), err
}

func (s *server) RevertVolume(ctx context.Context, request api.RevertVolumeRequestObject) (api.RevertVolumeResponseObject, error) {
	volume, err := s.ops.RevertVolume(ctx, who(ctx), request.Volume)
	return api.RevertVolume200JSONResponse(volumeOf(volume)), err
}

func (s *server) DeleteVolume(ctx context.Context, request api.DeleteVolumeRequestObject) (api.DeleteVolumeResponseObject, error) {
	return api.DeleteVolume204Response{}, s.ops.DeleteVolume(ctx, who(ctx), request.Volume)
}

func volumeOf(volume ops.Volume) api.Volume {
	shown := api.Volume{
		ID: volume.ID, Name: volume.Name, State: api.VolumeStateReady, SizeMib: int(volume.SizeMib), UsedBytes: volume.UsedBytes,
		Storage: api.VolumeStorageShared, StorageProblem: volume.TransferProblem, Sandboxes: retyped[string](volume.SandboxIDs),
		SavedAt: utc(volume.SavedAt), RevertedAt: utc(volume.RevertedAt), CreatedAt: volume.CreatedAt.UTC(),
	}
	if volume.Written {
		shown.Storage = api.VolumeStorageHost
	}
	if volume.Lost {
		shown.State = api.VolumeStateLost
	}
	return shown
}

func wantedMount(mount api.MountRequest) *agentv1.Mount {
	return &agentv1.Mount{VolumeId: mount.Volume, Path: mount.Path, ReadOnly: mount.ReadOnly}
}

func mountOf(mount mounts.Mount) api.Mount {
	return api.Mount{Volume: mount.VolumeID, Name: mount.Name, Path: mount.Path, ReadOnly: mount.ReadOnly}
}
