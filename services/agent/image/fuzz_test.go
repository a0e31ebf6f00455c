package image

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// FuzzIndex reads an index as a manifest too, which is a part of one.
func FuzzIndex(f *testing.F) {
	digest := chunks.Digest(sha256.Sum256([]byte("data"))).String()
	file := File{Bytes: 4100, Chunks: []Chunk{{0, 4, digest}, {4096, 4, digest}}}
	sound, err := json.Marshal(Index{Manifest: Manifest{Version: FormatVersion, Build: "b", Files: map[string]File{"disk.ext4": file, "memory.raw": {Bytes: 9}}}})
	require.NoError(f, err)
	fuzzseed.Add(f, sound, bytes.Replace(sound, []byte("disk.ext4"), []byte("../disk"), 1), []byte(`{"files":[],"version":2}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, encoded []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, manifestFile), encoded, 0o600))
		opened, openErr := Open(dir)
		index, err := ReadIndex(encoded, false)
		for _, err := range []error{openErr, err} {
			require.True(t, err == nil || problem.Is(err, problem.SnapshotDamaged) || problem.Is(err, problem.SnapshotIncompatible), "%v", err)
		}
		require.Equal(t, problem.Is(openErr, problem.SnapshotIncompatible), problem.Is(err, problem.SnapshotIncompatible))
		if err != nil {
			return
		}
		require.Equal(t, index.Shape, opened.Shape)
		require.Equal(t, "/builds", filepath.Dir(filepath.Join("/builds", cmp.Or(index.Build, "none"))))
		for name, file := range index.Files {
			require.Equal(t, dir, filepath.Dir(opened.Path(name)))
			require.NotEqual(t, manifestFile, name)
			borders, total := []int64{0}, int64(0)
			for _, chunk := range file.Chunks {
				borders, total = append(borders, chunk.Offset, chunk.Offset+chunk.Bytes), total+chunk.Bytes
			}
			require.True(t, slices.IsSorted(append(borders, file.Bytes, maxFileBytes)), "chunks overlap, or leave their file")
			require.Equal(t, total, file.DataBytes)
		}
		written, err := json.Marshal(index)
		require.NoError(t, err)
		again, err := ReadIndex(written, false)
		require.NoError(t, err)
		require.Equal(t, index.Manifest, again.Manifest)
	})
}
