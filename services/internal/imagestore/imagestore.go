// Package imagestore keeps templates as OCI images, each blob under its digest as in an OCI layout. The folder
// is either the store itself, or a cache in front of S3.
//
// The store knows no tenant, so a digest that a tenant gives must never be looked up in it.
package imagestore

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// MaxDocumentBytes bounds a manifest, an index or a configuration.
const MaxDocumentBytes = 4 << 20

// The labels of a configuration by which a host starts a template's server and waits for it.
const (
	StartLabel        = "glovebox.start"
	ReadyLabel        = "glovebox.ready"
	ReadyTimeoutLabel = "glovebox.ready-timeout-seconds"
)

// The labels of a configuration that a template passes on to those that are built from it.
const (
	// KernelLabel names the language whose default kernel a host starts at each boot.
	KernelLabel = "glovebox.kernel"
	// MemoryLabel gives the memory in MiB of a sandbox whose request names none.
	MemoryLabel = "glovebox.memory-mib"
)

// Store is a set of blobs.
type Store struct {
	// Dir holds the blobs, or with a Source copies of them.
	Dir    string
	Source Source
	// CacheMiB bounds the copies.
	CacheMiB int64
	// Hold, if set, is told of each blob before it is stored, with no image, and of each image's blobs once it is. It
	// keeps them from being reclaimed, and may refuse them.
	Hold func(ctx context.Context, image string, blobs ...Blob) error
	// Allow, if set, is told now and then how much of a blob has been written, and may refuse the rest.
	Allow func(bytes int64) error
	// ReserveMiB is the free space that no write may use.
	ReserveMiB int64

	// sink takes the writes of a store that has a Source. Without it such a store must only be read.
	sink objectstore.Store
}

// Image is a stored image.
type Image struct {
	// Digest is the manifest's.
	Digest string
	Config v1.Config
	// Layers are uncompressed tars, lowest first.
	Layers []Blob
	// documents are the manifest and the configuration.
	documents []Blob
}

// Blobs returns all that the image is made of.
func (i Image) Blobs() []Blob { return append(append([]Blob{}, i.documents...), i.Layers...) }

// Size returns the bytes of the image's layers.
func (i Image) Size() (total int64) {
	for _, layer := range i.Layers {
		total += layer.Size
	}
	return total
}

// PutImage stores an image of layers that are in the store. The same arguments always give the same digest.
func (s Store) PutImage(ctx context.Context, layers []Blob, config v1.Config) (Image, error) {
	file := v1.ConfigFile{Architecture: runtime.GOARCH, OS: "linux", RootFS: v1.RootFS{Type: "layers"}, Config: config}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{}}
	for _, layer := range layers {
		file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, layer.Digest)
		manifest.Layers = append(manifest.Layers, v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: layer.Digest, Size: layer.Size})
	}
	configuration, err := s.putJSON(ctx, file)
	if err != nil {
		return Image{}, err
	}
	manifest.Config = v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: configuration.Digest, Size: configuration.Size}
	stored, err := s.putJSON(ctx, manifest)
	if err != nil {
		return Image{}, err
	}
	image := Image{Digest: stored.Digest.String(), Config: config, Layers: layers, documents: []Blob{stored, configuration}}
	return image, s.hold(ctx, image.Digest, image.Blobs()...)
}

// Image returns the image whose manifest has the digest.
func (s Store) Image(digest string) (Image, error) {
	hash, err := v1.NewHash(digest)
	if err != nil {
		return Image{}, err
	}
	var manifest v1.Manifest
	manifestBlob, err := s.readJSON(hash, &manifest)
	if err != nil {
		return Image{}, err
	}
	unknown := func(layer v1.Descriptor) bool { return layer.MediaType != types.OCIUncompressedLayer }
	if manifest.SchemaVersion != 2 || manifest.Config.MediaType != types.OCIConfigJSON || slices.ContainsFunc(manifest.Layers, unknown) {
		return Image{}, problem.New(problem.RuntimeFailed, "the template %s is stored in a newer format than this service reads; ask the operator to upgrade it", digest)
	}
	var config v1.ConfigFile
	configBlob, err := s.readJSON(manifest.Config.Digest, &config)
	if err != nil {
		return Image{}, err
	}
	image := Image{Digest: digest, Config: config.Config, documents: []Blob{manifestBlob, configBlob}}
	for _, layer := range manifest.Layers {
		image.Layers = append(image.Layers, Blob{Digest: layer.Digest, Size: layer.Size})
	}
	return image, nil
}

func (s Store) readJSON(digest v1.Hash, into any) (Blob, error) {
	var encoded []byte
	err := s.Read(digest, func(blob io.Reader) (err error) {
		encoded, err = io.ReadAll(io.LimitReader(blob, MaxDocumentBytes))
		return err
	})
	if err != nil {
		return Blob{}, err
	}
	return Blob{Digest: digest, Size: int64(len(encoded))}, json.Unmarshal(encoded, into)
}

func (s Store) putJSON(ctx context.Context, document any) (Blob, error) {
	encoded, err := json.Marshal(document)
	if err != nil {
		return Blob{}, err
	}
	if len(encoded) > MaxDocumentBytes {
		return Blob{}, tooLarge("the image's configuration has more than %d bytes; shorten its variables and labels", MaxDocumentBytes)
	}
	return s.Put(ctx, bytes.NewReader(encoded))
}

func (s Store) hold(ctx context.Context, image string, blobs ...Blob) error {
	if s.Hold == nil {
		return nil
	}
	return s.Hold(ctx, image, blobs...)
}
