package imagestore_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	image "github.com/glovebox/glovebox/services/internal/testimage"
)

var limits = imagestore.Limits{Bytes: 1 << 20, Files: 100}

func sparseTar(t *testing.T) []byte {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hole"), nil, 0o600))
	require.NoError(t, os.Truncate(filepath.Join(dir, "hole"), 1<<30))
	archive, err := exec.Command("tar", "-cS", "-C", dir, "hole").Output()
	require.NoError(t, err)
	require.Less(t, int64(len(archive)), limits.Bytes)
	return archive
}

func TestARefusedLayerNamesItsEntryAndLeavesNothing(t *testing.T) {
	var many []image.Entry
	for n := range 101 {
		many = append(many, image.File(fmt.Sprint("file", n), ""))
	}
	for complaint, layer := range map[string][]byte{
		`"a/../../up" points outside`:          image.Tar(t, image.File("a/../../up", "")),
		`"/../up" points outside`:              image.Tar(t, image.File("/../up", "")),
		`".wh..." points outside`:              image.Tar(t, image.File(".wh...", "")),
		`"link" is a hard link to a file out`:  image.Tar(t, image.Special(tar.TypeLink, "link", "../file")),
		`"link" is a hard link through`:        image.Tar(t, image.Special(tar.TypeSymlink, "a", "/"), image.Special(tar.TypeLink, "link", "a/file")),
		`"a/b/file" lies behind a link`:        image.Tar(t, image.Special(tar.TypeSymlink, "a/b", "../.."), image.File("a/b/file", "")),
		`"./a/file" lies behind a link`:        image.Tar(t, image.Special(tar.TypeSymlink, "a", "/tmp"), image.File("./a/file", "")),
		`"link" is a hard link in the form of`: image.Tar(t, image.File(".wh..wh.plnk/1", ""), image.Special(tar.TypeLink, "link", ".wh..wh.plnk/1")),
		`"." would replace`:                    image.Tar(t, image.Special(tar.TypeSymlink, ".", "a")),
		`more than 4095 bytes`:                 image.Tar(t, image.File(strings.Repeat("a/", 2048)+"a", "")),
		`more than 255 bytes`:                  image.Tar(t, image.File(strings.Repeat("a", 256), "")),
		`"odd" is of an unknown type`:          image.Tar(t, image.Special('Z', "odd", "")),
		`"owned" has an owner`:                 image.Tar(t, image.Entry{Header: tar.Header{Name: "owned", Uid: 1 << 32}}),
		`"file100" passes the limit of 100`:    image.Tar(t, many...),
		`/deep" passes the limit of 100`:       image.Tar(t, image.File(strings.Repeat("a/", 60)+"x", ""), image.File(strings.Repeat("b/", 60)+"deep", "")),
		`"large" unpacks past the limit of 1 `: image.Tar(t, image.File("large", strings.Repeat("x", 1<<20+1))),
		`"hole" unpacks past the limit`:        sparseTar(t),
		`"padded" unpacks past the limit`:      append(image.Tar(t, image.File("padded", "")), make([]byte, 1<<20)...),
		`cut short at the entry "cut"`:         image.Tar(t, image.File("cut", strings.Repeat("x", 2000)))[:1000],
		`not a tar`:                            bytes.Repeat([]byte("text"), 1000),
	} {
		store := imagestore.Store{Dir: t.TempDir()}
		_, err := store.PutLayer(t.Context(), bytes.NewReader(layer), limits.Budget())
		assert.ErrorContains(t, err, complaint)
		assert.True(t, problem.Is(err, problem.InvalidRequest) || problem.Is(err, problem.TooLarge), complaint)
		blobs, _ := filepath.Glob(store.Dir + "/blobs/*/*")
		partial, _ := filepath.Glob(store.Dir + "/partial/*")
		assert.Empty(t, append(blobs, partial...), complaint)
	}
}

func TestWhatRealImagesHoldIsTaken(t *testing.T) {
	layer := image.Tar(t, image.Special(tar.TypeDir, "./", ""), image.File("/absolute", ""), image.File("..dots", ""),
		image.Special(tar.TypeSymlink, "etc/mtab", "/proc/mounts"), image.Special(tar.TypeSymlink, "climbs", "../../x"),
		image.Special(tar.TypeSymlink, "lib", "usr/lib"), image.File("lib/file", ""), image.File("a/.wh..wh..opq", ""),
		image.Special(tar.TypeLink, "link", "in/a/lower/layer"))
	blob, err := imagestore.Store{Dir: t.TempDir()}.PutLayer(t.Context(), bytes.NewReader(layer), limits.Budget())
	require.NoError(t, err)
	assert.EqualValues(t, len(layer), blob.Size)
}

func TestLimitsSpanAnImagesLayers(t *testing.T) {
	store := imagestore.Store{Dir: t.TempDir()}
	half, err := store.PutLayer(t.Context(), bytes.NewReader(image.Tar(t, image.File("half", strings.Repeat("x", 1<<19)))), limits.Budget())
	require.NoError(t, err)
	assert.NoError(t, store.Check(t.Context(), limits.Budget(), half))
	assert.ErrorContains(t, store.Check(t.Context(), limits.Budget(), half, half), "limit of 1 MiB")

	empty, err := store.PutLayer(t.Context(), bytes.NewReader(nil), limits.Budget())
	require.NoError(t, err)
	assert.ErrorContains(t, store.Check(t.Context(), limits.Budget(), slices.Repeat([]imagestore.Blob{empty}, 257)...), "256 layers")
}

func TestNamesAndAttributesAreBounded(t *testing.T) {
	for _, header := range []tar.Header{
		{Name: strings.Repeat(strings.Repeat("n", 199)+"/", 20)},
		{Name: "link", Typeflag: tar.TypeSymlink, Linkname: strings.Repeat("t", 4000)},
		{Name: "folder/", PAXRecords: map[string]string{"SCHILY.xattr.user.a": strings.Repeat("v", 4000)}},
	} {
		layer := image.Tar(t, slices.Repeat([]image.Entry{{Header: header}}, 300)...)
		_, err := imagestore.Store{Dir: t.TempDir()}.PutLayer(t.Context(), bytes.NewReader(layer), imagestore.Limits{Bytes: 1 << 30, Files: 1000}.Budget())
		assert.ErrorContains(t, err, "limit of 1 MiB on all names and attributes")
	}
}

func TestTheReserveIsLeftFree(t *testing.T) {
	store := imagestore.Store{Dir: t.TempDir(), ReserveMiB: 1 << 40}
	_, err := store.PutLayer(t.Context(), bytes.NewReader(image.Tar(t, image.File("file", ""))), limits.Budget())
	assert.True(t, problem.Is(err, problem.NoCapacity), "%v", err)
}

func TestAnImageInAnotherFormatIsRefused(t *testing.T) {
	store := imagestore.Store{Dir: t.TempDir()}
	const config = `"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}`
	for _, manifest := range []string{`{"schemaVersion":3,` + config + `}`, `{"schemaVersion":2,` + config + `,"layers":[{"mediaType":"other"}]}`} {
		stored, err := store.Put(t.Context(), strings.NewReader(manifest))
		require.NoError(t, err)
		_, err = store.Image(stored.Digest.String())
		assert.ErrorContains(t, err, "newer format")
	}
}
