package image

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestAnImageWithoutADiskDoesNotPassForAnEmptyOne(t *testing.T) {
	saved := &Image{Dir: t.TempDir(), Manifest: Manifest{Build: "build"}}
	require.NoError(t, os.WriteFile(saved.Path(MemoryPrefix), []byte("pages"), 0o600))
	require.NoError(t, saved.Seal(t.Context()))

	dir := filepath.Join(t.TempDir(), "linked")
	_, err := saved.Link(dir, true)
	require.True(t, problem.Is(err, problem.SnapshotIncompatible), err)

	linked, err := saved.Link(dir, false)
	require.NoError(t, err)
	require.NoError(t, linked.Verify(t.Context()))
}
