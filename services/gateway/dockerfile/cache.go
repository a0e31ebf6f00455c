package dockerfile

import (
	"context"
	"errors"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/internal/imagestore"
)

// The bounds on each tenant's cache.
const (
	maxCacheBytes  = 16 << 30
	maxCachedSteps = 5000
	cacheLifetime  = 7 * 24 * time.Hour
)

// stepCache has the layers of one tenant's steps. A tenant can neither see nor empty it, so it is not charged as
// storage. Instead it is never larger than their quota of storage.
type stepCache struct {
	job                *buildjob.Job
	maxBytes, maxSteps int64
}

// get keeps the layer, which is nil for a step that changed no file, until the build ends.
func (c stepCache) get(ctx context.Context, key string) (layer *imagestore.Blob, found bool, err error) {
	var digest string
	layer = new(imagestore.Blob)
	err = c.job.Pool.QueryRow(ctx, `UPDATE build_steps SET used_at = now() WHERE tenant_id = $1 AND key = $2
		RETURNING layer_digest, size_bytes`, c.job.Who.TenantID, key).Scan(&digest, &layer.Size)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, false, nil
	case err != nil || digest == "":
		return nil, err == nil, err
	}
	if layer.Digest, err = v1.NewHash(digest); err != nil {
		return nil, false, err
	}
	found, err = c.job.AdoptLayer(ctx, *layer)
	return layer, found, err
}

// put replaces a step's result, and makes room by dropping the steps that were used longest ago.
func (c stepCache) put(ctx context.Context, key string, layer *imagestore.Blob) error {
	var digest string
	var size int64
	if layer != nil {
		digest, size = layer.Digest.String(), layer.Size
	}
	tenant := c.job.Who.TenantID
	batch := new(pgx.Batch) // A batch is one transaction.
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('build_steps/' || $1, 0))`, tenant)
	batch.Queue(`DELETE FROM build_steps WHERE tenant_id = $1 AND key = $2`, tenant, key)
	batch.Queue(`WITH step AS (
			INSERT INTO build_steps (tenant_id, key, layer_digest, size_bytes) VALUES ($1, $2, $3, $4) RETURNING id)
		SELECT hold_blob('step/' || id, NULL, $3) FROM step`, tenant, key, digest, size)
	batch.Queue(`WITH room AS (
			SELECT least($2::bigint, (SELECT storage_mib::numeric * 1048576 FROM quotas WHERE tenant_id = $1)) AS bytes
		), ranked AS (
			SELECT id, size_bytes, row_number() OVER newest AS place,
				sum(size_bytes) FILTER (WHERE size_bytes <= room.bytes) OVER newest AS total
			FROM build_steps, room WHERE tenant_id = $1 WINDOW newest AS (ORDER BY used_at DESC, id DESC))
		DELETE FROM build_steps WHERE id IN (
			SELECT id FROM ranked, room WHERE place > $3 OR greatest(total, size_bytes) > room.bytes)`,
		tenant, c.maxBytes, c.maxSteps)
	return c.job.Pool.SendBatch(ctx, batch).Close()
}

// Prune drops the cached steps that no build has used for a week.
func Prune(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, `DELETE FROM build_steps WHERE id IN (
		SELECT id FROM build_steps WHERE used_at < now() - $1::interval LIMIT 10000 FOR UPDATE SKIP LOCKED)`, cacheLifetime)
	return err
}
