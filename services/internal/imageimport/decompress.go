package imageimport

import (
	"context"
	"io"

	"github.com/glovebox/glovebox/services/internal/decompress"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// put stores a tar that may be compressed.
func put(ctx context.Context, store imagestore.Store, raw io.Reader, budget *imagestore.Budget) (blob imagestore.Blob, err error) {
	// A stream can be endless and yet unpack to nothing.
	err = decompress.Read(io.LimitReader(raw, budget.Bytes+1), damaged, func(plain io.Reader) (err error) {
		blob, err = store.PutLayer(ctx, plain, budget)
		return err
	})
	return blob, err
}

func damaged(err error) error {
	if _, shown := problem.As(err); shown {
		return err
	}
	return invalid("the archive is damaged or cut short (%s); send it again", withoutAddresses(err))
}
