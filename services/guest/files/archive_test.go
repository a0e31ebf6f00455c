package files

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// archiveOf gives each regular file as many bytes as its header says.
func archiveOf(t require.TestingT, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range headers {
		require.NoError(t, writer.WriteHeader(&header))
		_, err := writer.Write(bytes.Repeat([]byte("x"), int(header.Size)))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

// survey describes everything below root but skip.
func survey(t require.TestingT, root, skip string) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if name == skip {
			return fs.SkipDir
		}
		if err != nil || name == root {
			return err
		}
		content, _ := os.Readlink(name)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(name)
			content = string(data)
		}
		found[strings.TrimPrefix(name, root)] = fmt.Sprint(info.Mode(), info.ModTime().Unix(), content)
		return nil
	}))
	return found
}

func TestNoArchiveReachesOutsideItsDirectory(t *testing.T) {
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		base, err := os.MkdirTemp(scratch, "")
		require.NoError(t, err)
		// Deep enough that even a successful escape would stay in the test's own folder.
		outside := filepath.Join(base, "1/2/3/4/5/6")
		inside, secret := filepath.Join(outside, "inside"), filepath.Join(outside, "secret")
		require.NoError(t, os.MkdirAll(inside, 0o755))
		require.NoError(t, os.WriteFile(secret, []byte("precious"), 0o600))
		before := survey(t, base, inside)

		name := rapid.SampledFrom([]string{"a", "b", "a/b", "a/secret", "b/secret", "a/../..", "a/../secret", "..", "../secret", ".", outside, secret})
		headers := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) tar.Header {
			header := tar.Header{Name: name.Draw(t, "name"), Mode: 0o777}
			header.Typeflag = rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink}).Draw(t, "type")
			switch header.Typeflag {
			case tar.TypeReg:
				header.Size = 3
			case tar.TypeSymlink, tar.TypeLink:
				header.Linkname = name.Draw(t, "link")
			}
			return header
		}), 1, 6).Draw(t, "entries")
		// One at a time, so that a refusal does not spare the entries after it.
		for _, header := range headers {
			into := target{path: inside}
			if err := into.explain(unpack(into, bytes.NewReader(archiveOf(t, header)))); err != nil {
				_, shown := problem.As(err)
				require.True(t, shown, "%v", err)
			}
		}
		require.Equal(t, before, survey(t, base, inside))
		for name, description := range survey(t, inside, "") {
			require.NotContains(t, description, "precious", name)
			require.NotContains(t, name, draftPrefix)
		}
	})
}

func TestEntriesThatLeadOutsideAreRefused(t *testing.T) {
	outside := t.TempDir()
	for _, headers := range [][]tar.Header{
		{{Name: "../escaped"}},
		{{Name: outside + "/escaped"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/escaped"}},
		{{Name: "link", Typeflag: tar.TypeLink, Linkname: "../escaped"}},
	} {
		err := unpack(target{path: filepath.Join(t.TempDir(), "inside")}, bytes.NewReader(archiveOf(t, headers...)))
		assert.True(t, problem.Is(err, problem.InvalidRequest), "%v", err)
		assert.ErrorContains(t, err, "leads outside")
	}
}

func TestATreeSurvivesARoundTrip(t *testing.T) {
	source, copied := t.TempDir(), t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `mkdir -p d/empty; echo one > d/file; ln d/file hard; ln -s /usr/bin/python3 soft
		echo two > "$(printf 'odd\377 name')"; chmod 4751 d/file; chmod 1770 d; touch -h -d 2001-02-03 d d/file soft`)
	build.Dir = source
	require.NoError(t, build.Run())

	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	require.NoError(t, pack(target{path: source}, account.Database{}, zipped))
	require.NoError(t, zipped.Close())
	for range 2 { // The second time, every entry is there already.
		require.NoError(t, unpack(target{path: copied}, bytes.NewReader(archive.Bytes())))
		assert.Equal(t, survey(t, source, ""), survey(t, copied, ""))
		archive.Write(make([]byte, 512)) // BSD's tar pads what it writes to a pipe.
	}
	file, err := os.Stat(filepath.Join(copied, "d/file"))
	require.NoError(t, err)
	hard, err := os.Stat(filepath.Join(copied, "hard"))
	require.NoError(t, err)
	assert.True(t, os.SameFile(file, hard))
}

func TestADamagedArchiveLeavesFilesAsTheyWere(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "old"), []byte("precious"), 0o600))
	before := survey(t, dir, "")
	for _, body := range [][]byte{
		nil,
		[]byte("not an archive"),
		append(gzipMagic, "not gzip either"...),
		archiveOf(t, tar.Header{Name: "old", Size: 4000})[:2000],
		archiveOf(t, tar.Header{Name: "new", Size: 4000})[:2000],
		archiveOf(t, tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}),
	} {
		err := unpack(target{path: dir}, bytes.NewReader(body))
		assert.True(t, problem.Is(err, problem.InvalidRequest), "%v", err)
		assert.Equal(t, before, survey(t, dir, ""))
	}
}

func TestAnEntryWithTooLongAPathIsRefused(t *testing.T) {
	archive := archiveOf(t, tar.Header{Typeflag: tar.TypeDir, Name: strings.Repeat("a/", 2048)})
	assert.ErrorContains(t, unpack(target{path: t.TempDir()}, bytes.NewReader(archive)), "the most is 4095")
}
