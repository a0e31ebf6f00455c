package glovebox

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Open reads a file. A broken download goes on at its offset if the file still has the size and the time that it had,
// and fails with ErrFileChanged otherwise. One through a symbolic link is not picked up.
func (f Files) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	info, err := f.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	file := &fileReader{files: f, ctx: ctx, path: path, info: info, resumer: resumer{api: f.api, sandbox: f.sandbox}}
	if file.body, err = f.api.DownloadFile(ctx, f.sandbox, DownloadFileParams{Path: path, User: f.user}); err != nil {
		return nil, err
	}
	return file, nil
}

type fileReader struct {
	files   Files
	ctx     context.Context
	path    string
	info    *FileInfo
	resumer resumer

	body   io.ReadCloser
	offset int64
	// failure is what the next read must deal with first.
	failure error
}

func (r *fileReader) Read(buffer []byte) (int, error) {
	for {
		for r.failure != nil {
			if r.info.Type != FileInfoTypeFile || r.offset >= r.info.SizeBytes {
				return 0, r.failure
			}
			if err := r.resumer.await(r.ctx, r.failure); err != nil {
				return 0, err
			}
			r.failure = r.reopen()
		}
		n, err := r.body.Read(buffer)
		if r.offset += int64(n); n > 0 {
			r.resumer.progress()
		}
		if !errors.Is(err, ErrConnection) {
			return n, err
		}
		if r.failure = err; n > 0 {
			return n, nil
		}
	}
}

// reopen looks at the file after opening it, so that what it has opened is known to be the same.
func (r *fileReader) reopen() error {
	f := r.files
	body, err := f.api.DownloadFile(r.ctx, f.sandbox, DownloadFileParams{Path: r.path, User: f.user, Range: fmt.Sprintf("bytes=%d-", r.offset)})
	if errors.Is(err, ErrInvalidRange) {
		return ErrFileChanged
	}
	if err != nil {
		return err
	}
	r.body.Close()
	r.body = body
	now, err := f.Stat(r.ctx, r.path)
	if err == nil && (now.SizeBytes != r.info.SizeBytes || !now.ModifiedAt.Equal(r.info.ModifiedAt)) {
		return ErrFileChanged
	}
	return err
}

func (r *fileReader) Close() error { return r.body.Close() }
