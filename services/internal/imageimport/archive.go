package imageimport

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/glovebox/glovebox/services/internal/imagestore"
)

const maxLinks = 8

// PutArchive stores an upload as a plain tar, unless it points outside its root or passes the limits.
func PutArchive(ctx context.Context, store imagestore.Store, limits imagestore.Limits, upload io.Reader) (imagestore.Blob, error) {
	budget := limits.Budget()
	budget.RefuseAbsolute = true
	return put(ctx, store, upload, budget)
}

// Archive is a stored upload, whose files are read in place.
type Archive struct {
	tar imagestore.Reader
}

// OpenArchive opens what PutArchive stored.
func OpenArchive(store imagestore.Store, digest v1.Hash) (Archive, error) {
	stored, err := store.Open(digest)
	return Archive{stored}, err
}

// Size returns the size of the tar.
func (a Archive) Size() (int64, error) { return a.tar.Seek(0, io.SeekEnd) }

// Close closes the archive.
func (a Archive) Close() error { return a.tar.Close() }

// find returns the last entry with a name, and where its contents begin. It keeps no index, which a million long names
// would make vast, and reads only headers.
func (a Archive) find(name string) (found *tar.Header, offset int64, err error) {
	if _, err := a.tar.Seek(0, io.SeekStart); err != nil {
		return nil, 0, err
	}
	for entries := tar.NewReader(a.tar); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return found, offset, nil
		} else if err != nil {
			return nil, 0, err
		}
		if imagestore.EntryPath(header.Name) == name {
			if offset, err = a.tar.Seek(0, io.SeekCurrent); err != nil {
				return nil, 0, err
			}
			found = header
		}
	}
}

// Has reports whether the archive has an entry with the name.
func (a Archive) Has(name string) bool {
	header, _, _ := a.find(name) // Opening the entry reports a failure.
	return header != nil
}

// IsImage reports whether the archive looks like an OCI layout or what docker save writes.
func (a Archive) IsImage() bool { return a.Has("oci-layout") || a.Has("manifest.json") }

// Open opens a file, following links within the archive.
func (a Archive) Open(name string) (io.ReadCloser, error) {
	at := imagestore.EntryPath(name)
	for range maxLinks {
		if imagestore.Escapes(at) || path.IsAbs(at) {
			return nil, invalid("the entry %.200q points outside the archive's root; make the archive without it", name)
		}
		header, offset, err := a.find(at)
		switch {
		case err != nil:
			return nil, err
		case header == nil || header.Typeflag == tar.TypeDir:
			return nil, invalid("the archive has no file %.200q; make it again", name)
		case header.Typeflag == tar.TypeLink:
			at = imagestore.EntryPath(header.Linkname)
		case header.Typeflag == tar.TypeSymlink && path.IsAbs(header.Linkname):
			at = header.Linkname
		case header.Typeflag == tar.TypeSymlink:
			at = path.Join(path.Dir(at), header.Linkname)
		default:
			return io.NopCloser(io.NewSectionReader(a.tar, offset, header.Size)), nil
		}
	}
	return nil, invalid("the entry %.200q leads through more than %d links; make the archive again", name, maxLinks)
}

func (a Archive) opener(name string) opener {
	return func() (io.ReadCloser, error) { return a.Open(name) }
}

func (a Archive) openManifest(ctx context.Context, digest v1.Hash) (io.ReadCloser, error) {
	return a.openBlob(ctx, v1.Descriptor{Digest: digest})
}

func (a Archive) openBlob(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return a.Open(path.Join("blobs", blob.Digest.Algorithm, blob.Digest.Hex))
}

// Load imports the image in an archive. If there are several, wanted must name one.
func (i Importer) Load(ctx context.Context, archive Archive, wanted string) (imagestore.Image, error) {
	if archive.Has("oci-layout") {
		return i.loadLayout(ctx, archive, wanted)
	}
	type saved struct {
		Config           string
		RepoTags, Layers []string
	}
	var images []saved
	if err := readDocument("manifest.json", &images, archive.opener("manifest.json")); err != nil {
		return imagestore.Image{}, err
	}
	images, err := named(images, wanted, func(image saved) []string { return image.RepoTags })
	if err != nil {
		return imagestore.Image{}, err
	}
	if len(images) > 1 {
		return imagestore.Image{}, errSeveral
	}
	layers := make([]opener, len(images[0].Layers))
	for n, name := range images[0].Layers {
		layers[n] = archive.opener(name)
	}
	config := archive.opener(images[0].Config)
	if digest, err := v1.NewHash("sha256:" + strings.TrimSuffix(path.Base(images[0].Config), ".json")); err == nil {
		config = verified(digest, config)
	}
	return i.store(ctx, config, layers)
}

var errSeveral = invalid("the archive holds several images; give the name of one as image, or save only one")

func (i Importer) loadLayout(ctx context.Context, archive Archive, wanted string) (imagestore.Image, error) {
	var index document
	if err := readDocument("index.json", &index, archive.opener("index.json")); err != nil {
		return imagestore.Image{}, err
	}
	entries, err := named(slices.DeleteFunc(index.Manifests, isAttestation), wanted, func(entry v1.Descriptor) []string {
		return []string{entry.Annotations["io.containerd.image.name"], entry.Annotations["org.opencontainers.image.ref.name"]}
	})
	if err != nil {
		return imagestore.Image{}, err
	}
	// Entries may be one image's tags or its platforms.
	chosen, err := choosePlatform(entries)
	if err != nil {
		return imagestore.Image{}, err
	}
	if slices.ContainsFunc(entries, func(entry v1.Descriptor) bool {
		return entry.Digest != chosen.Digest && (entry.Platform == nil || chosen.Platform == nil || entry.Platform.Equals(*chosen.Platform))
	}) {
		return imagestore.Image{}, errSeveral
	}
	return i.follow(ctx, archive, document{Manifests: []v1.Descriptor{chosen}})
}

// named returns the images that have the wanted name, in full or without its registry, or all if none is wanted.
func named[T any](images []T, wanted string, namesOf func(T) []string) (found []T, err error) {
	var all []string
	for _, image := range images {
		names := slices.DeleteFunc(namesOf(image), func(name string) bool { return name == "" })
		all = append(all, names...)
		if wanted == "" || slices.ContainsFunc(names, func(name string) bool {
			return strings.HasSuffix("/"+name, "/"+wanted) || strings.HasSuffix("/"+name, "/"+wanted+":latest")
		}) {
			found = append(found, image)
		}
	}
	switch {
	case len(images) == 0:
		return nil, invalid("the archive holds no image; save it again")
	case len(found) == 0:
		return nil, invalid("the archive has no image %q; it has %.500q", wanted, strings.Join(all, ", "))
	}
	return found, nil
}
