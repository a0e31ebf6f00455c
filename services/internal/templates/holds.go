// Package templates keeps the rows of templates, their builds and uploads, and decides which blobs are still needed.
//
// Locks are taken in one order: a template, a build, blobs, and last the tenant's quota.
package templates

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/quota"
)

// hold keeps blobs for a holder, at the cost of the tenant if there is one. A blob that is being removed is waited
// for, so one that is stored afterwards stays.
func hold(ctx context.Context, tx pgx.Tx, holder, tenantID, image string, blobs ...imagestore.Blob) error {
	var digests []string
	var sizes []int64
	for _, blob := range blobs {
		digests, sizes = append(digests, blob.Digest.String()), append(sizes, blob.Size)
	}
	_, err := tx.Exec(ctx, `WITH known AS (
			INSERT INTO blobs SELECT DISTINCT * FROM unnest($4::text[], $5::bigint[]) ORDER BY 1
			ON CONFLICT (digest) DO UPDATE SET size_bytes = blobs.size_bytes RETURNING digest)
		INSERT INTO blob_holds (holder, tenant_id, image, digest) SELECT $1, nullif($2, ''), $3, digest FROM known
		ON CONFLICT (holder, image, digest) DO UPDATE SET tenant_id = excluded.tenant_id, released_at = NULL`,
		holder, tenantID, image, digests, sizes)
	if err == nil {
		_, err = tx.Exec(ctx, `SELECT charge_blobs($1)`, tenantID)
	}
	return quota.Explain(err)
}

// Install makes a stored image the only version of a template that belongs to the operator and is shared with all.
func Install(ctx context.Context, pool *pgxpool.Pool, store imagestore.Store, name, digest string) error {
	image, err := store.Image(digest)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := hold(ctx, tx, "install", "", digest, image.Blobs()...); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `SELECT install_template(NULL, $1, $2, $3)`, name, digest, image.Size()); err != nil {
			return err
		}
		if err := notePlacement(ctx, tx, image); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM blob_holds WHERE holder = 'install'`)
		return err
	})
}
