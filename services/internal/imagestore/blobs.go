package imagestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Blob is a stored file.
type Blob struct {
	Digest v1.Hash
	Size   int64
}

// Reader reads a blob in order or at random.
type Reader interface {
	io.ReadSeekCloser
	io.ReaderAt
}

// Put stores contents as they are.
func (s Store) Put(ctx context.Context, contents io.Reader) (Blob, error) {
	return s.write(ctx, func(file io.Writer) error {
		_, err := io.Copy(file, contents)
		return err
	})
}

// write stores what fill writes, unless it fails.
func (s Store) write(ctx context.Context, fill func(io.Writer) error) (Blob, error) {
	file, err := s.newPartial()
	if err != nil {
		return Blob{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sum := sha256.New()
	if err := fill(io.MultiWriter(&growth{store: s}, file, sum)); err != nil {
		return Blob{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, file.Sync()); err != nil {
		return Blob{}, err
	}
	blob := Blob{Digest: v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}, Size: size}
	if err := s.hold(ctx, "", blob); err != nil {
		return Blob{}, err
	}
	if s.sink != nil {
		if err := s.send(ctx, blob, file); err != nil {
			return Blob{}, err
		}
	}
	if err := os.Rename(file.Name(), s.path(blob.Digest)); err != nil {
		return Blob{}, err
	}
	return blob, errors.Join(durable.Sync(s.blobsDir()), s.Trim())
}

func (s Store) newPartial() (*os.File, error) {
	if err := errors.Join(os.MkdirAll(s.blobsDir(), 0o700), os.MkdirAll(s.partialDir(), 0o700)); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.partialDir(), "")
}

// checkEachBytes is how much of a blob is written between two looks at the room for it.
const checkEachBytes = 16 << 20

// growth stops a blob that has no room, which its Hold would do only once all of it is on the disk.
type growth struct {
	store            Store
	bytes, nextCheck int64
}

func (g *growth) Write(data []byte) (int, error) {
	if g.bytes += int64(len(data)); g.bytes < g.nextCheck {
		return len(data), nil
	}
	g.nextCheck = g.bytes + checkEachBytes
	var disk syscall.Statfs_t
	if err := syscall.Statfs(g.store.Dir, &disk); err == nil && int64(disk.Bavail)*disk.Bsize>>20 < g.store.ReserveMiB {
		if g.store.Source != nil {
			return 0, problem.New(problem.NoCapacity, "the disk that holds copies of templates is full; try again, or tell the operator")
		}
		return 0, problem.New(problem.NoCapacity, "the store of images is full; delete uploads and versions, or tell the operator")
	}
	if g.store.Allow != nil && g.bytes >= checkEachBytes {
		if err := g.store.Allow(g.bytes); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Open opens a blob without checking it. The error for a missing one is fs.ErrNotExist.
func (s Store) Open(digest v1.Hash) (_ Reader, err error) {
	var file *os.File
	if s.Source != nil {
		file, err = s.openCopy(digest)
	} else if file, err = os.Open(s.path(digest)); errors.Is(err, fs.ErrNotExist) {
		err = missingBlob(digest, err)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Has reports whether a blob is stored. A copy in the cache does not count.
func (s Store) Has(digest v1.Hash) (bool, error) {
	if s.Source != nil {
		ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
		defer cancel()
		return s.Source.HasBlob(ctx, digest.String())
	}
	_, err := os.Stat(s.path(digest))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Read gives a blob to consume, and then fails if the blob does not match its digest.
func (s Store) Read(digest v1.Hash, consume func(io.Reader) error) error {
	file, err := s.Open(digest)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	if err := consume(io.TeeReader(file, sum)); err != nil {
		return err
	}
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != digest.Hex {
		if s.Source != nil {
			_ = os.Remove(s.path(digest)) // The next read fetches it again.
		}
		return changedBlob(digest)
	}
	return nil
}

func missingBlob(digest v1.Hash, cause error) error {
	return fmt.Errorf("%w: %w", problem.New(problem.RuntimeFailed, damagedBlob, digest, "is missing"), cause)
}

func changedBlob(digest v1.Hash) error {
	return problem.New(problem.RuntimeFailed, damagedBlob, digest, "does not match its checksum")
}

const damagedBlob = "the template is damaged in the object store: its part %s %s; tell the operator"

// Remove removes a blob if it is there.
func (s Store) Remove(digest v1.Hash) error {
	if s.sink != nil {
		ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
		defer cancel()
		if err := s.sink.Delete(ctx, ObjectName(digest.String())); err != nil {
			return err
		}
	}
	if err := os.Remove(s.path(digest)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveUnfinished removes what writers that died have left, taking for dead one that has written nothing for so long.
func (s Store) RemoveUnfinished(idle time.Duration) error {
	entries, err := os.ReadDir(s.partialDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > idle {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.partialDir(), entry.Name())))
		}
	}
	return err
}

func (s Store) partialDir() string { return filepath.Join(s.Dir, objectstore.PartialDir) }
func (s Store) blobsDir() string   { return filepath.Join(s.Dir, "blobs", "sha256") }

func (s Store) path(digest v1.Hash) string {
	return filepath.Join(s.Dir, "blobs", digest.Algorithm, digest.Hex)
}
