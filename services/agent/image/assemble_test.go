package image

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// packed makes an image whose files have a chunk of each letter, where a dot is a hole, and then a short tail.
func packed(t *testing.T, files map[string]string) (*Image, chunks.State) {
	made := &Image{Dir: t.TempDir(), Manifest: Manifest{Build: "build"}}
	for name, letters := range files {
		file, err := os.Create(made.Path(name))
		require.NoError(t, err)
		for at, letter := range []byte(letters) {
			if letter != '.' {
				_, err = file.WriteAt(bytes.Repeat([]byte{letter}, chunkBytes), int64(at)*chunkBytes)
				require.NoError(t, err)
			}
		}
		_, err = file.WriteAt([]byte("tail"), int64(len(letters))*chunkBytes)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	require.NoError(t, made.Seal(t.Context()))
	state, err := made.Pack(t.Context(), nil)
	require.NoError(t, err)
	return made, state
}

// assemble also returns the first byte of each chunk that had to be downloaded.
func assemble(t *testing.T, state chunks.State, diskOnly bool, seeds ...Seed) (made *Image, downloaded string) {
	index, err := ReadIndex(state.Index, diskOnly)
	require.NoError(t, err)
	made, err = index.Assemble(t.Context(), filepath.Join(t.TempDir(), "image"), Supply{
		Seeds: seeds,
		Download: func(_ context.Context, digests []chunks.Digest, _ int64, take func(chunks.Digest, []byte) error) error {
			for _, digest := range digests {
				data, err := state.Read(digest)
				require.NoError(t, err)
				downloaded += string(data[:1])
				require.NoError(t, take(digest, data))
			}
			return nil
		},
	})
	require.NoError(t, err)
	return made, downloaded
}

func requireSameFiles(t *testing.T, want, found *Image, names ...string) {
	t.Helper()
	there, err := found.names()
	require.NoError(t, err)
	require.ElementsMatch(t, names, there)
	for _, name := range names {
		original, err := os.ReadFile(want.Path(name))
		require.NoError(t, err)
		copied, err := os.ReadFile(found.Path(name))
		require.NoError(t, err)
		require.True(t, bytes.Equal(original, copied), name)
	}
}

func TestAnImageIsAssembledFromItsChunks(t *testing.T) {
	source, state := packed(t, map[string]string{"disk.ext4": "a....\x00b", "memory.raw": "aca", RootFile: "r"})
	assert.NotContains(t, source.Files, RootFile)

	whole, downloaded := assemble(t, state, false)
	assert.ElementsMatch(t, []byte("abcrt"), []byte(downloaded))
	requireSameFiles(t, source, whole, "disk.ext4", "memory.raw", RootFile)
	assert.Equal(t, source.Manifest, whole.Manifest)
	var stat syscall.Stat_t
	require.NoError(t, syscall.Stat(whole.Path("disk.ext4"), &stat))
	assert.Less(t, stat.Blocks*512, int64(3*chunkBytes), "holes and zeros stay holes")

	disk, downloaded := assemble(t, state, true)
	assert.ElementsMatch(t, []byte("abt"), []byte(downloaded))
	requireSameFiles(t, source, disk, "disk.ext4")
	assert.False(t, disk.HasMemory())
}

func TestSeedsAreUsedAsFarAsTheyAreSound(t *testing.T) {
	source, state := packed(t, map[string]string{"disk.ext4": "abc", "memory.raw": "m", "memory-more.raw": "n"})
	relative, _ := packed(t, map[string]string{"disk.ext4": "bxa", "twin.raw": "m", "rotten.raw": "n"})
	require.NoError(t, os.WriteFile(relative.Path("rotten.raw"), []byte("rot"), 0o600))
	made, downloaded := assemble(t, state, false, append(relative.Seeds(), Seed{Path: "gone", File: source.Files["disk.ext4"]})...)
	assert.Equal(t, "cn", downloaded)
	requireSameFiles(t, source, made, "disk.ext4", "memory.raw", "memory-more.raw")
	twin, err := os.Stat(relative.Path("twin.raw"))
	require.NoError(t, err)
	memory, err := os.Stat(made.Path("memory.raw"))
	require.NoError(t, err)
	assert.True(t, os.SameFile(twin, memory))
}

func TestABadIndexIsRefused(t *testing.T) {
	_, state := packed(t, map[string]string{"disk.ext4": "a"})
	changed := func(old, replacement string) []byte {
		require.Contains(t, string(state.Index), old)
		return []byte(strings.Replace(string(state.Index), old, replacement, 1))
	}
	for _, change := range [][2]string{
		{`"disk.ext4":`, `"../disk.ext4":`}, {`"disk.ext4":`, `".uploaded":`}, {`"disk.ext4":`, `"manifest.json":`}, {`"disk.ext4":`, `"":`},
		{`"offset":1048576`, `"offset":1048577`}, {`"offset":1048576`, `"offset":9`}, {`"offset":0`, `"offset":-1`}, {`"bytes":4,`, `"bytes":0,`},
		{`"sha256":"`, `"sha256":"0`}, {`"bytes":`, `"bytes":-`}, {`"files"`, `"flies"`},
		{`"build":"`, `"build":"../`}, {`{`, ``},
	} {
		_, err := ReadIndex(changed(change[0], change[1]), false)
		assert.True(t, problem.Is(err, problem.SnapshotDamaged), "%v: %v", change, err)
	}
	_, err := ReadIndex(changed(`"version":1`, `"version":2`), false)
	assert.True(t, problem.Is(err, problem.SnapshotIncompatible), "%v", err)

	index, err := ReadIndex(state.Index, false)
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "image")
	_, err = index.Assemble(t.Context(), dir, Supply{Download: func(_ context.Context, digests []chunks.Digest, _ int64, take func(chunks.Digest, []byte) error) error {
		return take(digests[0], []byte("too short for its place"))
	}})
	assert.True(t, problem.Is(err, problem.SnapshotDamaged), "%v", err)
	assert.NoDirExists(t, dir)
}
