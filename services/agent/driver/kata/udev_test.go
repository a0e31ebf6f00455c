package kata

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUdevIsToldToLeaveDisksAlone(t *testing.T) {
	t.Setenv("PATH", "") // The host's own udev is not to be disturbed.
	dir := filepath.Join(t.TempDir(), "udev")
	require.NoError(t, hideFromUdev(t.Context(), dir))
	require.NoDirExists(t, dir, "a host without udev gets no rule")

	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, hideFromUdev(t.Context(), dir))
	rule, err := os.ReadFile(filepath.Join(dir, udevFile))
	require.NoError(t, err)
	require.Equal(t, udevRule, string(rule))

	blocked := folderWith(t, map[string]string{"rules.d": ""})
	require.ErrorContains(t, hideFromUdev(t.Context(), blocked), "udev cannot be kept from")
}
