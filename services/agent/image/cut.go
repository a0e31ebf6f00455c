package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
)

// How files are cut is a part of the format: a change here makes every sealed image fail its check.
const (
	chunkBytes = chunks.MaxBytes
	// A stream is cut after one in so many blocks, by their contents, but not before leastBytes.
	blockBytes, cutOneIn, leastBytes = 512, 512, 128 << 10
)

// isStream tells a file in which an insertion moves all that follows, such as a tar or a list of pages, from an image of
// a disk or of memory. Were a stream cut at fixed places, two saves would have next to no chunk in common.
func isStream(path string) bool {
	return !slices.Contains([]string{".raw", ".ext4", ".erofs"}, filepath.Ext(path))
}

var (
	zeros      [chunkBytes]byte
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func allZero(data []byte) bool { return bytes.Equal(data, zeros[:len(data)]) }

// cutFixed and cutStream tell how much of data, a chunk's worth or the end of a file, to pass, and how much of that is a
// chunk. The rest is zeros.
func cutFixed(data []byte) (passed, chunk int) {
	if allZero(data) {
		return len(data), 0
	}
	return len(data), len(data)
}

func cutStream(data []byte) (passed, chunk int) {
	for block := range slices.Chunk(data, blockBytes) {
		zero := allZero(block)
		if !zero && chunk == 0 && passed > 0 {
			break
		}
		if passed += len(block); !zero {
			if chunk = passed; chunk >= leastBytes && crc32.Checksum(block, castagnoli)%cutOneIn == 0 {
				break
			}
		}
	}
	return passed, chunk
}

// readChunks gives the same answer wherever the file has holes in place of zeros.
func readChunks(ctx context.Context, file *os.File, size int64, stream bool) (File, error) {
	cut, unit, bufferBytes := cutFixed, int64(chunkBytes), int64(chunkBytes)
	if stream {
		cut, unit, bufferBytes = cutStream, blockBytes, 4*chunkBytes
	}
	sums, buffer := File{Bytes: size}, make([]byte, min(bufferBytes, size))
	var ahead []byte
	for offset := int64(0); offset < size && ctx.Err() == nil; {
		if int64(len(ahead)) < min(chunkBytes, size-offset) {
			data, err := file.Seek(offset, unix.SEEK_DATA)
			if errors.Is(err, unix.ENXIO) {
				break
			} else if err != nil {
				return File{}, err
			}
			offset = max(offset, data-data%unit)
			read, err := file.ReadAt(buffer, offset)
			if err != nil && !errors.Is(err, io.EOF) {
				return File{}, err
			}
			ahead = buffer[:read]
		}
		passed, length := cut(ahead[:min(len(ahead), chunkBytes)])
		if length > 0 {
			sum := sha256.Sum256(ahead[:length])
			sums.Chunks = append(sums.Chunks, Chunk{Offset: offset, Bytes: int64(length), SHA256: hex.EncodeToString(sum[:])})
			sums.DataBytes += int64(length)
		}
		offset, ahead = offset+int64(passed), ahead[passed:]
	}
	return sums, ctx.Err()
}
