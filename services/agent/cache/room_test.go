package cache

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	image "github.com/glovebox/glovebox/services/internal/testimage"
)

func TestATemplateIsUnpackedOnlyWithRoom(t *testing.T) {
	templates, digest := stored(t, image.Tar(t, image.File("file", strings.Repeat("x", 1<<20))))
	free := int64(2 << 20)
	templates.MakeRoom = func(bytes int64) error {
		if bytes > free {
			return syscall.ENOSPC
		}
		return nil
	}
	path, err := templates.EROFS(t.Context(), digest)
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.NoFileExists(t, path)

	free = 3 << 20
	_, err = templates.EROFS(t.Context(), digest)
	require.NoError(t, err)
	assert.Zero(t, templates.claimed.Load())
}

func TestEvictionTakesTheLongestUnusedAndSparesWhatIsNeeded(t *testing.T) {
	templates, since := &Templates{Dir: t.TempDir()}, time.Now().Add(-time.Minute)
	for age, digest := range []string{"a:newer", "a:older", "a:starting", "a:running"} {
		path := templates.path(digest, erofsFile)
		require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Chtimes(filepath.Dir(path), time.Time{}, since.Add(-time.Duration(age+1)*time.Hour)))
	}
	left := func() (names []string) {
		paths, err := filepath.Glob(templates.Dir + "/*/*")
		require.NoError(t, err)
		for _, path := range paths {
			names = append(names, filepath.Base(filepath.Dir(path)))
		}
		return names
	}
	used := map[string]bool{"a:running": true}
	_, err := templates.EROFS(t.Context(), "a:starting")
	require.NoError(t, err)

	require.NoError(t, templates.Evict(used, since, func() bool { return len(left()) < 4 }))
	assert.Equal(t, []string{"a-newer", "a-running", "a-starting"}, left())
	require.NoError(t, templates.Evict(used, since, func() bool { return false }))
	assert.Equal(t, []string{"a-running", "a-starting"}, left())
}
