package imagestore

import (
	"archive/tar"
	"bytes"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzScanLayer(f *testing.F) {
	fuzzseed.Add(f, fuzzseed.Listings...)
	f.Fuzz(func(t *testing.T, listing string) {
		limits := Limits{Bytes: 40, Files: 8}
		archive, entries := fuzzseed.Tar(listing)
		if _, err := limits.Budget().scan(t.Context(), bytes.NewReader(archive)); err != nil {
			require.True(t, problem.Is(err, problem.InvalidRequest) || problem.Is(err, problem.TooLarge), err)
			return
		}
		var size int64
		made := map[string]bool{}
		for _, entry := range entries {
			require.True(t, filepath.IsLocal("./"+entry.Name), entry.Name)
			require.True(t, entry.Typeflag != tar.TypeLink || filepath.IsLocal("./"+entry.Linkname), entry.Linkname)
			for name := EntryPath(entry.Name); name != "."; name = path.Dir(name) {
				made[name] = true
			}
			size += entry.Size
		}
		require.LessOrEqual(t, size, limits.Bytes)
		require.LessOrEqual(t, int64(len(made)), limits.Files)
	})
}
