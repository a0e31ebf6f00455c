package image

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noise(seed byte, length int) []byte {
	data := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// cutOf writes the zeros of data as holes, or else as they are.
func cutOf(t *testing.T, name string, data []byte, holes bool) File {
	file, err := os.Create(filepath.Join(t.TempDir(), name))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(int64(len(data))))
	for at := 0; at < len(data); at += 4096 {
		if page := data[at:min(at+4096, len(data))]; !holes || !allZero(page) {
			_, err := file.WriteAt(page, int64(at))
			require.NoError(t, err)
		}
	}
	sums, err := checksum(t.Context(), file.Name())
	require.NoError(t, err)
	return sums
}

func TestChunksCoverAllButZerosWhereverTheHolesAre(t *testing.T) {
	for seed := range byte(6) {
		random, data := rand.New(rand.NewPCG(uint64(seed), 0)), []byte{}
		for part := range seed {
			data = slices.Concat(data, make([]byte, random.IntN(3<<20)), noise(seed+10*part, random.IntN(2<<20)), make([]byte, random.IntN(9000)))
		}
		for _, name := range []string{"disk.tar", "disk.ext4"} {
			sums := cutOf(t, name, data, true)
			require.Equal(t, sums, cutOf(t, name, data, false), "seed %d", seed)
			rest := slices.Clone(data)
			for _, chunk := range sums.Chunks {
				piece := rest[chunk.Offset:][:chunk.Bytes]
				require.False(t, allZero(piece))
				require.Equal(t, fmt.Sprintf("%x", sha256.Sum256(piece)), chunk.SHA256)
				clear(piece)
			}
			require.True(t, slices.Equal(rest, make([]byte, len(rest))), "seed %d", seed)
		}
	}
}

func TestAnInsertionChangesLittleOfAStream(t *testing.T) {
	data := noise(1, 16<<20)
	before := cutOf(t, "disk.tar", data, false)
	assert.Equal(t, []int64{840704, 264192}, []int64{before.Chunks[0].Bytes, before.Chunks[1].Bytes}, "the cuts are a part of the format")
	var changed int64
	for _, chunk := range cutOf(t, "disk.tar", slices.Insert(data, 1024, noise(2, 1536)...), false).Chunks {
		if !slices.ContainsFunc(before.Chunks, func(old Chunk) bool { return old.SHA256 == chunk.SHA256 }) {
			changed += chunk.Bytes
		}
	}
	assert.Less(t, changed, int64(2<<20))
}
