package setup

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestTheEncryptionKeyIsKeptAndNeverSilentlyReplaced(t *testing.T) {
	ctx, pool, path := t.Context(), testenv.Postgres(t), filepath.Join(t.TempDir(), "keys")
	ensure := func() error {
		_, err := EncryptionKeys(ctx, pool, path)
		return err
	}
	require.NoError(t, ensure())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	keys, err := keyring.Parse(string(text))
	require.NoError(t, err)
	_, err = pool.Exec(ctx, `INSERT INTO tenants (id, name) VALUES ('first', 'first')`)
	require.NoError(t, err)
	_, err = pool.Exec(ctx, `UPDATE tenant_policies SET ca_key = $2 WHERE tenant_id = $1`, "first", keys.Seal([]byte("precious")))
	require.NoError(t, err)
	require.NoError(t, ensure())

	require.NoError(t, os.WriteFile(path, []byte(keyring.NewKey()), 0o600))
	require.ErrorContains(t, ensure(), "holds values under the key "+keys.IDs()[0])
	require.NoError(t, os.Remove(path))
	require.ErrorContains(t, ensure(), "restore it")
	assert.NoFileExists(t, path)
}

func TestAShippedTemplatesLostLayerIsImportedAgain(t *testing.T) {
	pool, store, dir := testenv.Postgres(t), imagestore.Store{Dir: t.TempDir()}, t.TempDir()
	emptyTar := make([]byte, 1024)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "base"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "base", "rootfs.tar"), emptyTar, 0o600))
	for range 2 {
		require.NoError(t, Templates(t.Context(), pool, store, dir, []string{"base"}))
		require.NoError(t, os.Remove(filepath.Join(store.Dir, "blobs", "sha256", fmt.Sprintf("%x", sha256.Sum256(emptyTar)))))
	}
}
