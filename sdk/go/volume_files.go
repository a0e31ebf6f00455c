package glovebox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strconv"
)

// VolumeFiles are a volume's files, which need no sandbox. A path starts at the volume's top. Errors match
// fs.ErrNotExist and fs.ErrExist.
type VolumeFiles struct {
	api    *API
	volume string
}

// Read returns a whole file.
func (f VolumeFiles) Read(ctx context.Context, path string) ([]byte, error) {
	return readAll(f.Open(ctx, path))
}

// Open reads a file, and picks up a broken download as Files.Open does.
func (f VolumeFiles) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return openFile(ctx, resumer{api: f.api},
		func() (*FileInfo, error) { return f.Stat(ctx, path) },
		func(byteRange string) (io.ReadCloser, error) {
			return f.api.DownloadVolumeFile(ctx, f.volume, DownloadVolumeFileParams{Path: path, Range: byteRange})
		})
}

// Write replaces a file atomically, and makes missing parents.
func (f VolumeFiles) Write(ctx context.Context, path string, data []byte) error {
	return f.Upload(ctx, path, bytes.NewReader(data), 0)
}

// Upload is Write from a stream, as Files.Upload is. A mode of 0 leaves the permissions to the server.
func (f VolumeFiles) Upload(ctx context.Context, path string, source io.Reader, mode fs.FileMode) error {
	params := UploadVolumeFileParams{Path: path}
	if mode != 0 {
		params.Mode = octal(mode)
	}
	return f.api.UploadVolumeFile(ctx, f.volume, params, source)
}

// Stat describes a file. A symbolic link is not followed.
func (f VolumeFiles) Stat(ctx context.Context, path string) (*FileInfo, error) {
	return f.api.StatVolumeFile(ctx, f.volume, StatVolumeFileParams{Path: path})
}

// List goes through a directory in name order.
func (f VolumeFiles) List(ctx context.Context, dir string) iter.Seq2[FileInfo, error] {
	return f.api.ListVolumeFiles(ctx, f.volume, ListVolumeFilesParams{Path: dir, Limit: 1000})
}

// Mkdir makes a directory and its missing parents.
func (f VolumeFiles) Mkdir(ctx context.Context, dir string) error { return f.mkdir(ctx, dir, 0) }

func (f VolumeFiles) mkdir(ctx context.Context, dir string, mode fs.FileMode) error {
	request := MakeVolumeDirectoryRequest{Path: dir}
	if mode != 0 {
		request.Mode = octal(mode)
	}
	_, err := f.api.MakeVolumeDirectory(ctx, f.volume, request)
	return err
}

// Move moves a file or directory to a place where there is none.
func (f VolumeFiles) Move(ctx context.Context, source, destination string) error {
	_, err := f.api.MoveVolumeFile(ctx, f.volume, MoveVolumeFileRequest{Source: source, Destination: destination})
	return err
}

// Chmod sets a file's permissions.
func (f VolumeFiles) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return f.change(ctx, path, ChangeVolumeFileRequest{Mode: octal(mode)})
}

// Chown sets a file's user and group. As with os.Chown, -1 leaves one as it is.
func (f VolumeFiles) Chown(ctx context.Context, path string, uid, gid int) error {
	var change ChangeVolumeFileRequest
	if uid != -1 {
		change.Owner = strconv.Itoa(uid)
	}
	if gid != -1 {
		change.Group = strconv.Itoa(gid)
	}
	return f.change(ctx, path, change)
}

func (f VolumeFiles) change(ctx context.Context, path string, change ChangeVolumeFileRequest) error {
	_, err := f.api.ChangeVolumeFile(ctx, f.volume, ChangeVolumeFileParams{Path: path}, change)
	return err
}

// Remove removes a file or an empty directory.
func (f VolumeFiles) Remove(ctx context.Context, path string) error {
	return f.api.RemoveVolumeFile(ctx, f.volume, RemoveVolumeFileParams{Path: path})
}

// RemoveAll removes a file, or a directory with its contents.
func (f VolumeFiles) RemoveAll(ctx context.Context, path string) error {
	return f.api.RemoveVolumeFile(ctx, f.volume, RemoveVolumeFileParams{Path: path, Recursive: true})
}

func octal(mode fs.FileMode) Mode { return fmt.Sprintf("%04o", mode.Perm()) }
