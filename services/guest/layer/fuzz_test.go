package layer

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/guest/testroot"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// A symbolic link may lead anywhere in the sandbox, as it does for COPY. Nothing else may.
func FuzzPlace(f *testing.F) {
	fuzzseed.Add(f, fuzzseed.Listings...)
	f.Fuzz(func(t *testing.T, listing string) {
		archive, entries := fuzzseed.Tar(listing)
		var err error
		inside, confined := testroot.Run(t, func() {
			p := placer{block: make([]byte, 512)}
			err = p.place(testroot.Inside, guestlink.Folder, newDirMode, bytes.NewReader(archive))
		})
		if err != nil {
			require.ErrorAs(t, explain(err), new(*problem.Error))
		}
		if slices.ContainsFunc(entries, func(entry tar.Header) bool { return entry.Typeflag == tar.TypeSymlink }) {
			return
		}
		require.True(t, confined)
		if err == nil {
			for _, entry := range entries {
				_, err := os.Lstat(path.Join(inside, entry.Name))
				require.NotErrorIs(t, err, fs.ErrNotExist)
			}
		}
	})
}
