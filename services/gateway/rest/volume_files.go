package rest

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func (s *server) DownloadVolumeFile(ctx context.Context, request api.DownloadVolumeFileRequestObject) (api.DownloadVolumeFileResponseObject, error) {
	download, err := s.ops.DownloadVolumeFile(ctx, who(ctx), volumeFile(request.Volume, request.Params.Path), request.Params.Range)
	return streamed(func(w http.ResponseWriter) error {
		w.Header().Set("Accept-Ranges", "bytes")
		return send(w, download)
	}), err
}

func (write streamed) VisitDownloadVolumeFileResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) UploadVolumeFile(ctx context.Context, request api.UploadVolumeFileRequestObject) (api.UploadVolumeFileResponseObject, error) {
	params := request.Params
	ownership, err := ownershipOf(params.Mode, params.Owner, params.Group)
	if err != nil {
		return nil, err
	}
	_, err = s.ops.UploadVolumeFile(ctx, who(ctx), volumeFile(request.Volume, params.Path), ownership, params.Overwrite, uploadOf(ctx, request.Body))
	return api.UploadVolumeFile204Response{}, err
}

func (s *server) ChangeVolumeFile(ctx context.Context, request api.ChangeVolumeFileRequestObject) (api.ChangeVolumeFileResponseObject, error) {
	ownership, err := ownershipOf(request.Body.Mode, request.Body.Owner, request.Body.Group)
	if err != nil {
		return nil, err
	}
	entry, err := s.ops.ChangeVolumeFile(ctx, who(ctx), volumeFile(request.Volume, request.Params.Path), ownership)
	return api.ChangeVolumeFile200JSONResponse(entryOf(entry)), err
}

func (s *server) RemoveVolumeFile(ctx context.Context, request api.RemoveVolumeFileRequestObject) (api.RemoveVolumeFileResponseObject, error) {
	params := request.Params
	return api.RemoveVolumeFile204Response{}, s.ops.RemoveVolumeFile(ctx, who(ctx), volumeFile(request.Volume, params.Path), params.Recursive)
}

func (s *server) StatVolumeFile(ctx context.Context, request api.StatVolumeFileRequestObject) (api.StatVolumeFileResponseObject, error) {
	entry, err := s.ops.StatVolumeFile(ctx, who(ctx), volumeFile(request.Volume, request.Params.Path))
	return api.StatVolumeFile200JSONResponse(entryOf(entry)), err
}

func (s *server) ListVolumeFiles(ctx context.Context, request api.ListVolumeFilesRequestObject) (api.ListVolumeFilesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListVolumeFiles(ctx, who(ctx), volumeFile(request.Volume, params.Path), 1, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListVolumeFiles200JSONResponse{Items: each(page.Items, entryOf), NextCursor: nextCursor(page)}, err
}

func (s *server) MakeVolumeDirectory(ctx context.Context, request api.MakeVolumeDirectoryRequestObject) (api.MakeVolumeDirectoryResponseObject, error) {
	body := request.Body
	ownership, err := ownershipOf(body.Mode, body.Owner, body.Group)
	if err != nil {
		return nil, err
	}
	entry, err := s.ops.MakeVolumeDirectory(ctx, who(ctx), volumeFile(request.Volume, body.Path), ownership, true)
	return api.MakeVolumeDirectory200JSONResponse(entryOf(entry)), err
}

func (s *server) MoveVolumeFile(ctx context.Context, request api.MoveVolumeFileRequestObject) (api.MoveVolumeFileResponseObject, error) {
	body := request.Body
	entry, err := s.ops.MoveVolumeFile(ctx, who(ctx), volumeFile(request.Volume, body.Source), body.Destination, body.Overwrite)
	return api.MoveVolumeFile200JSONResponse(entryOf(entry)), err
}

func volumeFile(volumeID, path string) ops.VolumeFile {
	return ops.VolumeFile{VolumeID: volumeID, Path: path}
}

func ownershipOf(mode api.Mode, owner, group api.AccountNumber) (*agentv1.Ownership, error) {
	uid, ownerErr := parseAccount("owner", owner)
	gid, groupErr := parseAccount("group", group)
	return &agentv1.Ownership{Mode: parseMode(mode), Uid: uid, Gid: gid}, errors.Join(ownerErr, groupErr)
}

// parseAccount returns nil for an absent number. The highest of all means "no change" to Linux, so no file has it.
func parseAccount(field string, decimal api.AccountNumber) (*uint32, error) {
	if decimal == "" {
		return nil, nil
	}
	number, err := strconv.ParseUint(decimal, 10, 32)
	if err != nil || number == math.MaxUint32 {
		return nil, invalid("%s is %s; give a number from 0 to %d", field, decimal, uint32(math.MaxUint32-1))
	}
	return new(uint32(number)), nil
}

var entryTypes = map[agentv1.VolumeEntry_Type]guestv1.FileInfo_Type{
	agentv1.VolumeEntry_TYPE_FILE:      guestv1.FileInfo_TYPE_FILE,
	agentv1.VolumeEntry_TYPE_DIRECTORY: guestv1.FileInfo_TYPE_DIRECTORY,
	agentv1.VolumeEntry_TYPE_SYMLINK:   guestv1.FileInfo_TYPE_SYMLINK,
}

func entryOf(entry *agentv1.VolumeEntry) api.FileInfo {
	return fileOf(&guestv1.FileInfo{
		Path: entry.GetPath(), Type: entryTypes[entry.GetType()], SizeBytes: entry.GetSizeBytes(), Mode: entry.GetMode(),
		Owner: strconv.FormatUint(uint64(entry.GetUid()), 10), Group: strconv.FormatUint(uint64(entry.GetGid()), 10),
		ModifiedAt: entry.GetModifiedAt(), SymlinkTarget: entry.GetSymlinkTarget(),
	})
}
