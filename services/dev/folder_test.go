package dev

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFolderHasOneUserAtATime(t *testing.T) {
	dir := t.TempDir()
	first, err := openFolder(dir)
	require.NoError(t, err)
	require.NoError(t, first.publish(envFile, "kept"))

	_, err = openFolder(dir)
	require.ErrorContains(t, err, "another `gloveboxd dev` is using")
	assert.FileExists(t, first.path(envFile))

	// This is what a kill leaves.
	require.NoError(t, first.lock.Close())
	second, err := openFolder(dir)
	require.NoError(t, err)
	assert.NoFileExists(t, second.path(envFile))
	require.NoError(t, second.close())
}

func TestUnknownFoldersAreLeftAlone(t *testing.T) {
	for name, message := range map[string]string{layoutFile: `has layout "99"`, envFile: "is not a Glovebox data folder"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte("99"), 0o600))

		_, err := openFolder(filepath.Dir(path))
		assert.ErrorContains(t, err, message)
		contents, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "99", string(contents))
	}
}

func TestEnvBelongsToWhoeverRanSudo(t *testing.T) {
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "1234")
	folder, err := openFolder(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, folder.close()) }()
	require.NoError(t, folder.publish(envFile, "secret"))

	info, err := os.Stat(folder.path(envFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.EqualValues(t, 1234, info.Sys().(*syscall.Stat_t).Uid)
}

func TestUnusableAddressesAreExplained(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()

	for address, message := range map[string]string{
		busy.Addr().String(): "already in use",
		"8080":               "such as 127.0.0.1:8080",
		"127.0.0.1:99999":    "such as 127.0.0.1:8080",
	} {
		_, err := resolveListen(address)
		assert.ErrorContains(t, err, message)
	}
}
