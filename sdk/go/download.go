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
	return openFile(ctx, resumer{api: f.api, sandbox: f.sandbox},
		func() (*FileInfo, error) { return f.Stat(ctx, path) },
		func(byteRange string) (io.ReadCloser, error) {
			return f.api.DownloadFile(ctx, f.sandbox, DownloadFileParams{Path: path, User: f.user, Range: byteRange})
		})
}

func openFile(
	ctx context.Context, resumer resumer, stat func() (*FileInfo, error), download func(byteRange string) (io.ReadCloser, error),
) (io.ReadCloser, error) {
	info, err := stat()
	if err != nil {
		return nil, err
	}
	file := &fileReader{stat: stat, download: download, ctx: ctx, info: info, resumer: resumer}
	if file.body, err = download(""); err != nil {
		return nil, err
	}
	return file, nil
}

func readAll(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

type fileReader struct {
	stat     func() (*FileInfo, error)
	download func(byteRange string) (io.ReadCloser, error)
	ctx      context.Context
	info     *FileInfo
	resumer  resumer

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
	body, err := r.download(fmt.Sprintf("bytes=%d-", r.offset))
	if errors.Is(err, ErrInvalidRange) {
		return ErrFileChanged
	}
	if err != nil {
		return err
	}
	r.body.Close()
	r.body = body
	now, err := r.stat()
	if err == nil && (now.SizeBytes != r.info.SizeBytes || !now.ModifiedAt.Equal(r.info.ModifiedAt)) {
		return ErrFileChanged
	}
	return err
}

func (r *fileReader) Close() error { return r.body.Close() }
