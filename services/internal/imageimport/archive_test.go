package imageimport_test

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/compression"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	image "github.com/glovebox/glovebox/services/internal/testimage"
)

type object = map[string]any

func newImporter(t *testing.T) imageimport.Importer {
	return imageimport.Importer{Store: imagestore.Store{Dir: t.TempDir()}, Limits: imagestore.Limits{Bytes: 1 << 20, Files: 100}, Log: io.Discard}
}

func load(t *testing.T, importer imageimport.Importer, upload []byte, wanted string) (imagestore.Image, error) {
	stored, err := imageimport.PutArchive(t.Context(), importer.Store, importer.Limits, bytes.NewReader(upload))
	if err != nil {
		return imagestore.Image{}, err
	}
	archive, err := imageimport.OpenArchive(importer.Store, stored.Digest)
	require.NoError(t, err)
	defer archive.Close()
	return importer.Load(t.Context(), archive, wanted)
}

// sample has a gzipped layer and one in zstd.
func sample(t *testing.T, architecture string) v1.Image {
	return image.Image(t, architecture, image.Layer(t, image.Tar(t, image.File("lower", architecture))),
		image.Layer(t, image.Tar(t, image.File("upper", "")), tarball.WithCompression(compression.ZStd), tarball.WithMediaType(types.OCILayerZStd)))
}

// index has an attestation before the architectures.
func index(t *testing.T, architectures ...string) v1.ImageIndex {
	entries := []mutate.IndexAddendum{{Add: sample(t, "unknown"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}}}
	for _, architecture := range architectures {
		entries = append(entries, mutate.IndexAddendum{
			Add: sample(t, architecture), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}

func assertSample(t *testing.T, found imagestore.Image) {
	t.Helper()
	config, err := sample(t, "amd64").ConfigFile()
	require.NoError(t, err)
	require.Len(t, found.Layers, 2)
	assert.Equal(t, config.RootFS.DiffIDs, []v1.Hash{found.Layers[0].Digest, found.Layers[1].Digest})
	assert.Equal(t, "amd64", found.Config.User)
}

// packLayout packs an OCI layout, after change has had its way with the folder.
func packLayout(t *testing.T, top v1.ImageIndex, change func(dir string)) []byte {
	dir := t.TempDir()
	_, err := layout.Write(dir, top)
	require.NoError(t, err)
	if change != nil {
		change(dir)
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	require.NoError(t, writer.AddFS(os.DirFS(dir)))
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

func namedAs(entry mutate.Appendable, name string) mutate.IndexAddendum {
	return mutate.IndexAddendum{Add: entry, Descriptor: v1.Descriptor{Annotations: map[string]string{"io.containerd.image.name": name}}}
}

func TestEveryFormOfArchiveGivesTheSameImage(t *testing.T) {
	var saved bytes.Buffer
	require.NoError(t, tarball.Write(nil, sample(t, "amd64"), &saved))
	config, err := sample(t, "amd64").RawConfigFile()
	require.NoError(t, err)
	nested := mutate.AppendManifests(empty.Index, namedAs(index(t, "arm64", "amd64"), "app:1"), namedAs(index(t, "arm64", "amd64"), "app:latest"))
	for form, upload := range map[string][]byte{
		"docker save": saved.Bytes(),
		"gzipped":     image.Gzip(t, saved.Bytes()),
		"with a linked layer": image.Tar(t,
			image.File("./a/layer.tar", string(image.Tar(t, image.File("lower", "amd64")))),
			image.File("./b/layer.tar", string(image.Tar(t, image.File("upper", "")))), image.Special(tar.TypeSymlink, "./c/layer.tar", "../b/layer.tar"),
			image.File("./config.json", string(config)),
			image.JSON(t, "./manifest.json", []object{{"Config": "config.json", "Layers": []string{"a/layer.tar", "c/layer.tar"}}})),
		"layout of platforms": packLayout(t, index(t, "arm64", "amd64"), nil),
		"newer docker save": packLayout(t, nested, func(dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.json"), []byte("[]"), 0o600))
		}),
	} {
		t.Run(form, func(t *testing.T) {
			found, err := load(t, newImporter(t), upload, "")
			require.NoError(t, err)
			assertSample(t, found)
		})
	}
}

func TestOneOfSeveralImagesMustBeNamed(t *testing.T) {
	upload := packLayout(t, mutate.AppendManifests(empty.Index,
		namedAs(image.Image(t, "amd64"), "example.com/other:1"), namedAs(sample(t, "amd64"), "example.com/app:latest")), nil)
	_, err := load(t, newImporter(t), upload, "")
	assert.ErrorContains(t, err, "several images")
	_, err = load(t, newImporter(t), upload, "third")
	assert.ErrorContains(t, err, "example.com/other:1, example.com/app:latest")
	found, err := load(t, newImporter(t), upload, "app")
	require.NoError(t, err)
	assertSample(t, found)
}

func TestAFaultyArchiveIsRefused(t *testing.T) {
	layers, err := sample(t, "amd64").Layers()
	require.NoError(t, err)
	lower, err := layers[0].Digest()
	require.NoError(t, err)
	ofLayer := func(entry image.Entry) []byte {
		return packLayout(t, mutate.AppendManifests(empty.Index, namedAs(image.Image(t, "amd64", image.Layer(t, image.Tar(t, entry))), "a")), nil)
	}
	configNamed := func(name string, more ...image.Entry) []byte {
		return image.Tar(t, append(more, image.JSON(t, "manifest.json", []object{{"Config": name}}))...)
	}
	for complaint, upload := range map[string][]byte{
		`is for "linux/arm64, linux/s390x"`: packLayout(t, index(t, "arm64", "s390x"), nil),
		`is for "linux/arm64"`:              packLayout(t, mutate.AppendManifests(empty.Index, namedAs(sample(t, "arm64"), "a")), nil),
		"do not match the digest " + lower.String(): packLayout(t, index(t, "amd64"), func(dir string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", lower.Hex), image.Gzip(t, image.Tar(t, image.File("other", ""))), 0o600))
		}),
		`layer 1: the entry "../up" points outside`: ofLayer(image.File("../up", "")),
		`layer 1: the entry "zeros" unpacks past`:   ofLayer(image.File("zeros", string(make([]byte, 2<<20)))),
		`"/etc/file" points outside`:                image.Tar(t, image.File("/etc/file", "")),
		`"../config" points outside`:                configNamed("../config"),
		`"link" points outside`:                     configNamed("link", image.Special(tar.TypeSymlink, "link", "/config")),
		`"loop" leads through more than`:            configNamed("loop", image.Special(tar.TypeSymlink, "loop", "loop")),
		"manifest.json is malformed":                image.Tar(t, image.File("manifest.json", "{")),
		"cut short":                                 image.Gzip(t, image.Saved(t, "x"))[:200],
	} {
		_, err := load(t, newImporter(t), upload, "")
		assert.ErrorContains(t, err, complaint)
	}
}

func TestNamingADigestGivesNoBlobOfTheStore(t *testing.T) {
	importer := newImporter(t)
	theirs, err := load(t, importer, packLayout(t, index(t, "amd64"), nil), "")
	require.NoError(t, err)
	_, err = load(t, importer, image.Tar(t,
		image.JSON(t, "config", object{"rootfs": object{"diff_ids": []v1.Hash{theirs.Layers[0].Digest}}}),
		image.File("layer", ""), image.JSON(t, "manifest.json", []object{{"Config": "config", "Layers": []string{"layer"}}})), "")
	assert.ErrorContains(t, err, "do not match")
	_, err = load(t, importer, image.Tar(t, image.File("oci-layout", ""),
		image.JSON(t, "index.json", object{"manifests": []object{{"mediaType": types.OCIManifestSchema1, "digest": theirs.Digest}}})), "")
	assert.ErrorContains(t, err, "has no file")
}
