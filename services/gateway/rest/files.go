package rest

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"path"
	"strconv"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/bulk"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func (s *server) DownloadFile(ctx context.Context, request api.DownloadFileRequestObject) (api.DownloadFileResponseObject, error) {
	params := request.Params
	download, err := s.ops.DownloadFile(ctx, who(ctx), fileRef(request.Sandbox, params.Path, params.User), params.Range)
	return streamed(func(w http.ResponseWriter) error {
		w.Header().Set("Accept-Ranges", "bytes")
		return send(w, download)
	}), err
}

func (s *server) DownloadArchive(ctx context.Context, request api.DownloadArchiveRequestObject) (api.DownloadArchiveResponseObject, error) {
	download, err := s.ops.DownloadArchive(ctx, who(ctx), fileRef(request.Sandbox, request.Params.Path, request.Params.User))
	return streamed(func(w http.ResponseWriter) error { return send(w, download) }), err
}

// send answers with a sandbox's bytes, in a way that no browser will run.
func send(w http.ResponseWriter, download ops.Download) error {
	defer download.Body.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	if download.Length >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(download.Length, 10))
	}
	status := http.StatusOK
	if download.ContentRange != "" {
		w.Header().Set("Content-Range", download.ContentRange)
		status = http.StatusPartialContent
	}
	w.WriteHeader(status)
	_, err := bulk.Copy(w, download.Body)
	return err
}

func (s *server) UploadFile(ctx context.Context, request api.UploadFileRequestObject) (api.UploadFileResponseObject, error) {
	params := request.Params
	file := fileRef(request.Sandbox, params.Path, params.User)
	return api.UploadFile204Response{}, s.ops.UploadFile(ctx, who(ctx), file, parseMode(params.Mode), uploadOf(ctx, request.Body))
}

func (s *server) UploadArchive(ctx context.Context, request api.UploadArchiveRequestObject) (api.UploadArchiveResponseObject, error) {
	dir := fileRef(request.Sandbox, request.Params.Path, request.Params.User)
	return api.UploadArchive204Response{}, s.ops.UploadArchive(ctx, who(ctx), dir, uploadOf(ctx, request.Body))
}

func (s *server) RemoveFile(ctx context.Context, request api.RemoveFileRequestObject) (api.RemoveFileResponseObject, error) {
	params := request.Params
	file := fileRef(request.Sandbox, params.Path, params.User)
	return api.RemoveFile204Response{}, s.ops.RemoveFile(ctx, who(ctx), file, params.Recursive)
}

func (s *server) StatFile(ctx context.Context, request api.StatFileRequestObject) (api.StatFileResponseObject, error) {
	file, err := s.ops.StatFile(ctx, who(ctx), fileRef(request.Sandbox, request.Params.Path, request.Params.User))
	return api.StatFile200JSONResponse(fileOf(file)), err
}

func (s *server) ListFiles(ctx context.Context, request api.ListFilesRequestObject) (api.ListFilesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListFiles(ctx, who(ctx), fileRef(request.Sandbox, params.Path, params.User),
		ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListFiles200JSONResponse{Items: each(page.Items, fileOf), NextCursor: nextCursor(page)}, err
}

func (s *server) MakeDirectory(ctx context.Context, request api.MakeDirectoryRequestObject) (api.MakeDirectoryResponseObject, error) {
	body := request.Body
	dir, _, err := s.ops.EnsureDirectory(ctx, who(ctx), fileRef(request.Sandbox, body.Path, body.User), parseMode(body.Mode))
	return api.MakeDirectory200JSONResponse(fileOf(dir)), err
}

func (s *server) MoveFile(ctx context.Context, request api.MoveFileRequestObject) (api.MoveFileResponseObject, error) {
	body := request.Body
	file, err := s.ops.MoveFile(ctx, who(ctx), fileRef(request.Sandbox, body.Source, body.User), body.Destination, body.Overwrite)
	return api.MoveFile200JSONResponse(fileOf(file)), err
}

func fileRef(sandboxID, path, user string) ops.FileRef {
	return ops.FileRef{SandboxID: sandboxID, Path: path, User: user}
}

func uploadOf(ctx context.Context, body io.Reader) ops.Upload {
	upload := ops.Upload{Body: body, Length: exchangeOf(ctx).request.ContentLength}
	if body := exchangeOf(ctx).body; body != nil {
		upload.Cut = body.cut
	}
	return upload
}

// parseMode returns nil for an absent mode. The spec lets no other malformed one through.
func parseMode(octal api.Mode) *uint32 {
	mode, err := strconv.ParseUint(octal, 8, 32)
	if err != nil {
		return nil
	}
	return new(uint32(mode))
}

func fileOf(file *guestv1.FileInfo) api.FileInfo {
	shown := api.FileInfo{
		Name:          path.Base(string(file.GetPath())),
		Path:          string(file.GetPath()),
		PathBase64:    exactPath(file.GetPath()),
		SizeBytes:     int64(min(file.GetSizeBytes(), math.MaxInt64)),
		Mode:          fmt.Sprintf("%04o", file.GetMode()&0o7777),
		Owner:         file.GetOwner(),
		Group:         file.GetGroup(),
		ModifiedAt:    guestTime(file.GetModifiedAt()),
		SymlinkTarget: string(file.GetSymlinkTarget()),
	}
	switch file.GetType() {
	case guestv1.FileInfo_TYPE_FILE:
		shown.Type = api.FileInfoTypeFile
	case guestv1.FileInfo_TYPE_DIRECTORY:
		shown.Type = api.FileInfoTypeDirectory
	case guestv1.FileInfo_TYPE_SYMLINK:
		shown.Type = api.FileInfoTypeSymlink
	default:
		shown.Type = api.FileInfoTypeOther
	}
	return shown
}

// exactPath returns the bytes of a path that JSON text cannot hold, and nil for any other.
func exactPath(path []byte) []byte {
	if utf8.Valid(path) {
		return nil
	}
	return path
}
