// Package imagestore keeps templates as OCI images in a folder, each blob under its digest as in an OCI layout.
package imagestore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/glovebox/glovebox/services/internal/durable"
)

const maxDocumentBytes = 4 << 20

// Store is a folder of blobs.
type Store struct {
	Dir string
}

// Image is a stored template.
type Image struct {
	Config v1.Config
	// Layers are uncompressed tars, lowest first.
	Layers []v1.Hash
}

// ImportRootfs stores a tar of a root filesystem as an image of one layer, and returns its manifest's digest.
func (s Store) ImportRootfs(tarPath string, config v1.Config) (string, error) {
	archive, err := os.Open(tarPath)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	layer, err := s.put(types.OCIUncompressedLayer, archive)
	if err != nil {
		return "", err
	}
	configuration, err := s.putJSON(types.OCIConfigJSON, v1.ConfigFile{
		Architecture: runtime.GOARCH,
		OS:           "linux",
		RootFS:       v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{layer.Digest}},
		Config:       config,
	})
	if err != nil {
		return "", err
	}
	manifest, err := s.putJSON(types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Config:        configuration,
		Layers:        []v1.Descriptor{layer},
	})
	return manifest.Digest.String(), err
}

// Image returns the image whose manifest has the digest.
func (s Store) Image(digest string) (Image, error) {
	hash, err := v1.NewHash(digest)
	if err != nil {
		return Image{}, err
	}
	var manifest v1.Manifest
	if err := s.readJSON(hash, &manifest); err != nil {
		return Image{}, err
	}
	var config v1.ConfigFile
	if err := s.readJSON(manifest.Config.Digest, &config); err != nil {
		return Image{}, err
	}
	image := Image{Config: config.Config}
	for _, layer := range manifest.Layers {
		image.Layers = append(image.Layers, layer.Digest)
	}
	return image, nil
}

// Read gives a blob to consume, and then fails if the blob does not match its digest.
func (s Store) Read(digest v1.Hash, consume func(io.Reader) error) error {
	file, err := os.Open(s.path(digest))
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	if err := consume(io.TeeReader(file, sum)); err != nil {
		return err
	}
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != digest.Hex {
		return fmt.Errorf("the blob %s is damaged", s.path(digest))
	}
	return nil
}

func (s Store) readJSON(digest v1.Hash, into any) error {
	return s.Read(digest, func(blob io.Reader) error {
		return json.NewDecoder(io.LimitReader(blob, maxDocumentBytes)).Decode(into)
	})
}

func (s Store) putJSON(mediaType types.MediaType, document any) (v1.Descriptor, error) {
	encoded, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	return s.put(mediaType, bytes.NewReader(encoded))
}

func (s Store) put(mediaType types.MediaType, contents io.Reader) (v1.Descriptor, error) {
	dir := filepath.Join(s.Dir, "blobs", "sha256")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return v1.Descriptor{}, err
	}
	file, err := os.CreateTemp(dir, ".partial-")
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer os.Remove(file.Name())
	digest, size, err := v1.SHA256(io.TeeReader(contents, file))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	if err := os.Rename(file.Name(), s.path(digest)); err != nil {
		return v1.Descriptor{}, err
	}
	return v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, durable.Sync(dir)
}

func (s Store) path(digest v1.Hash) string {
	return filepath.Join(s.Dir, "blobs", digest.Algorithm, digest.Hex)
}
