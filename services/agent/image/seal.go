package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	chunkBytes    = chunks.MaxBytes
	maxRemembered = 4096
)

// File is the checksum of one of an image's files.
type File struct {
	Bytes int64 `json:"bytes"`
	// DataBytes leaves out the chunks that hold only zeros.
	DataBytes int64 `json:"data_bytes"`
	// Chunks has the SHA-256 of each mebibyte that is not all zeros, by its index.
	Chunks map[int64]string `json:"chunks"`
}

// Seal gives the image checksums if it has none, and makes it durable where it is.
func (i *Image) Seal(ctx context.Context) error {
	names, err := i.names()
	if err != nil {
		return err
	}
	files := make([]File, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for at, name := range names {
		group.Go(func() error { return durable.Sync(i.Path(name)) })
		if !i.Sealed() && name != RootFile {
			group.Go(func() (err error) {
				files[at], err = checksum(ctx, i.Path(name))
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if !i.Sealed() {
		i.Files = map[string]File{}
		for at, name := range names {
			i.Files[name] = files[at]
		}
		delete(i.Files, RootFile)
	}
	if err := i.writeManifest(durable.WriteFile); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(i.Dir))
}

// Verify checks a sealed image against its checksums.
func (i *Image) Verify(ctx context.Context) error {
	for name, want := range i.Files {
		found, err := checksum(ctx, i.Path(name))
		var fault string
		switch {
		case errors.Is(err, fs.ErrNotExist):
			fault = "is missing"
		case errors.Is(err, syscall.EIO):
			fault = "cannot be read"
		case err != nil:
			return err
		case found.Bytes != want.Bytes:
			fault = "has the wrong size"
		case !maps.Equal(found.Chunks, want.Chunks):
			fault = "does not match its checksum"
		default:
			continue
		}
		if strings.HasPrefix(name, MemoryPrefix) {
			fault += `; "memory": false starts from the disk alone`
		}
		return problem.New(problem.SnapshotDamaged, "the saved state is damaged: its file %q %s", name, fault)
	}
	return nil
}

// version changes when a file is written or replaced.
type version struct {
	device, inode uint64
	size          int64
	modified      syscall.Timespec
}

// remembered lets a start cost the same whatever the image's size: this process reads each version of a file once.
var remembered = struct {
	sync.Mutex
	files map[version]File
}{files: map[version]File{}}

func checksum(ctx context.Context, path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	key, err := versionOf(file)
	if err != nil {
		return File{}, err
	}
	remembered.Lock()
	sums, found := remembered.files[key]
	remembered.Unlock()
	if found {
		return sums, nil
	}
	if sums, err = readChunks(ctx, file, key.size); err != nil {
		return File{}, err
	}
	if !onlyForMemory(filepath.Base(path)) {
		// A disk is cloned before use, and a clone shares no cached pages.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
	remember(key, sums)
	return sums, nil
}

func versionOf(file *os.File) (version, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(int(file.Fd()), &stat)
	return version{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim}, err
}

func remember(key version, sums File) {
	remembered.Lock()
	defer remembered.Unlock()
	for old := range remembered.files {
		if len(remembered.files) < maxRemembered {
			break
		}
		delete(remembered.files, old)
	}
	remembered.files[key] = sums
}

var zeros [chunkBytes]byte

func readChunks(ctx context.Context, file *os.File, size int64) (File, error) {
	sums := File{Bytes: size, Chunks: map[int64]string{}}
	buffer := make([]byte, chunkBytes)
	for offset := int64(0); offset < size && ctx.Err() == nil; offset += chunkBytes {
		data, err := file.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		} else if err != nil {
			return File{}, err
		}
		offset = data - data%chunkBytes
		read, err := file.ReadAt(buffer, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return File{}, err
		}
		if !bytes.Equal(buffer[:read], zeros[:read]) {
			sum := sha256.Sum256(buffer[:read])
			sums.Chunks[offset/chunkBytes] = hex.EncodeToString(sum[:])
			sums.DataBytes += int64(read)
		}
	}
	return sums, ctx.Err()
}
