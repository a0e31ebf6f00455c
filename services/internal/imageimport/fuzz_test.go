package imageimport

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/testimage"
)

// memoryArchive is an archive that is in no store.
type memoryArchive struct{ *bytes.Reader }

func (memoryArchive) Close() error { return nil }

// The input is an archive's top document, a manifest and a configuration, a line each. In them $M, $C and $L stand for
// the digests of the manifest, the configuration and a layer, so that a mutation gets past the checksums.
func FuzzLoad(f *testing.F) {
	const (
		manifest = `{"schemaVersion":2,"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":"sha256:$C"},"layers":[{"digest":"sha256:$L"}]}`
		config   = `{"rootfs":{"diff_ids":["sha256:$L"]},"config":{"User":"user"}}`
	)
	seeds := []string{
		`{"manifests":[{"mediaType":"application/vnd.oci.image.manifest.v1+json","digest":"sha256:$M"}]}` + "\n" + manifest + "\n" + config,
		`[{"Config":"blobs/sha256/$C","RepoTags":["app:1"],"Layers":["link"]}]` + "\n\n" + config,
	}
	fuzzseed.Add(f, seeds...)
	layer, _ := fuzzseed.Tar("f file contents")
	importer := Importer{Store: imagestore.Store{Dir: f.TempDir()}, Limits: imagestore.Limits{Bytes: 1 << 20, Files: 10}, Log: io.Discard}
	f.Fuzz(func(t *testing.T, input string) {
		documents := strings.Split(input+"\n\n", "\n")
		var entries []testimage.Entry
		var digests []string
		for i, blob := range []string{string(layer), documents[2], documents[1]} {
			blob = strings.NewReplacer(digests...).Replace(blob)
			digest := fmt.Sprintf("%x", sha256.Sum256([]byte(blob)))
			entries, digests = append(entries, testimage.File("blobs/sha256/"+digest, blob)), append(digests, "$"+"LCM"[i:i+1], digest)
		}
		top := strings.NewReplacer(digests...).Replace(documents[0])
		entries = append(entries, testimage.Special(tar.TypeSymlink, "link", entries[0].Name), testimage.File("manifest.json", top))
		if strings.HasPrefix(top, "{") {
			entries = append(entries, testimage.File("oci-layout", ""), testimage.File("index.json", top))
		}

		image, err := importer.Load(t.Context(), Archive{memoryArchive{bytes.NewReader(testimage.Tar(t, entries...))}}, "")
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Error))
			require.NotContains(t, seeds, input, err)
			return
		}
		stored, err := importer.Store.Image(image.Digest)
		require.NoError(t, err)
		require.ElementsMatch(t, image.Blobs(), stored.Blobs())
		for _, each := range stored.Layers {
			require.True(t, slices.Contains(digests, each.Digest.Hex), "a layer that the archive lacks")
		}
	})
}
