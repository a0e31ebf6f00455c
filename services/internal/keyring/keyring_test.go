package keyring_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func ringOf(t *testing.T, keys ...string) *keyring.Keyring {
	t.Helper()
	ring, err := keyring.Parse(strings.Join(keys, ","))
	require.NoError(t, err)
	return ring
}

func TestASealedValueOpensOnlyUnchangedAndInItsPlace(t *testing.T) {
	ring := keyring.Random()
	sealed := ring.Seal([]byte("precious"), "ab", "c")
	assert.NotContains(t, string(sealed), "precious")
	assert.NotEqual(t, sealed, ring.Seal([]byte("precious"), "ab", "c"))
	value, err := ring.Open(sealed, "ab", "c")
	require.NoError(t, err)
	assert.Equal(t, "precious", string(value))

	_, err = ring.Open(sealed, "a", "bc")
	require.ErrorIs(t, err, keyring.ErrDamaged)
	for i := range sealed {
		changed := slices.Clone(sealed)
		changed[i] ^= 2
		_, err = ring.Open(changed, "ab", "c")
		require.Error(t, err, "byte %d changed", i)
		_, err = ring.Open(sealed[:i], "ab", "c")
		require.Error(t, err, "cut at %d", i)
	}

	_, err = keyring.Random().Open(sealed, "ab", "c")
	require.ErrorIs(t, err, keyring.ErrMissingKey)
	assert.ErrorContains(t, err, ring.IDs()[0])
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	first, second := keyring.NewKey(), keyring.NewKey()
	saved := ringOf(t, "\uFEFF# new\r\n"+strings.ToUpper(first)+" \r\n\r\n"+second+" # old")
	assert.Equal(t, ringOf(t, first, second).IDs(), saved.IDs())
	inUTF16 := "\xff\xfe" + strings.Join(strings.Split(first+"\r\n", ""), "\x00") + "\x00"
	assert.Equal(t, ringOf(t, first).IDs(), ringOf(t, inUTF16).IDs())

	_, err := keyring.Parse("# none\n")
	require.ErrorContains(t, err, "no encryption key")
	_, err = keyring.Parse(first + "\n" + second[2:])
	require.ErrorContains(t, err, "key 2 is not 64 hex digits")
	assert.NotContains(t, err.Error(), second[2:])
}

func TestRotationFindsEverySealedColumn(t *testing.T) {
	ctx, pool := t.Context(), testenv.Postgres(t)
	oldKey, newKey := keyring.NewKey(), keyring.NewKey()
	before, during, after := ringOf(t, oldKey), ringOf(t, newKey, oldKey), ringOf(t, newKey)
	_, err := pool.Exec(ctx, `CREATE TABLE "Later Table" (n integer, a sealed NOT NULL, "B" sealed)`)
	require.NoError(t, err)
	const count = 205
	for n := range count {
		var optional []byte
		if n == 0 {
			optional = before.Seal([]byte("b"))
		}
		_, err = pool.Exec(ctx, `INSERT INTO "Later Table" VALUES ($1, $2, $3)`, n, before.Seal(fmt.Append(nil, n), fmt.Sprint(n)), optional)
		require.NoError(t, err)
	}
	_, err = pool.Exec(ctx, `INSERT INTO "Later Table" VALUES (0, 'plain text')`)
	require.Error(t, err, "the type refuses what was never sealed")

	require.ErrorIs(t, after.Check(ctx, pool), keyring.ErrMissingKey)
	_, err = after.Rotate(ctx, pool)
	require.ErrorIs(t, err, keyring.ErrMissingKey)

	moved, err := during.Rotate(ctx, pool)
	require.NoError(t, err)
	assert.Equal(t, count+1, moved)
	census, err := keyring.Census(ctx, pool)
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{after.IDs()[0]: count + 1}, census)
	require.NoError(t, after.Check(ctx, pool))

	var n int
	var sealed []byte
	rows, _ := pool.Query(ctx, `SELECT n, a FROM "Later Table"`)
	_, err = pgx.ForEachRow(rows, []any{&n, &sealed}, func() error {
		value, err := after.Open(sealed, fmt.Sprint(n))
		assert.Equal(t, fmt.Sprint(n), string(value))
		return err
	})
	require.NoError(t, err)
}
