package glovebox

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"iter"
)

// Files are a sandbox's files. A relative path starts at its working directory, and ~ is the account's home. Errors
// match fs.ErrNotExist, fs.ErrExist and fs.ErrPermission.
type Files struct {
	api           *API
	sandbox, user string
}

// As returns the files as another account sees them, such as "root".
func (f Files) As(user string) Files {
	f.user = user
	return f
}

// Read returns a whole file. Open suits one whose size is not known, since the sandbox chooses it.
func (f Files) Read(ctx context.Context, path string) ([]byte, error) {
	return readAll(f.Open(ctx, path))
}

// Write replaces a file atomically, and makes missing parents.
func (f Files) Write(ctx context.Context, path string, data []byte) error {
	return f.Upload(ctx, path, bytes.NewReader(data), 0)
}

// Upload is Write from a stream. A mode of 0 leaves the permissions to the sandbox. A source that is an io.ReaderAt
// and an io.Seeker, as a file is, can be sent again after a failure, and its position does not move.
func (f Files) Upload(ctx context.Context, path string, source io.Reader, mode fs.FileMode) error {
	params := UploadFileParams{Path: path, User: f.user}
	if mode != 0 {
		params.Mode = octal(mode)
	}
	return f.api.UploadFile(ctx, f.sandbox, params, source)
}

// Create is Write for a writer. The file is in place once Close has succeeded. To give up, end ctx.
func (f Files) Create(ctx context.Context, path string) io.WriteCloser {
	source, sink := io.Pipe()
	file := &fileWriter{sink: sink, ctx: ctx, done: make(chan struct{})}
	go func() {
		defer close(file.done)
		defer context.AfterFunc(ctx, func() { sink.CloseWithError(ctx.Err()) })()
		file.err = f.Upload(ctx, path, source, 0)
		source.Close()
	}()
	return file
}

type fileWriter struct {
	sink *io.PipeWriter
	ctx  context.Context
	done chan struct{}
	err  error
}

func (w *fileWriter) Write(data []byte) (int, error) {
	n, err := w.sink.Write(data)
	if err != nil {
		if <-w.done; w.err != nil {
			err = w.err
		}
	}
	return n, err
}

func (w *fileWriter) Close() error {
	w.sink.CloseWithError(w.ctx.Err())
	<-w.done
	return w.err
}

// Stat describes a file. A symbolic link is not followed.
func (f Files) Stat(ctx context.Context, path string) (*FileInfo, error) {
	return f.api.StatFile(ctx, f.sandbox, StatFileParams{Path: path, User: f.user})
}

// List goes through a directory in name order.
func (f Files) List(ctx context.Context, dir string) iter.Seq2[FileInfo, error] {
	return f.api.ListFiles(ctx, f.sandbox, ListFilesParams{Path: dir, User: f.user})
}

// Mkdir makes a directory and its missing parents.
func (f Files) Mkdir(ctx context.Context, dir string) error {
	_, err := f.api.MakeDirectory(ctx, f.sandbox, MakeDirectoryRequest{Path: dir, User: f.user})
	return err
}

// Move moves a file or directory to a place where there is none.
func (f Files) Move(ctx context.Context, source, destination string) error {
	_, err := f.api.MoveFile(ctx, f.sandbox, MoveRequest{Source: source, Destination: destination, User: f.user})
	return err
}

// Remove removes a file or an empty directory.
func (f Files) Remove(ctx context.Context, path string) error {
	return f.api.RemoveFile(ctx, f.sandbox, RemoveFileParams{Path: path, User: f.user})
}

// RemoveAll removes a file, or a directory with its contents.
func (f Files) RemoveAll(ctx context.Context, path string) error {
	return f.api.RemoveFile(ctx, f.sandbox, RemoveFileParams{Path: path, User: f.user, Recursive: true})
}

// Watch goes through the changes below a directory, from the event "ready" on. Changes are not kept, so after an
// error or the event "overflow", list the directory again.
func (f Files) Watch(ctx context.Context, dir string) iter.Seq2[WatchEvent, error] {
	return f.api.WatchFiles(ctx, f.sandbox, WatchFilesParams{Path: dir, User: f.user, Recursive: true})
}

// UploadArchive unpacks a tar, gzipped or not, into a directory.
func (f Files) UploadArchive(ctx context.Context, dir string, archive io.Reader) error {
	return f.api.UploadArchive(ctx, f.sandbox, UploadArchiveParams{Path: dir, User: f.user}, archive)
}

// OpenArchive reads a directory's contents as a tar. It is the sandbox's word, so unpack it with Extract.
func (f Files) OpenArchive(ctx context.Context, dir string) (io.ReadCloser, error) {
	return f.api.DownloadArchive(ctx, f.sandbox, DownloadArchiveParams{Path: dir, User: f.user})
}

// UploadDir copies a local directory's contents into dir, as Archive packs them.
func (f Files) UploadDir(ctx context.Context, local, dir string) error {
	archive := Archive(local, nil)
	defer archive.Close()
	return f.UploadArchive(ctx, dir, archive)
}

// DownloadDir copies dir's contents into a local directory, as Extract unpacks them.
func (f Files) DownloadDir(ctx context.Context, dir, local string) error {
	archive, err := f.OpenArchive(ctx, dir)
	if err != nil {
		return err
	}
	defer archive.Close()
	return Extract(archive, local)
}
