package files

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/testroot"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzUnpack(f *testing.F) {
	fuzzseed.Add(f, fuzzseed.Listings...)
	f.Fuzz(func(t *testing.T, listing string) {
		archive, entries := fuzzseed.Tar(listing)
		var err error
		inside, confined := testroot.Run(t, func() { err = unpack(target{path: testroot.Inside}, bytes.NewReader(archive)) })
		require.True(t, confined)
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Error))
			return
		}
		for _, entry := range entries {
			require.True(t, filepath.IsLocal(entry.Name) && len(entry.Name) < unix.PathMax, entry.Name)
		}
		names, err := os.ReadDir(inside)
		require.NoError(t, err)
		for _, left := range names {
			require.True(t, !strings.HasPrefix(left.Name(), draftPrefix) || strings.Contains(listing, draftPrefix), "a draft is left")
		}
	})
}
