// Package testimage makes images for tests, and runs a real registry.
package testimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"
)

// Entry is one entry of a tar.
type Entry struct {
	tar.Header
	Contents string
}

// File returns a plain file.
func File(name, contents string) Entry { return Entry{tar.Header{Name: name, Mode: 0o644}, contents} }

// JSON returns a file that holds a document.
func JSON(t testing.TB, name string, document any) Entry {
	encoded, err := json.Marshal(document)
	require.NoError(t, err)
	return File(name, string(encoded))
}

// Special returns an entry that has no contents, such as a folder or a link.
func Special(kind byte, name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o755}}
}

// Tar packs entries.
func Tar(t testing.TB, entries ...Entry) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Contents))
		require.NoError(t, writer.WriteHeader(&entry.Header))
		_, err := io.WriteString(writer, entry.Contents)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(data)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.Bytes()
}

// Layer returns a layer of one tar.
func Layer(t testing.TB, archive []byte, options ...tarball.LayerOption) v1.Layer {
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, options...)
	require.NoError(t, err)
	return layer
}

// Image returns an image for an architecture, whose user is named after it.
func Image(t testing.TB, architecture string, layers ...v1.Layer) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{User: architecture}})
	require.NoError(t, err)
	image, err = mutate.AppendLayers(image, layers...)
	require.NoError(t, err)
	return image
}

// Saved returns an image of one file as docker save writes it.
func Saved(t testing.TB, contents string) []byte {
	var archive bytes.Buffer
	require.NoError(t, tarball.Write(nil, Image(t, "amd64", Layer(t, Tar(t, File("file", contents)))), &archive))
	return archive.Bytes()
}
