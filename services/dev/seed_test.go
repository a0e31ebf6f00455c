package dev

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestAStartReplacesOnlyAKeyThatWasRotated(t *testing.T) {
	ctx, pool := t.Context(), testenv.Postgres(t)
	folder, err := openFolder(t.TempDir())
	require.NoError(t, err)
	var stored secrets
	require.NoError(t, seedKeys(ctx, pool, folder, &stored))
	first := stored

	_, err = pool.Exec(ctx, "UPDATE api_keys SET expires_at = now() + interval '1 minute' WHERE id = $1", first.APIKey.ID)
	require.NoError(t, err)
	require.NoError(t, seedKeys(ctx, pool, folder, &stored))
	assert.NotEqual(t, first.APIKey.Key, stored.APIKey.Key)
	assert.Equal(t, first.AdminKey, stored.AdminKey)
}
