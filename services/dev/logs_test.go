package dev

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogIsSetAsideWhileItsProgramWrites(t *testing.T) {
	folder, err := openFolder(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, folder.close()) }()
	log, err := folder.openLog("talker")
	require.NoError(t, err)
	defer log.Close()

	for _, line := range []string{"one\n", "two\n", "six\n", "ten\n"} {
		_, err := log.WriteString(line)
		require.NoError(t, err)
		require.NoError(t, folder.trimLog("talker", 8))
	}
	for path, want := range map[string]string{log.Name(): "ten\n", log.Name() + ".old": "two\nsix\n"} {
		found, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(found))
	}
}
