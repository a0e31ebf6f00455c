package cgroup

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A host has only one version, so the other's files are tested as text.
func TestCPUTimeOnBothVersions(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "box"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "box/cpuacct.usage"), []byte("1500000000\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "box/cpu.stat"), []byte("usage_usec 1500000\nuser_usec 9\n"), 0o600))
	for _, parent := range []*Parent{{Dirs: map[string]string{accounting: dir}}, {Unified: true, Dirs: map[string]string{"cpu": dir}}} {
		used, err := parent.Group("box").CPUTime()
		require.NoError(t, err)
		require.Equal(t, 1500*time.Millisecond, used)
	}
}
