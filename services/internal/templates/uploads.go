package templates

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
)

const (
	uploadLifetime = 24 * time.Hour
	uploadColumns  = `id, size_bytes, created_at, expires_at`
)

// Upload is an archive that waits for builds.
type Upload struct {
	ID                   string
	SizeBytes            int64
	CreatedAt, ExpiresAt time.Time
}

// PutUpload stores an archive. If the id exists, it returns that upload.
func (c Catalog) PutUpload(ctx context.Context, store imagestore.Store, limits imagestore.Limits, id string, archive io.Reader) (Upload, error) {
	if _, err := c.Pool.Exec(ctx, `SELECT require_storage_room($1)`, c.TenantID); err != nil {
		return Upload{}, quota.Explain(err)
	}
	store.Hold = func(ctx context.Context, _ string, blobs ...imagestore.Blob) error {
		// This hold outlasts a crash by no more than the grace period.
		return transact(ctx, c.Pool, func(tx pgx.Tx) error {
			if err := hold(ctx, tx, "arriving/"+id, "", "", blobs...); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, `SELECT release_holds($1)`, "arriving/"+id)
			return err
		})
	}
	store.Allow = func(bytes int64) error {
		_, err := c.Pool.Exec(ctx, `SELECT require_quota('storage_mib', storage_mib, used_storage_bytes, $2, 1048576)
			FROM quotas WHERE tenant_id = $1`, c.TenantID, bytes)
		return quota.Explain(err)
	}
	stored, err := imageimport.PutArchive(ctx, store, limits, archive)
	if err != nil {
		return Upload{}, err
	}
	err = transact(ctx, c.Pool, func(tx pgx.Tx) error {
		inserted, err := tx.Exec(ctx, `INSERT INTO uploads (id, tenant_id, digest, size_bytes, expires_at)
			VALUES ($1, $2, $3, $4, now() + $5) ON CONFLICT DO NOTHING`, id, c.TenantID, stored.Digest.String(), stored.Size, uploadLifetime)
		if err != nil || inserted.RowsAffected() == 0 {
			return err
		}
		_, err = one[struct{}](ctx, tx, problem.New(problem.Unavailable, "the upload took too long to store; send it again"),
			`SELECT WHERE hold_blob($1, $2, $3)`, "upload/"+id, c.TenantID, stored.Digest.String())
		return err
	})
	if err != nil {
		// Bytes that the quota refuses must not lie about for the grace period.
		return Upload{}, discard(ctx, c.Pool, store, "arriving/"+id, err)
	}
	return one[Upload](ctx, c.Pool, notFound("upload", id), `SELECT `+uploadColumns+` FROM uploads WHERE tenant_id = $1 AND id = $2`, c.TenantID, id)
}

// Uploads lists the tenant's uploads.
func (c Catalog) Uploads(ctx context.Context, page Page) ([]Upload, error) {
	return all[Upload](ctx, c.Pool, `SELECT `+uploadColumns+` FROM uploads WHERE tenant_id = $1 AND (created_at, id) < ($2, $3)
		ORDER BY created_at DESC, id DESC LIMIT $4`, c.TenantID, page.Time, page.ID, page.Limit)
}

// DeleteUpload deletes an upload. A build that has begun with it keeps its bytes.
func (c Catalog) DeleteUpload(ctx context.Context, id string) error {
	_, err := one[struct{ ID string }](ctx, c.Pool, notFound("upload", id), `DELETE FROM uploads WHERE tenant_id = $1 AND id = $2 RETURNING id`, c.TenantID, id)
	return err
}
