package kata

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUdevIsToldToLeaveDisksAlone(t *testing.T) {
	t.Setenv("PATH", "") // The host's own udev is not to be disturbed.
	const machineDir = "/var/lib/glovebox/sandboxes/one/machine"
	dir := filepath.Join(t.TempDir(), "udev")
	require.NoError(t, hideFromUdev(t.Context(), dir, machineDir))
	require.NoDirExists(t, dir, "a host without udev gets no rule")

	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, hideFromUdev(t.Context(), dir, machineDir))
	rule, err := os.ReadFile(filepath.Join(dir, udevRule))
	require.NoError(t, err)
	match := regexp.MustCompile(`backing_file}=="\*(.*?)\*", ENV{UDEV_DISABLE_PERSISTENT_STORAGE_RULES_FLAG}="1"`).FindSubmatch(rule)
	require.NotNil(t, match, string(rule))
	require.Equal(t, "/machine/"+diskFile, string(match[1]))

	blocked := folderWith(t, map[string]string{"rules.d": ""})
	require.ErrorContains(t, hideFromUdev(t.Context(), blocked, machineDir), "udev cannot be kept from")
}
