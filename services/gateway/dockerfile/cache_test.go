package dockerfile

import (
	"context"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

// everyLayer is an environment in which no layer has been reclaimed.
type everyLayer struct{ buildjob.Environment }

func (everyLayer) AdoptLayer(context.Context, imagestore.Blob) (bool, error) { return true, nil }

func TestTheCacheIsPrivateBoundedAndExpires(t *testing.T) {
	pool := testenv.Postgres(t)
	execute := func(statement string, args ...any) {
		_, err := pool.Exec(t.Context(), statement, args...)
		require.NoError(t, err)
	}
	execute(`INSERT INTO tenants (id, name) VALUES ('one', 'one'), ('two', 'two')`)
	cacheOf := func(tenant string) stepCache {
		job := &buildjob.Job{Pool: pool, Who: auth.Principal{TenantID: tenant}, Environment: everyLayer{}}
		return stepCache{job: job, maxBytes: 10 << 20, maxSteps: 4}
	}
	one, two := cacheOf("one"), cacheOf("two")
	put := func(cache stepCache, key string, mib int64) *imagestore.Blob {
		digest, _, err := v1.SHA256(strings.NewReader(key))
		require.NoError(t, err)
		layer := &imagestore.Blob{Digest: digest, Size: mib << 20}
		execute(`INSERT INTO blobs VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest.String(), layer.Size)
		require.NoError(t, cache.put(t.Context(), key, layer))
		return layer
	}
	// It also checks that exactly the steps that are left hold their layers.
	keys := func() string {
		rows, _ := pool.Query(t.Context(), `SELECT coalesce(s.key, 'leaked') FROM (SELECT * FROM build_steps WHERE layer_digest <> '') s
			FULL JOIN (SELECT * FROM blob_holds WHERE released_at IS NULL) h ON h.holder = 'step/' || s.id WHERE h.holder IS NOT NULL ORDER BY 1`)
		held, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return strings.Join(held, " ")
	}

	stored := put(one, "a", 4)
	put(one, "b", 4)
	layer, hit, err := one.get(t.Context(), "a")
	require.NoError(t, err)
	assert.True(t, hit)
	assert.Equal(t, stored, layer)
	_, hit, err = two.get(t.Context(), "a")
	require.NoError(t, err)
	assert.False(t, hit)

	put(one, "c", 4)
	assert.Equal(t, "a c", keys(), "the step used longest ago makes room")
	put(one, "huge", 11)
	put(one, "c", 4)
	assert.Equal(t, "a c", keys(), "a step that cannot fit displaces nothing")
	for _, key := range []string{"x", "y", "z"} {
		require.NoError(t, one.put(t.Context(), key, nil))
	}
	assert.Equal(t, "c", keys(), "steps with no layer count too")
	layer, hit, err = one.get(t.Context(), "x")
	require.NoError(t, err)
	assert.True(t, hit)
	assert.Nil(t, layer)

	execute(`UPDATE quotas SET storage_mib = 3 WHERE tenant_id = 'two'`)
	put(two, "d", 2)
	put(two, "e", 2)
	assert.Equal(t, "c e", keys(), "the quota bounds the cache")

	execute(`UPDATE build_steps SET used_at = now() - interval '8 days' WHERE key = 'c'`)
	require.NoError(t, Prune(t.Context(), pool))
	assert.Equal(t, "e", keys())
	execute(`DELETE FROM tenants WHERE id = 'two'`)
	assert.Empty(t, keys())
}
