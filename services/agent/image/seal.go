package image

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxRemembered = 4096

// File is the checksum of one of an image's files.
type File struct {
	Bytes int64 `json:"bytes"`
	// DataBytes is the size of the chunks.
	DataBytes int64 `json:"data_bytes"`
	// Chunks are in order, and all between them is zeros.
	Chunks []Chunk `json:"chunks"`
}

// Chunk is a part of a file.
type Chunk struct {
	Offset int64  `json:"offset"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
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
		case !slices.Equal(found.Chunks, want.Chunks):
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
	stream        bool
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
	if sums, err = readChunks(ctx, file, key.size, key.stream); err != nil {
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
	return version{device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim, stream: isStream(file.Name())}, err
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
