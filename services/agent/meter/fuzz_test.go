package meter

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/ids"
)

// FuzzSpool opens a spool in which one sandbox's file is anything at all.
func FuzzSpool(f *testing.F) {
	fuzzseed.Add(f, `{"version":1,"sent_bytes":{"7":100,"9":20},"last_alive":"2026-01-02T03:04:05Z"}`, `{"version":1,"sent_bytes":null}`,
		`{"sent_bytes":[1],"version":2}`)
	dir, id := f.TempDir(), ids.New()
	path := filepath.Join(dir, id)
	f.Fuzz(func(t *testing.T, contents string) {
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
		spool, err := OpenSpool(dir)
		var header struct{ Version int }
		if json.Unmarshal([]byte(contents), &header) == nil && header.Version > spoolVersion {
			require.ErrorContains(t, err, "needs a newer Glovebox")
			require.FileExists(t, path)
			return
		}
		require.NoError(t, err)
		spool.Count(id, math.MaxInt64, math.MaxInt64)
		spool, err = OpenSpool(dir)
		require.NoError(t, err)
		var runs []int64
		for pending := spool.Pending(); len(pending) > 0; pending = spool.Pending() {
			require.LessOrEqual(t, len(runs), len(contents), "it never empties")
			runs = append(runs, pending[0].Run)
			spool.Acknowledge(pending[0], true)
		}
		require.True(t, slices.IsSorted(runs))
		require.Contains(t, runs, int64(math.MaxInt64), "the new count is lost")
		require.NoFileExists(t, path)
	})
}
