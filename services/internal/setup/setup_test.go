package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/auth"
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
	tenantID, err := auth.CreateTenant(ctx, pool, "first")
	require.NoError(t, err)
	_, err = pool.Exec(ctx, `UPDATE tenant_policies SET ca_key = $2 WHERE tenant_id = $1`, tenantID, keys.Seal([]byte("precious")))
	require.NoError(t, err)
	require.NoError(t, ensure())

	require.NoError(t, os.WriteFile(path, []byte(keyring.NewKey()), 0o600))
	require.ErrorContains(t, ensure(), "holds values under the key "+keys.IDs()[0])
	require.NoError(t, os.Remove(path))
	require.ErrorContains(t, ensure(), "restore it")
	assert.NoFileExists(t, path)
}
