package imageimport

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxWindowBytes bounds the memory that a zstd stream can demand. It is the zstd program's own bound.
const maxWindowBytes = 128 << 20

// put stores a tar that is plain, gzipped or in zstd. Its first bytes say which, since media types are often wrong.
func put(ctx context.Context, store imagestore.Store, raw io.Reader, budget *imagestore.Budget) (imagestore.Blob, error) {
	// A stream can be endless and yet unpack to nothing.
	buffered := bufio.NewReaderSize(io.LimitReader(raw, budget.Bytes+1), 256<<10)
	magic, err := buffered.Peek(4)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		return imagestore.Blob{}, damaged(err)
	}
	var plain io.Reader = buffered
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		if plain, err = gzip.NewReader(buffered); err != nil {
			return imagestore.Blob{}, damaged(err)
		}
	case bytes.Equal(magic, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return imagestore.Blob{}, err
		}
		defer decoder.Close()
		plain = decoder
	}
	return store.PutLayer(ctx, explained{plain}, budget)
}

// explained turns a failed read into a problem.
type explained struct{ io.Reader }

func (e explained) Read(buffer []byte) (int, error) {
	n, err := e.Reader.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	if _, shown := problem.As(err); shown {
		return err
	}
	return invalid("the archive is damaged or cut short (%s); send it again", withoutAddresses(err))
}
