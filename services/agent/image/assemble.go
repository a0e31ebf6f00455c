package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
)

// Seed is a file on the host that never changes, and may hold chunks of an image.
type Seed struct {
	Path string
	File
}

// SeedAt reads a file, once in this process's life, to learn its chunks.
func SeedAt(ctx context.Context, path string) (Seed, error) {
	file, err := checksum(ctx, path)
	return Seed{path, file}, err
}

// Seeds returns the files of a sealed image.
func (i *Image) Seeds() (seeds []Seed) {
	for name, file := range i.Files {
		seeds = append(seeds, Seed{i.Path(name), file})
	}
	return seeds
}

// ID names a file's contents.
func (f File) ID() string {
	encoded, _ := json.Marshal(f) // Numbers and strings always encode.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// Supply is where an image's data comes from.
type Supply struct {
	Seeds []Seed
	// Download fetches the chunks that no seed has, which take so many bytes on the disk. It checks each.
	Download func(ctx context.Context, digests []chunks.Digest, bytes int64, take func(chunks.Digest, []byte) error) error
}

// Assemble makes the sealed image in dir, which must not exist. If it fails, nothing is left there.
func (x *Index) Assemble(ctx context.Context, dir string, supply Supply) (_ *Image, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	made := &Image{Dir: dir, Manifest: x.Manifest}
	wanted, opened := map[chunks.Digest][]place{}, files{}
	defer opened.close()
	for name, file := range x.Files {
		path := made.Path(name)
		if linkTwin(ctx, supply.Seeds, file, path) {
			continue
		}
		if opened[path], err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return nil, err
		}
		if err := opened[path].Truncate(file.Bytes); err != nil {
			return nil, err
		}
		file.locate(path, wanted)
	}
	if err := opened.fillFromSeeds(ctx, supply.Seeds, wanted); err != nil {
		return nil, err
	}
	var bytes int64
	for _, places := range wanted {
		for _, to := range places {
			bytes += to.length
		}
	}
	err = supply.Download(ctx, inOrder(wanted), bytes, func(digest chunks.Digest, data []byte) error {
		return opened.write(wanted[digest], data)
	})
	if err != nil {
		return nil, err
	}
	for name, file := range x.Files {
		if written := opened[made.Path(name)]; written != nil {
			key, err := versionOf(written)
			if err != nil {
				return nil, err
			}
			remember(key, file)
		}
	}
	made.Files = maps.Clone(x.Files)
	delete(made.Files, RootFile)
	return made, made.Seal(ctx)
}

// linkTwin links a seed that is the very file, whose cached pages the image then shares.
func linkTwin(ctx context.Context, seeds []Seed, file File, path string) bool {
	for _, seed := range seeds {
		if !seed.same(file) || os.Link(seed.Path, path) != nil {
			continue
		}
		if found, err := checksum(ctx, path); err == nil && found.same(file) {
			return true
		}
		_ = os.Remove(path) // Making the file fails if this did.
	}
	return false
}

func (f File) same(other File) bool {
	return f.Bytes == other.Bytes && slices.Equal(f.Chunks, other.Chunks)
}

// files are the ones being written, by path.
type files map[string]*os.File

func (f files) close() {
	for _, file := range f {
		_ = file.Close() // Sealing has flushed it, or it is not wanted.
	}
}

func (f files) write(places []place, data []byte) error {
	for _, to := range places {
		if to.length != int64(len(data)) {
			return errBadIndex
		}
		if _, err := f[to.path].WriteAt(data, to.offset); err != nil {
			return err
		}
	}
	return nil
}

// fillFromSeeds takes out of wanted the chunks that it finds. A seed may be damaged, or gone.
func (f files) fillFromSeeds(ctx context.Context, seeds []Seed, wanted map[chunks.Digest][]place) error {
	buffer := make([]byte, chunkBytes)
	for _, seed := range seeds {
		held := map[chunks.Digest][]place{}
		seed.locate(seed.Path, held)
		maps.DeleteFunc(held, func(digest chunks.Digest, _ []place) bool { return wanted[digest] == nil })
		source, err := os.Open(seed.Path)
		if err != nil {
			continue
		}
		defer source.Close()
		for _, digest := range inOrder(held) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			from := held[digest][0]
			read, _ := source.ReadAt(buffer[:max(0, min(from.length, chunkBytes))], from.offset) // A short read fails the check.
			if sha256.Sum256(buffer[:read]) != digest {
				continue
			}
			for _, to := range wanted[digest] {
				shared := &unix.FileCloneRange{Src_fd: int64(source.Fd()), Src_offset: uint64(from.offset), Src_length: uint64(read), Dest_offset: uint64(to.offset)}
				// Only whole blocks can be shared.
				if to.length == int64(read) && to.length%4096 == 0 && unix.IoctlFileCloneRange(int(f[to.path].Fd()), shared) == nil {
					continue
				}
				if err := f.write([]place{to}, buffer[:read]); err != nil {
					return err
				}
			}
			delete(wanted, digest)
		}
	}
	return nil
}
