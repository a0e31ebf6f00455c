package dockerfile

import (
	"archive/tar"
	"context"
	"io"

	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/decompress"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// unpack returns the files in an ADD's source, or nil if it is no tar. The store checks and bounds them.
func (w *workshop) unpack(ctx context.Context, file match) (*filetree.Node, error) {
	var isTar bool
	err := readDecompressed(file.Node, func(content io.Reader) error {
		_, err := tar.NewReader(content).Next()
		isTar = err == nil
		return nil
	})
	if _, shown := problem.As(err); shown || err == nil && !isTar {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	root := filetree.New()
	err = readDecompressed(file.Node, func(content io.Reader) error {
		blob, err := w.job.Store.PutLayer(ctx, content, w.job.Limits.Budget())
		if err != nil {
			return err
		}
		return w.blobs.read(ctx, blob, root.AddArchive)
	})
	if shown, ok := problem.As(err); ok {
		err = &problem.Error{Code: shown.Code, Detail: file.Name[1:] + ": " + shown.Detail, Quota: shown.Quota}
	}
	return root, err
}

func readDecompressed(node *filetree.Node, consume func(io.Reader) error) error {
	_, stored, err := node.Open()
	if err != nil {
		return err
	}
	return decompress.Read(stored, damaged, consume)
}

func damaged(err error) error {
	return invalid("the archive is damaged or cut short (%.200s); make it again", err.Error())
}
