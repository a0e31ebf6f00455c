// Package imageimport brings a tenant's image into the store, from a registry or an archive. It trusts nothing that it
// reads: every document is bounded, and every digest is checked against the bytes.
package imageimport

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	platform      = "linux/" + runtime.GOARCH
	maxIndexDepth = 4
)

// Importer stores images for one tenant.
type Importer struct {
	Store  imagestore.Store
	Limits imagestore.Limits
	Log    io.Writer
	// Owned, if set, returns a layer that this very tenant has stored, which then needs no download.
	Owned func(ctx context.Context, digest v1.Hash) (layer imagestore.Blob, found bool, err error)
}

// source is a registry's repository or an OCI layout.
type source interface {
	openManifest(ctx context.Context, digest v1.Hash) (io.ReadCloser, error)
	openBlob(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error)
}

// document is a manifest or an index, in Docker's form or OCI's.
type document struct {
	SchemaVersion int             `json:"schemaVersion"`
	Manifests     []v1.Descriptor `json:"manifests"`
	Config        v1.Descriptor   `json:"config"`
	Layers        []v1.Descriptor `json:"layers"`
}

// configuration leaves out the history and the times, which builders write in all manners.
type configuration struct {
	OS           string    `json:"os"`
	Architecture string    `json:"architecture"`
	RootFS       v1.RootFS `json:"rootfs"`
	Config       v1.Config `json:"config"`
}

type opener func() (io.ReadCloser, error)

// follow imports the image that a document is or leads to.
func (i Importer) follow(ctx context.Context, from source, found document) (imagestore.Image, error) {
	for depth := 0; found.Manifests != nil; depth++ {
		if depth == maxIndexDepth {
			return imagestore.Image{}, invalid("the image's indexes are nested more than %d deep; name one platform's image", maxIndexDepth)
		}
		chosen, err := choosePlatform(found.Manifests)
		if err != nil {
			return imagestore.Image{}, err
		}
		found = document{}
		if err := readDocument("manifest", &found, verified(chosen.Digest, func() (io.ReadCloser, error) {
			return from.openManifest(ctx, chosen.Digest)
		})); err != nil {
			return imagestore.Image{}, err
		}
	}
	if found.SchemaVersion != 2 || !found.Config.MediaType.IsConfig() {
		return imagestore.Image{}, invalid("the manifest is not that of a container image of schema 2; push it again with a current tool")
	}
	blob := func(described v1.Descriptor) opener {
		return verified(described.Digest, func() (io.ReadCloser, error) { return from.openBlob(ctx, described) })
	}
	layers := make([]opener, len(found.Layers))
	for n, layer := range found.Layers {
		layers[n] = blob(layer)
	}
	return i.store(ctx, blob(found.Config), layers)
}

func isAttestation(entry v1.Descriptor) bool {
	return entry.Annotations["vnd.docker.reference.type"] != "" || entry.Platform != nil && entry.Platform.OS == "unknown" ||
		!entry.MediaType.IsImage() && !entry.MediaType.IsIndex()
}

// choosePlatform prefers the variant that every processor runs, and takes an entry that names no platform last.
func choosePlatform(entries []v1.Descriptor) (v1.Descriptor, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), isAttestation)
	names := make([]string, len(entries))
	for n, entry := range entries {
		if entry.Platform != nil {
			names[n] = strings.TrimSuffix(entry.Platform.OS+"/"+entry.Platform.Architecture+"/"+entry.Platform.Variant, "/")
		}
	}
	for _, wanted := range []string{platform, platform + "/v1", platform + "/v2", ""} {
		if n := slices.Index(names, wanted); n >= 0 {
			return entries[n], nil
		}
	}
	return v1.Descriptor{}, wrongPlatform(names...)
}

func wrongPlatform(offered ...string) error {
	return problem.New(problem.Unsatisfiable, "the image is for %.500q, and sandboxes need %s; build it for that platform",
		strings.Join(offered, ", "), platform)
}

func (i Importer) store(ctx context.Context, openConfig opener, layers []opener) (imagestore.Image, error) {
	var config configuration
	if err := readDocument("configuration", &config, openConfig); err != nil {
		return imagestore.Image{}, err
	}
	switch named := config.OS + "/" + config.Architecture; {
	case named != platform && named != "/":
		return imagestore.Image{}, wrongPlatform(named)
	case len(layers) > imagestore.MaxLayers:
		return imagestore.Image{}, problem.New(problem.TooLarge, "the image has more than %d layers; merge some of its steps", imagestore.MaxLayers)
	case len(layers) != len(config.RootFS.DiffIDs):
		return imagestore.Image{}, invalid("the image has %d layers, and its configuration lists %d; make it again", len(layers), len(config.RootFS.DiffIDs))
	}
	budget, stored := i.Limits.Budget(), make([]imagestore.Blob, len(layers))
	for n, open := range layers {
		var err error
		if stored[n], err = i.storeLayer(ctx, config.RootFS.DiffIDs[n], open, budget); err != nil {
			if refusal, shown := problem.As(err); shown && refusal.Quota == nil {
				err = problem.New(refusal.Code, "layer %d: %s", n+1, refusal.Detail)
			}
			return imagestore.Image{}, err
		}
		_, _ = fmt.Fprintf(i.Log, "Layer %d of %d: %.1f MiB\n", n+1, len(layers), float64(stored[n].Size)/(1<<20))
	}
	return i.Store.PutImage(ctx, stored, config.Config)
}

func (i Importer) storeLayer(ctx context.Context, expected v1.Hash, open opener, budget *imagestore.Budget) (imagestore.Blob, error) {
	if i.Owned != nil {
		if layer, found, err := i.Owned(ctx, expected); err != nil {
			return layer, err
		} else if found {
			return layer, i.Store.Check(ctx, budget, layer)
		}
	}
	raw, err := open()
	if err != nil {
		return imagestore.Blob{}, err
	}
	defer raw.Close()
	layer, err := put(ctx, i.Store, raw, budget)
	if err == nil && layer.Digest != expected {
		err = mismatch(expected)
	}
	return layer, err
}

func readDocument(kind string, into any, open opener) error {
	contents, err := open()
	if err != nil {
		return err
	}
	defer contents.Close()
	encoded, err := io.ReadAll(io.LimitReader(contents, imagestore.MaxDocumentBytes+1))
	if err != nil {
		return err
	}
	if len(encoded) > imagestore.MaxDocumentBytes {
		return problem.New(problem.TooLarge, "the image's %s has more than %d bytes", kind, imagestore.MaxDocumentBytes)
	}
	if err := json.Unmarshal(encoded, into); err != nil {
		return invalid("the image's %s is malformed (%.200s); make it again", kind, err.Error())
	}
	return nil
}

// verified makes a reader fail at its end if what it gave does not match the digest.
func verified(digest v1.Hash, open opener) opener {
	return func() (io.ReadCloser, error) {
		if digest.Algorithm != "sha256" {
			return nil, invalid("the image names a part by %.100q, which is no SHA-256 digest; make it again", digest.String())
		}
		contents, err := open()
		return &verifier{ReadCloser: contents, digest: digest, sum: sha256.New()}, err
	}
}

type verifier struct {
	io.ReadCloser
	digest v1.Hash
	sum    hash.Hash
}

func (v *verifier) Read(buffer []byte) (int, error) {
	n, err := v.ReadCloser.Read(buffer)
	v.sum.Write(buffer[:n])
	if err == io.EOF && hex.EncodeToString(v.sum.Sum(nil)) != v.digest.Hex { //nolint:errorlint // A reader's end is never wrapped.
		err = mismatch(v.digest)
	}
	return n, err
}

func mismatch(digest v1.Hash) error {
	return invalid("the contents do not match the digest %s; make or push the image again", digest)
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}
