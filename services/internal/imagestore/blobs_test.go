package imagestore

import (
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestADamagedBlobInAFolderIsNamed(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	blob, err := store.Put(t.Context(), strings.NewReader("whole"))
	require.NoError(t, err)
	refusal := func(fault string) error {
		err := store.Read(blob.Digest, func(io.Reader) error { return nil })
		require.True(t, problem.Is(err, problem.RuntimeFailed), "%v", err)
		require.ErrorContains(t, err, blob.Digest.String()+" "+fault)
		return err
	}
	require.NoError(t, os.WriteFile(store.path(blob.Digest), []byte("other"), 0o600))
	require.NotErrorIs(t, refusal("does not match its checksum"), fs.ErrNotExist)
	require.NoError(t, store.Remove(blob.Digest))
	require.ErrorIs(t, refusal("is missing"), fs.ErrNotExist)
}
