package chunks

import (
	"context"
	"io"
	"io/fs"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// GetBlob implements imagestore.Source.
func (c *Client) GetBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	link, err := call(ctx, c.service.SignBlob, &schedulerv1.SignBlobRequest{Digest: digest})
	if problem.Is(err, problem.NotFound) {
		return nil, &fs.PathError{Op: "get the blob", Path: digest, Err: fs.ErrNotExist}
	} else if err != nil {
		return nil, err
	}
	return c.guest.Get(ctx, fromWire(link))
}

// HasBlob implements imagestore.Source.
func (c *Client) HasBlob(ctx context.Context, digest string) (bool, error) {
	_, err := call(ctx, c.service.SignBlob, &schedulerv1.SignBlobRequest{Digest: digest})
	switch {
	case problem.Is(err, problem.NotFound):
		return false, nil
	case problem.Is(err, problem.Forbidden):
		return true, nil
	}
	return err == nil, err
}
