package templates

import (
	"context"
	"errors"
	"strconv"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxAttempts = 3

// ErrOver tells a worker that the build has ended, or is another's by now.
var ErrOver = errors.New("the attempt is over")

// Attempt is one worker's go at a build.
type Attempt struct {
	BuildID, TenantID, TemplateID, Template string
	Number, Version                         int
	Tags                                    []string
	Spec                                    []byte

	pool *pgxpool.Pool
}

// Claim takes a queued build, or returns ErrOver.
func Claim(ctx context.Context, pool *pgxpool.Pool, buildID string, lease time.Duration) (Attempt, error) {
	attempt, err := one[Attempt](ctx, pool, ErrOver, `UPDATE builds
		SET state = 'running', attempt = attempt + 1, leased_until = now() + $2, started_at = coalesce(started_at, now())
		WHERE id = $1 AND state = 'queued'
		RETURNING id, tenant_id, template_id, template, attempt, version, tags, spec::bytea`, buildID, lease)
	attempt.pool = pool
	return attempt, err
}

// own runs step while the build cannot end or pass to another worker.
func (a Attempt) own(ctx context.Context, step func(pgx.Tx) error) error {
	return transact(ctx, a.pool, func(tx pgx.Tx) error {
		if err := a.lock(ctx, tx); err != nil {
			return err
		}
		return step(tx)
	})
}

func (a Attempt) lock(ctx context.Context, tx pgx.Tx) error {
	_, err := one[struct{}](ctx, tx, ErrOver,
		`SELECT FROM builds WHERE id = $1 AND attempt = $2 AND state = 'running' FOR NO KEY UPDATE`, a.BuildID, a.Number)
	return err
}

// Beat adds to the log and renews the lease. With a lease of zero it hands the build back.
func (a Attempt) Beat(ctx context.Context, lease time.Duration, log LogChunk) error {
	return a.own(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE builds SET leased_until = now() + $2 WHERE id = $1`, a.BuildID, lease); err != nil {
			return err
		}
		return appendLog(ctx, tx, a.BuildID, log)
	})
}

// Hold is a store's Hold for the build.
func (a Attempt) Hold(ctx context.Context, image string, blobs ...imagestore.Blob) error {
	return a.own(ctx, func(tx pgx.Tx) error { return hold(ctx, tx, holderOf(a.BuildID), a.TenantID, image, blobs...) })
}

// HoldImage keeps an image that is stored, and reports whether it still is.
func (a Attempt) HoldImage(ctx context.Context, digest string) (held bool, err error) {
	err = a.own(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT hold_image($1, $2, $3)`, holderOf(a.BuildID), a.TenantID, digest).Scan(&held)
	})
	return held, err
}

// HoldLayer does the same for a layer.
func (a Attempt) HoldLayer(ctx context.Context, digest v1.Hash) (held bool, err error) {
	err = a.own(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT hold_blob($1, $2, $3)`, holderOf(a.BuildID), a.TenantID, digest.String()).Scan(&held)
	})
	return held, err
}

// OwnedLayer finds and keeps a layer of one of the tenant's own images. Knowing a digest gives a tenant no other.
func (a Attempt) OwnedLayer(ctx context.Context, digest v1.Hash) (layer imagestore.Blob, found bool, err error) {
	sizes, err := all[struct{ Size int64 }](ctx, a.pool, `SELECT size_bytes FROM blobs b WHERE digest = $2
		AND EXISTS (SELECT FROM blob_holds h WHERE h.tenant_id = $1 AND h.digest = b.digest AND h.image <> '')`, a.TenantID, digest.String())
	if err != nil || len(sizes) == 0 {
		return layer, false, err
	}
	found, err = a.HoldLayer(ctx, digest)
	return imagestore.Blob{Digest: digest, Size: sizes[0].Size}, found, err
}

// Fail ends the build.
func (a Attempt) Fail(ctx context.Context, cause *problem.Error) error {
	return a.own(ctx, func(tx pgx.Tx) error { return end(ctx, tx, a.BuildID, Failed, cause) })
}

// Publish ends the build by making an image its version. It moves no tag away from a build that started later.
func (a Attempt) Publish(ctx context.Context, image imagestore.Image, requires []string) error {
	return transact(ctx, a.pool, func(tx pgx.Tx) error {
		if _, err := one[struct{}](ctx, tx, ErrOver, `SELECT FROM templates WHERE id = $1 FOR UPDATE`, a.TemplateID); err != nil {
			return err
		}
		if err := a.lock(ctx, tx); err != nil {
			return err
		}
		if _, err := one[struct{}](ctx, tx, auth.ErrSuspended, `SELECT FROM tenants WHERE id = $1 AND state = 'active'`, a.TenantID); err != nil {
			return err
		}
		var versionID string
		err := tx.QueryRow(ctx, `INSERT INTO template_versions (id, template_id, number, digest, size_bytes, requires, build_id)
			VALUES ($1::text || '/' || $2::integer, $1, $2, $3, $4, coalesce($5::text[], '{}'), $6) RETURNING id`,
			a.TemplateID, a.Version, image.Digest, image.Size(), requires, a.BuildID).Scan(&versionID)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO template_tags SELECT DISTINCT $1::text, unnest($2::text[]), $3::integer
			ON CONFLICT (template_id, tag) DO UPDATE SET number = greatest(template_tags.number, excluded.number)`, a.TemplateID, a.Tags, a.Version)
		if err != nil {
			return err
		}
		if err := notePlacement(ctx, tx, image); err != nil {
			return err
		}
		if err := hold(ctx, tx, "version/"+versionID, a.TenantID, image.Digest, image.Blobs()...); err != nil {
			return err
		}
		return end(ctx, tx, a.BuildID, Succeeded, nil)
	})
}

// Repair ends the builds of tenants that are not active, and queues again those whose worker has died. A job that River
// handed out more than patience ago, for a build that is still queued, died with its worker too.
func Repair(ctx context.Context, pool *pgxpool.Pool, patience time.Duration) error {
	type stuck struct {
		ID      string
		Attempt int
		Active  bool
	}
	for more := true; more; {
		err := transact(ctx, pool, func(tx pgx.Tx) error {
			found, err := all[stuck](ctx, tx, `SELECT b.id, b.attempt, t.state = 'active' FROM builds b JOIN tenants t ON t.id = b.tenant_id
				WHERE b.ended_at IS NULL AND (t.state <> 'active' OR b.leased_until <= now() AND (b.state = 'running' OR NOT EXISTS (
					SELECT FROM river_job j WHERE j.id = b.job_id AND (j.state = 'available' OR j.attempted_at > now() - $1::interval))))
				LIMIT 1 FOR NO KEY UPDATE OF b SKIP LOCKED`, patience)
			if more = len(found) > 0; !more {
				return err
			}
			switch build := found[0]; {
			case !build.Active:
				return end(ctx, tx, build.ID, Failed, auth.ErrSuspended)
			case build.Attempt >= maxAttempts:
				return end(ctx, tx, build.ID, Failed, problem.New(problem.Interrupted, "the build's gateway stopped %d times; start it again", maxAttempts))
			default:
				jobID, err := enqueue(ctx, tx, build.ID)
				if err == nil {
					_, err = tx.Exec(ctx, `UPDATE builds SET state = 'queued', job_id = $2, leased_until = now() + $3 WHERE id = $1`, build.ID, jobID, patience)
				}
				return err
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// BuildLabel marks the sandboxes of an attempt, with its Label.
const BuildLabel = "glovebox.build"

// Stray is a sandbox whose attempt is over.
type Stray struct{ TenantID, ID string }

// Strays returns some of the sandboxes that builds have left behind.
func Strays(ctx context.Context, pool *pgxpool.Pool) ([]Stray, error) {
	return all[Stray](ctx, pool, `SELECT s.tenant_id, s.id FROM sandboxes s
		JOIN builds b ON b.id = split_part(s.labels->>'glovebox.build', '-', 1) AND b.tenant_id = s.tenant_id
		WHERE s.labels ? 'glovebox.build' AND s.state <> 'deleted' AND s.state <> 'deleting'
		AND (b.state <> 'running' OR s.labels->>'glovebox.build' <> b.id || '-' || b.attempt) LIMIT 100`)
}

// Label is the value of BuildLabel.
func (a Attempt) Label() string { return a.BuildID + "-" + strconv.Itoa(a.Number) }
