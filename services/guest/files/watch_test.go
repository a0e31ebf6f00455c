package files

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestAStalledWatcherIsToldOfTheGapAndGoesOn(t *testing.T) {
	dir := t.TempDir()
	long := []string{filepath.Join(dir, strings.Repeat("a", 250)), filepath.Join(dir, strings.Repeat("b", 250))}
	for _, name := range long {
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
	later := filepath.Join(dir, "unseen", "later")
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()

	var overflowed bool
	err := watch(ctx, target{path: dir}, &guestv1.WatchRequest{Recursive: true}, func(change *guestv1.WatchResponse) error {
		switch kind, name := change.GetKind(), string(change.GetPath()); {
		case kind == guestv1.WatchResponse_KIND_READY:
			// More than the kernel's queue and the backlog hold together, in turns so that none are merged.
			for i := range 20_000 {
				require.NoError(t, os.Chmod(long[i%2], 0o600))
			}
			require.NoError(t, os.Mkdir(filepath.Dir(later), 0o700))
		case kind == guestv1.WatchResponse_KIND_OVERFLOW:
			overflowed = true
			require.NoError(t, os.WriteFile(later, []byte("x"), 0o600))
		case name == later:
			stop()
		}
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, overflowed)
}
