package dockerfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/imagestore"
)

const (
	deleteTimeout = time.Minute
	// emptyLayerBytes is the size of a tar with no entry.
	emptyLayerBytes = 1024
)

// workshop is a build's sandbox. There is one at a time, so a build takes no more of its tenant's quota than that.
type workshop struct {
	job   *buildjob.Job
	blobs *openBlobs

	sandboxID string
	// key names the state that the sandbox's files are in.
	key    string
	budget *imagestore.Budget
	mounts int
}

// perform carries out an action on a state, and returns its layer, or nil if it changed nothing.
func (w *workshop) perform(ctx context.Context, on state, work action) (*imagestore.Blob, error) {
	if w.sandboxID == "" || w.key != on.key {
		if err := w.start(ctx, on); err != nil {
			return nil, err
		}
	}
	if err := work.perform(ctx, w); err != nil {
		return nil, err
	}
	var layer imagestore.Blob
	err := w.job.Ops.TakeLayer(ctx, w.job.Who, w.sandboxID, func(changes io.Reader) (err error) {
		layer, err = w.job.Store.PutLayer(ctx, changes, w.budget)
		return err
	})
	if err != nil || layer.Size <= emptyLayerBytes {
		return nil, err
	}
	return &layer, nil
}

func (w *workshop) start(ctx context.Context, at state) (err error) {
	w.stop(ctx)
	w.budget = w.job.Limits.Budget()
	if err := w.job.Store.Check(ctx, w.budget, at.layers...); err != nil {
		return err
	}
	// Hosts have probably prepared the image that the stage began with.
	image := at.image
	if image.Digest == "" || len(image.Layers) != len(at.layers) {
		if image, err = w.job.Store.PutImage(ctx, at.layers, imagestore.Image{}.Config); err != nil {
			return err
		}
	}
	if w.sandboxID, err = w.job.Start(ctx, image); err != nil {
		return err
	}
	return w.job.Ops.MarkLayer(ctx, w.job.Who, w.sandboxID)
}

// stop deletes the sandbox, even if ctx has ended. If that fails, the build's end does it.
func (w *workshop) stop(ctx context.Context) {
	if w.sandboxID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	if err := w.job.Ops.DeleteSandbox(ctx, w.job.Who, w.sandboxID); err != nil {
		slog.WarnContext(ctx, "could not delete a build's sandbox", "build", w.job.ID, "sandbox", w.sandboxID, "error", err)
	}
	w.sandboxID = ""
}

// place sends the sandbox the tar that write makes.
func (w *workshop) place(ctx context.Context, at ops.Placement, write func(io.Writer) error) error {
	return pipe(write, func(archive io.Reader) error {
		return w.job.Ops.PlaceFiles(ctx, w.job.Who, w.sandboxID, at, archive)
	})
}

// pipe gives consume what write makes. The failure of write comes first, since it is the cause of the other's.
func pipe(write func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(writer, 256<<10)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		_ = writer.CloseWithError(err)
		written <- err
	}()
	consumed := consume(reader)
	_ = reader.Close()
	if err := <-written; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return consumed
}

// openBlobs are those that a build's trees read from, for as long as it runs.
type openBlobs struct {
	store   imagestore.Store
	readers map[imagestore.Blob]imagestore.Reader
}

func (o *openBlobs) read(ctx context.Context, blob imagestore.Blob, add func(context.Context, io.ReaderAt) error) error {
	if o.readers[blob] == nil {
		reader, err := o.store.Open(blob.Digest)
		if err != nil {
			return err
		}
		put(&o.readers, blob, reader)
	}
	return add(ctx, o.readers[blob])
}

// tree returns the files of an image.
func (o *openBlobs) tree(ctx context.Context, layers ...imagestore.Blob) (*filetree.Node, error) {
	root := filetree.New()
	for _, layer := range layers {
		if err := o.read(ctx, layer, root.AddLayer); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (o *openBlobs) close() {
	for _, reader := range o.readers {
		_ = reader.Close() // It was only read.
	}
}
