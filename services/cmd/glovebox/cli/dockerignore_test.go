package cli

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnIgnoredFolderIsEnteredOnlyForAnExceptionBelowIt(t *testing.T) {
	for exception, want := range map[string]string{
		"!README.md":     "",
		"!*.md":          "",
		"!data/a/keep":   "data/ data/a/ data/a/keep",
		"!d*/?/keep":     "data/ data/a/ data/a/keep data/b/",
		"!data/b":        "data/ data/b/ data/b/other",
		"!data/**/keep":  "data/ data/a/ data/a/keep data/b/",
		"!**/keep":       "cache/ cache/deep/ data/ data/a/ data/a/keep data/b/",
		"!data/a\ndata/": "data/",
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			".dockerignore": {Data: []byte("cache\ndata\n" + exception)}, "cache/deep/file": {}, "data/a/keep": {}, "data/b/other": {},
		}))
		packed, err := packContext(dir, "")
		require.NoError(t, err)
		var names []string
		for archive := tar.NewReader(packed); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err)
			names = append(names, header.Name)
		}
		require.NoError(t, packed.Close())
		assert.Equal(t, want, strings.Join(names[1:], " "), exception)
	}
}
