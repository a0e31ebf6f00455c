package dockerfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/therootcompany/xz"

	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxWindowBytes bounds the memory that an archive can ask for. It is enough for the highest usual settings.
const maxWindowBytes = 128 << 20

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
	buffered := bufio.NewReaderSize(stored, 256<<10)
	start, _ := buffered.Peek(6) // A shorter file is no archive.
	var content io.Reader = buffered
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b\x08")):
		content, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(start, []byte("BZh")):
		content = bzip2.NewReader(buffered)
	case bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")):
		content, err = xz.NewReader(buffered, maxWindowBytes)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes)); err == nil {
			defer decoder.Close()
			content = decoder
		}
	}
	if err != nil {
		return damaged(err)
	}
	return consume(archiveContent{content})
}

// archiveContent keeps a damaged archive from being taken for a fault of the store.
type archiveContent struct{ io.Reader }

func (c archiveContent) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return invalid("the archive is damaged or cut short (%.200s); make it again", err.Error())
}
