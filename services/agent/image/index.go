package image

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// An index comes from another host, which may be in hostile hands.
const maxFiles, maxFileBytes = 64, 1 << 44

// Index describes an image in the object store. Its Files include the RootFile.
type Index struct {
	Manifest
	// Belongings is what else a paused sandbox takes to another host.
	Belongings json.RawMessage `json:"belongings,omitempty"`
}

// place is where a chunk lies.
type place struct {
	path           string
	offset, length int64
}

// locate adds the places of a file's chunks.
func (f File) locate(path string, places map[chunks.Digest][]place) {
	for _, chunk := range f.Chunks {
		digest, _ := chunks.ParseDigest(chunk.SHA256) // Nothing matches a malformed one.
		places[digest] = append(places[digest], place{path, chunk.Offset, chunk.Bytes})
	}
}

func (p place) read() ([]byte, error) {
	file, err := os.Open(p.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, p.offset, min(p.length, chunkBytes)))
}

// inOrder returns the chunks as they lie in the files, in which order disks read and write them best.
func inOrder(places map[chunks.Digest][]place) []chunks.Digest {
	return slices.SortedFunc(maps.Keys(places), func(a, b chunks.Digest) int {
		first, second := places[a][0], places[b][0]
		if first.path != second.path {
			return strings.Compare(first.path, second.path)
		}
		return int(first.offset - second.offset)
	})
}

// Pack returns the index and the chunks of a sealed image, whose folder must stay while they are read.
func (i *Image) Pack(ctx context.Context, belongings json.RawMessage) (chunks.State, error) {
	index := Index{Manifest: i.Manifest, Belongings: belongings}
	index.Files = maps.Clone(i.Files)
	if root, err := checksum(ctx, i.Path(RootFile)); err == nil {
		index.Files[RootFile] = root
	} else if !errors.Is(err, fs.ErrNotExist) {
		return chunks.State{}, err
	}
	places := map[chunks.Digest][]place{}
	for name, file := range index.Files {
		file.locate(i.Path(name), places)
	}
	encoded, err := json.Marshal(index)
	return chunks.State{Index: encoded, Chunks: inOrder(places), Read: func(digest chunks.Digest) ([]byte, error) {
		data, err := places[digest][0].read()
		if errors.Is(err, fs.ErrNotExist) {
			err = problem.New(problem.SnapshotDamaged, "the saved state is damaged on its host: its file %q is missing", filepath.Base(places[digest][0].path))
		}
		return data, err
	}}, err
}

var errBadIndex = problem.New(problem.SnapshotDamaged, "the saved state's index in the object store cannot be read")

// ReadIndex reads what Pack wrote. With diskOnly it leaves the memory out.
func ReadIndex(encoded []byte, diskOnly bool) (*Index, error) {
	index := &Index{}
	if err := decode(encoded, index, errBadIndex); err != nil {
		return nil, err
	}
	if len(index.Files) == 0 || len(index.Files) > maxFiles {
		return nil, errBadIndex
	}
	for name, file := range index.Files {
		if !plainName(name) || name == manifestFile || file.Bytes < 0 || file.Bytes > maxFileBytes {
			return nil, errBadIndex
		}
		file.DataBytes = 0
		var end int64
		for _, chunk := range file.Chunks {
			_, ok := chunks.ParseDigest(chunk.SHA256)
			if !ok || chunk.Bytes < 1 || chunk.Bytes > chunkBytes || chunk.Offset < end || chunk.Offset > file.Bytes-chunk.Bytes {
				return nil, errBadIndex
			}
			end, file.DataBytes = chunk.Offset+chunk.Bytes, file.DataBytes+chunk.Bytes
		}
		index.Files[name] = file
	}
	if index.Build != "" && !plainName(index.Build) {
		return nil, errBadIndex
	}
	if diskOnly {
		index.Build, index.Platform = "", ""
		maps.DeleteFunc(index.Files, func(name string, _ File) bool { return onlyForMemory(name) })
		if len(index.Files) == 0 {
			return nil, errDiskInMemory
		}
	}
	return index, nil
}

func plainName(name string) bool {
	return name != "" && name[0] != '.' && len(name) <= 255 && !strings.ContainsAny(name, "/\x00")
}
