package chunks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	// So many chunks are under way on a host at once. Uploads have slots of their own, since nobody waits for them.
	uploadSlots, downloadSlots = 4, 16
	callTimeout                = time.Minute
)

// Client is a host's access to the store.
type Client struct {
	service            schedulerv1.ObjectServiceClient
	guest              objectstore.Guest
	uploads, downloads chan struct{}
}

// NewClient returns a client that gets its links from service. The folder is the store, or empty if that is S3.
func NewClient(service schedulerv1.ObjectServiceClient, folder string) *Client {
	return &Client{
		service: service, guest: objectstore.Guest{Folder: objectstore.Folder(folder)},
		uploads: make(chan struct{}, uploadSlots), downloads: make(chan struct{}, downloadSlots),
	}
}

// State is what to upload.
type State struct {
	OwnerID string
	Epoch   uint64
	Index   []byte
	// Chunks are those that the index lists, once each.
	Chunks []Digest
	// Read returns one of them. It is called only for those that the store lacks, and for several at once.
	Read func(Digest) ([]byte, error)
}

// Upload returns once the store has been seen to hold all of the state, and tells how much it had to send.
func (c *Client) Upload(ctx context.Context, state State) (key string, sentBytes int64, err error) {
	if len(state.Chunks) > MaxPerState || len(state.Index) > MaxIndexBytes {
		return "", 0, problem.New(problem.TooLarge, "the saved state has more than the %d chunks that the object store takes of one; pause or save with less data", MaxPerState)
	}
	index := Digest(sha256.Sum256(state.Index))
	begun, err := call(ctx, c.service.BeginUpload,
		&schedulerv1.BeginUploadRequest{OwnerId: state.OwnerID, Epoch: state.Epoch, Index: index[:], Chunks: toWire(state.Chunks)})
	if err != nil {
		return "", 0, err
	}
	key = begun.GetStoredKey()
	var sent atomic.Int64
	send := func(ctx context.Context, digest Digest, link objectstore.Link) (err error) {
		data := state.Index
		if digest != index {
			if data, err = state.Read(digest); err != nil {
				return err
			}
		}
		if sha256.Sum256(data) != digest {
			return problem.New(problem.SnapshotDamaged, "the saved state is damaged on its host: a part of it %s", ErrDamaged)
		}
		encoded := encoder().EncodeAll(data, nil)
		sent.Add(int64(len(encoded)))
		return c.guest.Put(ctx, link, encoded)
	}
	err = inBatches(ctx, c.uploads, append(slices.Clip(state.Chunks), index), func(ctx context.Context, batch []Digest) error {
		for round := 0; len(batch) > 0; round++ {
			lacking, err := call(ctx, c.service.SignUploads, &schedulerv1.SignUploadsRequest{StoredKey: key, Chunks: toWire(batch)})
			if err != nil {
				return err
			} else if round == 2 && len(lacking.GetLinks()) > 0 {
				return problem.New(problem.Unavailable, "the object store does not keep what this host sends; its operator must check that both use the same store")
			}
			batch = nil
			err = eachLink(lacking, func(digest Digest, link objectstore.Link) error {
				batch = append(batch, digest)
				return send(ctx, digest, link)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return "", sent.Load(), err
	}
	return key, sent.Load(), nil
}

// Index returns the index of a state, for a sandbox of the host's that needs it.
func (c *Client) Index(ctx context.Context, sandboxID string, key Key) (index []byte, err error) {
	err = c.download(ctx, sandboxID, []Digest{key.Index}, MaxIndexBytes, func(_ Digest, data []byte) error {
		index = data
		return nil
	})
	return index, err
}

// Download gives each chunk to take once it has been checked, several at once.
func (c *Client) Download(ctx context.Context, sandboxID string, digests []Digest, take func(Digest, []byte) error) error {
	return c.download(ctx, sandboxID, digests, MaxBytes, take)
}

func (c *Client) download(ctx context.Context, sandboxID string, digests []Digest, limit int64, take func(Digest, []byte) error) error {
	return inBatches(ctx, c.downloads, digests, func(ctx context.Context, batch []Digest) error {
		links, err := call(ctx, c.service.SignDownloads, &schedulerv1.SignDownloadsRequest{SandboxId: sandboxID, Chunks: toWire(batch)})
		if err != nil {
			return err
		}
		if len(links.GetLinks()) != len(batch) {
			return fmt.Errorf("the scheduler signed %d of %d links", len(links.GetLinks()), len(batch))
		}
		return eachLink(links, func(digest Digest, link objectstore.Link) error {
			data, err := c.get(ctx, digest, link, limit)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return c.damaged(ctx, sandboxID, digest, link, "is missing")
			case errors.Is(err, ErrDamaged):
				return c.damaged(ctx, sandboxID, digest, link, ErrDamaged.Error())
			case err != nil:
				return err
			}
			return take(digest, data)
		})
	})
}

func (c *Client) get(ctx context.Context, digest Digest, link objectstore.Link, limit int64) ([]byte, error) {
	object, err := c.guest.Get(ctx, link)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return Decode(object, digest, limit)
}

func (c *Client) damaged(ctx context.Context, sandboxID string, digest Digest, link objectstore.Link, fault string) error {
	_, err := call(ctx, c.service.ReportDamage, &schedulerv1.ReportDamageRequest{SandboxId: sandboxID, Chunk: digest[:]})
	slog.ErrorContext(ctx, "an object in the store "+fault, "object", link.Name, "reported", err == nil)
	return problem.New(problem.SnapshotDamaged, "the saved state is damaged in the object store: a part of it %s", fault)
}

// Kept returns those of the keys that the store is keeping for a sandbox or a snapshot.
func (c *Client) Kept(ctx context.Context, keys []string) (map[string]bool, error) {
	kept := map[string]bool{}
	for some := range slices.Chunk(keys, 10_000) {
		answer, err := call(ctx, c.service.ListKept, &schedulerv1.StoredKeys{Keys: some})
		if err != nil {
			return nil, err
		}
		for _, key := range answer.GetKeys() {
			kept[key] = true
		}
	}
	return kept, nil
}

// MemoryBuilds returns the memory builds that anything in the fleet may still need.
func (c *Client) MemoryBuilds(ctx context.Context) ([]string, error) {
	answer, err := call(ctx, c.service.ListMemoryBuilds, &schedulerv1.ListMemoryBuildsRequest{})
	return answer.GetMemoryBuilds(), err
}

// inBatches stops at the first failure. A batch takes its slot before its links are signed, so none expires in a queue.
func inBatches(ctx context.Context, slots chan struct{}, digests []Digest, work func(context.Context, []Digest) error) error {
	group, working := errgroup.WithContext(ctx)
	for batch := range slices.Chunk(digests, min(len(digests)/cap(slots)+1, MaxPerCall)) {
		select {
		case slots <- struct{}{}:
			group.Go(func() error {
				defer func() { <-slots }()
				return work(working, batch)
			})
		case <-working.Done():
		}
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func eachLink(links *schedulerv1.ChunkLinks, follow func(Digest, objectstore.Link) error) error {
	for _, signed := range links.GetLinks() {
		var digest Digest
		copy(digest[:], signed.GetChunk())
		if err := follow(digest, fromWire(signed.GetLink())); err != nil {
			return err
		}
	}
	return nil
}

func fromWire(link *schedulerv1.ObjectLink) objectstore.Link {
	return objectstore.Link{Name: link.GetName(), URL: link.GetUrl()}
}

func toWire(digests []Digest) [][]byte {
	wire := make([][]byte, len(digests))
	for i := range digests {
		wire[i] = digests[i][:]
	}
	return wire
}

var errNoScheduler = problem.New(problem.Unavailable, "the host cannot get access to the object store at present; try again")

// call gives a failure of the scheduler, or of the way to it, a problem that says to try again.
func call[Request, Response any](ctx context.Context, method func(context.Context, *Request) (*Response, error), request *Request) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := method(ctx, request)
	if shown, ok := problem.As(err); err != nil && (!ok || shown.Code == problem.Internal) {
		err = fmt.Errorf("%w: %s", errNoScheduler, err.Error())
	}
	return response, err
}
