package cache

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	image "github.com/glovebox/glovebox/services/internal/testimage"
)

// stored skips the checks of an import, so that the host's own guards are what is tested.
func stored(t *testing.T, layers ...[]byte) (*Templates, string) {
	templates := &Templates{Dir: t.TempDir(), Store: imagestore.Store{Dir: t.TempDir()}}
	var blobs []imagestore.Blob
	for _, layer := range layers {
		blob, err := templates.Store.Put(t.Context(), bytes.NewReader(layer))
		require.NoError(t, err)
		blobs = append(blobs, blob)
	}
	made, err := templates.Store.PutImage(t.Context(), blobs, v1.Config{})
	require.NoError(t, err)
	return templates, made.Digest
}

// unpacked returns the mode of each path in the tree.
func unpacked(t *testing.T, layers ...[]byte) (map[string]fs.FileMode, error) {
	templates, digest := stored(t, layers...)
	modes := map[string]fs.FileMode{}
	return modes, templates.withTree(t.Context(), digest, filepath.Join(t.TempDir(), "tree"), func(tree string) error {
		parent, err := os.Stat(filepath.Dir(tree))
		require.NoError(t, err)
		assert.Equal(t, fs.ModeDir|0o700, parent.Mode(), "a user of the host could reach a setuid program")
		require.NoError(t, occupyTmp(tree))
		return fs.WalkDir(os.DirFS(tree), ".", func(path string, entry fs.DirEntry, err error) error {
			require.NoError(t, err)
			info, err := entry.Info()
			modes[path] = info.Mode()
			return err
		})
	})
}

func TestWhiteoutsHideOnlyLowerLayers(t *testing.T) {
	modes, err := unpacked(t,
		image.Tar(t, image.File("gone/file", ""), image.File("again", ""), image.File("opaque/old", ""), image.File("opaque/sub/old", ""),
			image.File("usr/lib/kept", ""), image.Special(tar.TypeSymlink, "lib", "usr/lib"), image.File("device", "")),
		image.Tar(t, image.File(".wh.gone", ""), image.File("again", ""), image.File(".wh.again", ""),
			image.File("opaque/sub/new", ""), image.File("opaque/.wh..wh..opq", ""),
			image.Special(tar.TypeDir, "lib", ""), image.File("lib/.wh..wh..opq", ""),
			image.Special(tar.TypeChar, "device", ""), image.Special(tar.TypeLink, "device-link", "/device"), image.Special(tar.TypeBlock, "disk", "")))
	require.NoError(t, err)
	for _, path := range []string{"again", "opaque/sub/new", "usr/lib/kept"} {
		assert.Contains(t, modes, path)
	}
	for _, path := range []string{"gone", "opaque/old", "opaque/sub/old", "device", "device-link", "disk"} {
		assert.NotContains(t, modes, path)
	}
}

func TestNoLinkLeadsOutOfTheTree(t *testing.T) {
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "precious"), nil, 0o600))
	var links []image.Entry
	for _, name := range []string{"etc", "tmp", "dev"} {
		links = append(links, image.Special(tar.TypeSymlink, name, outside))
	}
	modes, err := unpacked(t, image.Tar(t, links...))
	require.NoError(t, err)
	assert.Equal(t, []fs.FileMode{fs.ModeDir | 0o755, fs.ModeDir | fs.ModeSticky | 0o777, fs.ModeDir | 0o755},
		[]fs.FileMode{modes["etc"], modes["tmp"], modes["dev"]})

	away := image.Special(tar.TypeSymlink, "away", outside)
	modes, err = unpacked(t, image.Tar(t, away, image.Special(tar.TypeDir, outside, "")),
		image.Tar(t, image.File("away/new", ""), image.File("away/.wh.precious", "")))
	require.NoError(t, err)
	assert.Contains(t, modes, outside[1:]+"/new")
	_, err = unpacked(t, image.Tar(t, away), image.Tar(t, image.Special(tar.TypeLink, "stolen", "away/precious")))
	assert.True(t, problem.Is(err, problem.RuntimeFailed), "%v", err)
	left, err := filepath.Glob(outside + "/*")
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(outside, "precious")}, left)
}

func TestExt4KeepsAttributesThatMeanNothingToTheHost(t *testing.T) {
	templates, digest := stored(t, image.Tar(t, image.Entry{Header: tar.Header{Name: "ping", Mode: 0o4755, Uid: 70000, PAXRecords: map[string]string{
		attributePrefix + "security.capability":    "\x01\x00\x00\x02\x00\x20" + string(make([]byte, 14)),
		attributePrefix + "user.note":              "kept",
		attributePrefix + "trusted.overlay.opaque": "y",
	}}}))
	disk := filepath.Join(t.TempDir(), "disk")
	require.NoError(t, templates.withTree(t.Context(), digest, disk+".tree", func(tree string) error { return makeExt4(t.Context(), tree, disk) }))
	described, err := exec.Command("debugfs", "-R", "stat /ping", disk).Output()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)Mode: +04755.*User: +70000`, string(described))
	assert.Contains(t, string(described), "security.capability (20) = 01 00 00 02 00 20")
	assert.Contains(t, string(described), `user.note (4) = "kept"`)
	assert.NotContains(t, string(described), "trusted")
}

func TestACacheGoesOnceItsTemplateIsUnusedAndUnstored(t *testing.T) {
	templates, digest := stored(t)
	path, err := templates.EROFS(t.Context(), digest)
	require.NoError(t, err)
	require.NoError(t, templates.Keep(nil))
	assert.FileExists(t, path)

	hash, err := v1.NewHash(digest)
	require.NoError(t, err)
	require.NoError(t, templates.Store.Remove(hash))
	require.NoError(t, templates.Keep(map[string]bool{digest: true}))
	assert.FileExists(t, path)
	require.NoError(t, templates.Keep(nil))
	assert.NoFileExists(t, path)
}

func TestHardLinksDoNotMultiplyAFile(t *testing.T) {
	_, err := unpacked(t, image.Tar(t, image.File(".wh..wh.plnk/1", "text"), image.Special(tar.TypeLink, "copy", ".wh..wh.plnk/1")))
	assert.True(t, problem.Is(err, problem.RuntimeFailed), "%v", err)

	entries := []image.Entry{image.File("file", strings.Repeat("x", 1<<20))}
	for n := range 200 {
		entries = append(entries, image.Special(tar.TypeLink, fmt.Sprint("link", n), "file"))
	}
	templates, digest := stored(t, image.Tar(t, entries...))
	disk := filepath.Join(t.TempDir(), "disk")
	require.NoError(t, templates.withTree(t.Context(), digest, disk+".tree", func(tree string) error { return makeExt4(t.Context(), tree, disk) }))
	_, free, err := ext4Blocks(disk)
	require.NoError(t, err)
	assert.Less(t, free*blockBytes, int64(32<<20))
}
