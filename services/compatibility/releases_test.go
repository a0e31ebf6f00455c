package compatibility

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root, checksumsFile = "../..", "SHA256SUMS"

var recordRelease = flag.String("record-release", "", "the version under which to record the baselines in releases/")

// TestRecord comes after the installation has been recorded, since the checksums cover that too.
func TestRecord(t *testing.T) {
	if *recordRelease == "" {
		t.Skip("`make baseline` runs it")
	}
	release := path.Join("releases", *recordRelease)
	write := func(name, contents string) {
		require.NoError(t, os.WriteFile(filepath.Join(root, release, name), []byte(contents), 0o644))
	}
	write(specFile, read(t, currentSpec))
	write(namesFile, strings.Join(currentNames(t), "\n")+"\n")
	write(tokenFile, signFakeToken(t)+"\n")
	var checksums strings.Builder
	for _, name := range append(filesBelow(t, release), glob(t, "migrations/*.sql")...) {
		checksums.WriteString(checksumOf(t, name))
	}
	write(checksumsFile, checksums.String())
}

func TestWhatWasReleasedIsUnchanged(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		checksums := read(t, path.Join(release, checksumsFile))
		for line := range strings.Lines(checksums) {
			name := strings.Fields(line)[1]
			assert.Equal(t, line, checksumOf(t, name), "a released file is never edited: add a migration, or keep the old format readable")
		}
		for _, name := range append(filesBelow(t, release), "migrations/00001_identity.sql") {
			assert.Contains(t, checksums, "  "+name+"\n")
		}
	})
}

func eachRelease(t *testing.T, test func(t *testing.T, release string)) {
	for _, release := range glob(t, "releases/*") {
		t.Run(path.Base(release), func(t *testing.T) { test(t, release) })
	}
}

func checksumOf(t *testing.T, name string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, name))), name)
}

func read(t *testing.T, name string) string {
	contents, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	return string(contents)
}

func glob(t *testing.T, pattern string) []string {
	names, err := fs.Glob(os.DirFS(root), pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names, pattern)
	return names
}

// filesBelow returns a release's files, but for its checksums.
func filesBelow(t *testing.T, release string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(root), release, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != checksumsFile {
			names = append(names, name)
		}
		return err
	}))
	return names
}
