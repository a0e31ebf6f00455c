package imagestore_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func readBlob(store imagestore.Store, blob imagestore.Blob) (contents []byte, err error) {
	err = store.Read(blob.Digest, func(from io.Reader) (err error) {
		contents, err = io.ReadAll(from)
		return err
	})
	return contents, err
}

func TestTheCacheOfARemoteStoreIsBounded(t *testing.T) {
	objects := objectstore.Folder(t.TempDir())
	writer, reader := imagestore.Store{}.Behind(objects, t.TempDir()), imagestore.Store{CacheMiB: 2}.Behind(objects, t.TempDir())
	copyOf := func(blob imagestore.Blob) string {
		return filepath.Join(reader.Dir, "blobs", "sha256", blob.Digest.Hex)
	}
	var blobs []imagestore.Blob
	for _, contents := range []string{strings.Repeat("a", 1<<20), strings.Repeat("b", 1<<20), strings.Repeat("c", 1<<20), strings.Repeat("d", 3<<20), ""} {
		blob, err := writer.Put(t.Context(), strings.NewReader(contents))
		require.NoError(t, err)
		blobs = append(blobs, blob)
	}
	for _, at := range []int{0, 1, 0, 2} {
		_, err := readBlob(reader, blobs[at])
		require.NoError(t, err)
	}
	assert.FileExists(t, copyOf(blobs[0]))
	assert.NoFileExists(t, copyOf(blobs[1]))

	for _, blob := range blobs[3:] { // One is larger than the whole cache, and one is empty.
		contents, err := readBlob(reader, blob)
		require.NoError(t, err)
		assert.Len(t, contents, int(blob.Size))
	}
	require.NoError(t, os.Chtimes(copyOf(blobs[4]), time.Time{}, time.Now().Add(-2*time.Hour)))
	require.NoError(t, reader.Trim())
	assert.NoFileExists(t, copyOf(blobs[4]))
}

func TestARemoteBlobIsSentOnceAndChecked(t *testing.T) {
	objects := objectstore.Folder(t.TempDir())
	fresh := func() imagestore.Store { return imagestore.Store{}.Behind(objects, t.TempDir()) }
	put := func(contents string) (imagestore.Blob, string) {
		blob, err := fresh().Put(t.Context(), strings.NewReader(contents))
		require.NoError(t, err)
		return blob, filepath.Join(string(objects), imagestore.ObjectName(blob.Digest.String()))
	}
	blob, object := put("contents")
	before, err := os.Stat(object)
	require.NoError(t, err)
	put("contents")
	after, err := os.Stat(object)
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))

	reader := fresh()
	_, err = readBlob(reader, blob)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(reader.Dir, "blobs", "sha256", blob.Digest.Hex), []byte("rot"), 0o600))
	_, err = readBlob(reader, blob)
	require.ErrorContains(t, err, "damaged")
	contents, err := readBlob(reader, blob)
	require.NoError(t, err, "a damaged copy is fetched anew")
	assert.Equal(t, "contents", string(contents))

	_, other := put("other")
	for _, damage := range []func() error{func() error { return os.Rename(other, object) }, func() error { return os.Truncate(object, 9) }} {
		require.NoError(t, damage())
		_, err = fresh().Open(blob.Digest)
		require.True(t, problem.Is(err, problem.RuntimeFailed), "%v", err)
		require.ErrorContains(t, err, "does not match its checksum")
	}
	require.NoError(t, reader.Remove(blob.Digest))
	_, err = reader.Open(blob.Digest)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "is missing")
}
