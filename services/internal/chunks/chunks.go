// Package chunks moves saved states between a host and the object store, as compressed pieces that go by the digest of
// their contents. A state is an index, which is stored like any other chunk, and the chunks that it lists.
package chunks

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// MaxBytes bounds a chunk of data, and MaxIndexBytes an index.
	MaxBytes, MaxIndexBytes = 1 << 20, 64 << 20
	// MaxPerState bounds the different chunks of one state, and MaxPerCall the links that are asked for at once.
	MaxPerState, MaxPerCall = 1 << 19, 64

	// version is that of keys, and of the objects' names and encoding.
	version = "v1"
)

// ErrDamaged means that an object is not the chunk that it is named for.
var ErrDamaged = errors.New("does not match its checksum")

// Digest is the SHA-256 of a chunk before compression.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// ParseDigest reads what String wrote.
func ParseDigest(text string) (digest Digest, ok bool) {
	raw, _ := hex.DecodeString(text) // What is not hexadecimal fails the comparison.
	copy(digest[:], raw)
	return digest, digest.String() == text
}

// Name returns a chunk's name in the store. Tenants share none.
func Name(tenantID string, digest Digest) string {
	return fmt.Sprintf("%s/tenants/%s/%s.zst", version, tenantID, digest)
}

// Key names a stored state.
type Key struct {
	TenantID string
	// OwnerID is the sandbox's, the snapshot's or the volume's.
	OwnerID string
	// Epoch is the one at which a sandbox was paused.
	Epoch uint64
	Index Digest
}

func (k Key) String() string {
	return fmt.Sprintf("%s/%s/%s/%d/%s", version, k.TenantID, k.OwnerID, k.Epoch, k.Index)
}

// ParseKey reads what String wrote.
func ParseKey(text string) (key Key, err error) {
	if parts := strings.Split(text, "/"); len(parts) == 5 {
		key.TenantID, key.OwnerID = parts[1], parts[2]
		key.Epoch, _ = strconv.ParseUint(parts[3], 10, 63) // What is malformed fails the comparison.
		key.Index, _ = ParseDigest(parts[4])
	}
	if key.String() != text {
		return Key{}, problem.New(problem.SnapshotIncompatible, "the saved state is stored in a format that this host cannot read; upgrade the host")
	}
	return key, nil
}

// These fail only for a bad option.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		made, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(uploadSlots), zstd.WithWindowSize(MaxBytes), zstd.WithLowerEncoderMem(true))
		return made
	})
	dataDecoder, indexDecoder = newDecoder(MaxBytes), newDecoder(MaxIndexBytes)
)

func newDecoder(limit uint64) func() *zstd.Decoder {
	return sync.OnceValue(func() *zstd.Decoder {
		made, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limit))
		return made
	})
}

// Decode returns the chunk in an object, or ErrDamaged, or the reader's error. The limit is MaxBytes or MaxIndexBytes.
func Decode(object io.Reader, digest Digest, limit int64) ([]byte, error) {
	encoded, err := io.ReadAll(io.LimitReader(object, limit+limit/64))
	if err != nil {
		return nil, err
	}
	decoder := dataDecoder
	if limit > MaxBytes {
		decoder = indexDecoder
	}
	data, err := decoder().DecodeAll(encoded, nil)
	if err != nil || sha256.Sum256(data) != digest {
		return nil, ErrDamaged
	}
	return data, nil
}
