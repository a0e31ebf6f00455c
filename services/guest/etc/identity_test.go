package etc

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenamingKeepsTheUsersHostsLines(t *testing.T) {
	own := "# databases\n203.0.113.9 db.example.com"
	renamed := hostsWithName(hostsWithName(own, "parent")+"203.0.113.7 cache\n", "child")

	assert.Equal(t, hostsWithName(own+"\n203.0.113.7 cache\n", "child"), renamed)
	assert.Contains(t, renamed, own+"\n")
	assert.Contains(t, renamed, "127.0.1.1\tchild ")
	assert.NotContains(t, renamed, "parent")
}

func TestOverwriteReplacesALinkAndShortensAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	require.NoError(t, os.Symlink("missing/stub-resolv.conf", path))

	for _, content := range []string{"a long first version\n", "short\n"} {
		require.NoError(t, overwrite(path, content, 0o644))
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, content, string(written))
	}
}
