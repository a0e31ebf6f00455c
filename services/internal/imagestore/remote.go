package imagestore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// cacheIdleTime is how long a copy outlives its last use, so that a deleted tenant's do not stay.
	cacheIdleTime = time.Hour
	fetchTimeout  = 15 * time.Minute
	askTimeout    = time.Minute
)

// Source is where the blobs are when a store's folder is only a cache.
type Source interface {
	// GetBlob returns a blob's compressed object, or fs.ErrNotExist.
	GetBlob(ctx context.Context, digest string) (io.ReadCloser, error)
	HasBlob(ctx context.Context, digest string) (bool, error)
}

// ObjectName returns the name of a blob in S3.
func ObjectName(digest string) string {
	return "v1/templates/" + strings.Replace(digest, ":", "/", 1) + ".zst"
}

// At returns the store with its blobs in the object store. Only S3 needs a folder for the cache.
func (s Store) At(config objectstore.Config, cacheDir string) (Store, error) {
	objects, err := config.Open()
	switch {
	case err != nil:
		return s, err
	case !config.S3():
		s.Dir = config.Location
		return s, nil
	case cacheDir == "":
		return s, errors.New("an object store in S3 needs a local folder for copies of templates; name one with --cache-dir")
	}
	return s.Behind(objects, cacheDir), nil
}

// Behind returns the store with its blobs in objects, compressed.
func (s Store) Behind(objects objectstore.Store, cacheDir string) Store {
	s.Dir, s.Source, s.sink = cacheDir, objectSource{objects}, objects
	return s
}

type objectSource struct{ objects objectstore.Store }

func (o objectSource) GetBlob(ctx context.Context, digest string) (io.ReadCloser, error) {
	return o.objects.Get(ctx, ObjectName(digest))
}

func (o objectSource) HasBlob(ctx context.Context, digest string) (bool, error) {
	return o.objects.Has(ctx, ObjectName(digest))
}

// send puts a blob that is in file into the sink, unless it is there.
func (s Store) send(ctx context.Context, blob Blob, file *os.File) error {
	name := ObjectName(blob.Digest.String())
	if has, err := s.sink.Has(ctx, name); has || err != nil {
		return err
	}
	compressed, err := s.newPartial()
	if err != nil {
		return err
	}
	defer os.Remove(compressed.Name())
	defer compressed.Close()
	encoder, err := zstd.NewWriter(io.MultiWriter(s.copyGrowth(), compressed),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	_, err = io.Copy(encoder, io.NewSectionReader(file, 0, blob.Size))
	if err := errors.Join(err, encoder.Close()); err != nil {
		return err
	}
	size, err := compressed.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return s.sink.Put(ctx, name, io.NewSectionReader(compressed, 0, size), size)
}

// copyGrowth watches the disk alone, since a copy costs no tenant anything.
func (s Store) copyGrowth() *growth {
	s.Allow = nil
	return &growth{store: s}
}

var fetching singleflight.Group

// openCopy opens the cache's copy of a blob, fetching it first if there is none.
func (s Store) openCopy(digest v1.Hash) (*os.File, error) {
	path := s.path(digest)
	for try := 0; ; try++ {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // For Trim. The open tells of a missing one.
		file, err := os.Open(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return file, err
		} else if try == 3 {
			return nil, problem.New(problem.Unavailable, "the cache of templates is too small for all that is being used at once; try again")
		}
		if _, err, _ := fetching.Do(path, func() (any, error) { return nil, s.fetch(digest) }); err != nil {
			return nil, err
		}
	}
}

func (s Store) fetch(digest v1.Hash) error {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	object, err := s.Source.GetBlob(ctx, digest.String())
	if errors.Is(err, fs.ErrNotExist) {
		return missingBlob(digest, err)
	} else if err != nil {
		return err
	}
	defer object.Close()
	file, err := s.newPartial()
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	decoder, err := zstd.NewReader(object, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return err
	}
	defer decoder.Close()
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(s.copyGrowth(), file, sum), decoder)
	_, ofDisk := errors.AsType[*fs.PathError](err)
	if _, ofStore := problem.As(err); ofStore || ofDisk {
		return err
	} else if err != nil || hex.EncodeToString(sum.Sum(nil)) != digest.Hex {
		return changedBlob(digest)
	}
	if err := errors.Join(file.Sync(), os.Chtimes(file.Name(), time.Time{}, time.Now())); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), s.path(digest)); err != nil {
		return err
	}
	return s.Trim()
}

// Trim removes the copies that have long been idle, and then the longest unused until the rest fit the cache. The last
// one used may be larger. Whoever has a copy open can still read it.
func (s Store) Trim() error {
	if s.Source == nil {
		return nil
	}
	entries, _ := os.ReadDir(s.blobsDir()) // There may be none yet.
	var copies []fs.FileInfo
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var err error
	room := s.CacheMiB << 20
	for at, info := range copies {
		if (at == 0 || info.Size() <= room) && time.Since(info.ModTime()) < cacheIdleTime {
			room -= info.Size()
		} else {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.blobsDir(), info.Name())))
		}
	}
	return err
}
