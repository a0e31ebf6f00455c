package templates

import (
	"context"
	"errors"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/imagestore"
)

const (
	buildRetention = 30 * 24 * time.Hour
	// writerPatience is far longer than any writer of a blob waits for its next byte.
	writerPatience = 2 * time.Hour
)

// Reclaim forgets old uploads and builds, and removes the blobs that nothing has needed for the grace period. That
// period covers the moment between a create's reading a template and its inserting the sandbox.
func Reclaim(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, grace time.Duration) error {
	var failures error
	// One row at a time, since each locks its tenant's quota.
	each := func(find, act string, arguments ...any) {
		found, err := texts(ctx, pool, find+` LIMIT 1000`, arguments...)
		for _, id := range found {
			if err == nil {
				_, err = pool.Exec(ctx, act, id)
			}
		}
		failures = errors.Join(failures, err)
	}
	each(`SELECT id FROM uploads WHERE expires_at < now()`, `DELETE FROM uploads WHERE id = $1`)
	each(`SELECT id FROM builds WHERE ended_at < now() - $1::interval`, `DELETE FROM builds WHERE id = $1`, buildRetention)
	each(`SELECT DISTINCT holder FROM blob_holds h WHERE released_at IS NOT NULL AND tenant_id IS NOT NULL
		AND NOT EXISTS (SELECT FROM images_in_use u WHERE u.tenant_id = h.tenant_id AND u.image = h.image)`, `SELECT release_holds($1)`)

	_, err := pool.Exec(ctx, `DELETE FROM blob_holds h WHERE released_at <= now() - $1::interval AND tenant_id IS NULL
		AND (image NOT IN (SELECT image FROM images_in_use)
		     OR EXISTS (SELECT FROM blob_holds other WHERE other.image = h.image AND other.released_at IS NULL))`, grace)
	unheld, findErr := texts(ctx, pool, `SELECT digest FROM blobs b WHERE NOT EXISTS (SELECT FROM blob_holds h WHERE h.digest = b.digest)`)
	return errors.Join(failures, err, findErr, removeUnheld(ctx, pool, store, unheld), store.RemoveUnfinished(writerPatience))
}

// removeUnheld keeps a blob's row locked while its file goes, so that whoever stores it anew does so afterwards.
func removeUnheld(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, digests []string) (err error) {
	for _, digest := range digests {
		err = errors.Join(err, transact(ctx, pool, func(tx pgx.Tx) error {
			locked, err := tx.Exec(ctx, `SELECT FROM blobs WHERE digest = $1 FOR UPDATE SKIP LOCKED`, digest)
			if err != nil || locked.RowsAffected() == 0 {
				return err
			}
			deleted, err := tx.Exec(ctx, `DELETE FROM blobs WHERE digest = $1 AND NOT EXISTS (SELECT FROM blob_holds WHERE digest = $1)`, digest)
			if err != nil || deleted.RowsAffected() == 0 {
				return err
			}
			hash, err := v1.NewHash(digest)
			if err != nil {
				return err
			}
			return store.Remove(hash)
		}))
	}
	return err
}

// discard drops a holder at once, and returns cause. If it fails, Reclaim does the same later.
func discard(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, holder string, cause error) error {
	if digests, err := texts(ctx, pool, `DELETE FROM blob_holds WHERE holder = $1 RETURNING digest`, holder); err == nil {
		_ = removeUnheld(ctx, pool, store, digests)
	}
	return cause
}
