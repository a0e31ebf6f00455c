package templates

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
)

const (
	maxTemplates    = 10_000
	maxTags         = 100
	uniqueViolation = "23505"

	// In these $1 is the tenant who asks.
	selectTemplates = `SELECT t.id, t.name, t.shared, coalesce(t.tenant_id = $1, false),
		(SELECT coalesce(jsonb_object_agg(tag, number), '{}') FROM template_tags WHERE template_id = t.id), t.created_at
		FROM templates t WHERE EXISTS (SELECT FROM template_versions WHERE template_id = t.id) AND `
	selectVersions = `SELECT v.number, v.digest, v.size_bytes, v.requires,
		array(SELECT tag FROM template_tags g WHERE g.template_id = t.id AND g.number = v.number ORDER BY tag),
		CASE WHEN t.tenant_id = $1 THEN v.build_id ELSE '' END, v.created_at
		FROM template_versions v JOIN templates t ON t.id = v.template_id WHERE `
)

// Template is a template that has a version, as one tenant sees it.
type Template struct {
	ID, Name      string
	Shared, Owned bool
	Tags          map[string]int
	CreatedAt     time.Time
}

// Version is an image that a template has published.
type Version struct {
	Number         int
	Digest         string
	SizeBytes      int64
	Requires, Tags []string
	// BuildID is empty for all but the owner.
	BuildID   string
	CreatedAt time.Time
}

// Page asks for the rows that come before a time and an id, newest first.
type Page struct {
	Time  time.Time
	ID    string
	Limit int
}

// Catalog is what one tenant sees and owns.
type Catalog struct {
	Pool     *pgxpool.Pool
	TenantID string
}

type querier interface {
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
}

func all[T any](ctx context.Context, db querier, query string, arguments ...any) ([]T, error) {
	rows, _ := db.Query(ctx, query, arguments...) // The rows hold the error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// one returns the error missing if there is no row.
func one[T any](ctx context.Context, db querier, missing error, query string, arguments ...any) (T, error) {
	rows, _ := db.Query(ctx, query, arguments...) // The rows hold the error.
	found, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[T])
	if errors.Is(err, pgx.ErrNoRows) {
		err = missing
	}
	return found, err
}

func texts(ctx context.Context, db querier, query string, arguments ...any) ([]string, error) {
	rows, _ := db.Query(ctx, query, arguments...) // The rows hold the error.
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// transact runs step again while pauses hold the room that it needs, since a refusal would throw away a build or an upload.
func transact(ctx context.Context, pool *pgxpool.Pool, step func(pgx.Tx) error) error {
	return quota.AwaitRoom(ctx, func() error { return quota.Explain(pgx.BeginFunc(ctx, pool, step)) })
}

func notFound(kind string, name any) error {
	return problem.New(problem.NotFound, "there is no %s %v; list them to see which there are", kind, name)
}

// List returns the tenant's templates, and the shared ones that these do not hide.
func (c Catalog) List(ctx context.Context, page Page) ([]Template, error) {
	return all[Template](ctx, c.Pool, selectTemplates+`(coalesce(t.tenant_id, '') = $1 OR t.shared) AND t.id = visible_template($1, t.name)
		AND (t.created_at, t.id) < ($2, $3) ORDER BY t.created_at DESC, t.id DESC LIMIT $4`, c.TenantID, page.Time, page.ID, page.Limit)
}

// Get returns the template that a name means.
func (c Catalog) Get(ctx context.Context, name string) (Template, error) {
	return one[Template](ctx, c.Pool, notFound("template", name), selectTemplates+`t.id = visible_template($1, $2)`, c.TenantID, name)
}

// Versions returns a template's versions below a number, highest first.
func (c Catalog) Versions(ctx context.Context, name string, below, limit int) ([]Version, error) {
	template, err := c.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return all[Version](ctx, c.Pool, selectVersions+`t.id = $2 AND v.number < $3 ORDER BY v.number DESC LIMIT $4`, c.TenantID, template.ID, below, limit)
}

// Resolve returns the version that name, name:tag or name@number means.
func (c Catalog) Resolve(ctx context.Context, reference string) (Version, error) {
	return one[Version](ctx, c.Pool, notFound("template", reference),
		selectVersions+`v.id = (SELECT id FROM resolve_template($1, $2))`, c.TenantID, reference)
}

// change runs step with one of the tenant's own templates locked.
func (c Catalog) change(ctx context.Context, name string, step func(tx pgx.Tx, id string) error) error {
	return transact(ctx, c.Pool, func(tx pgx.Tx) error {
		own, err := texts(ctx, tx, `SELECT id FROM templates WHERE coalesce(tenant_id, '') = $1 AND name = $2 FOR UPDATE`, c.TenantID, name)
		if err != nil {
			return err
		}
		if len(own) == 1 {
			return step(tx, own[0])
		}
		if _, err := one[struct{}](ctx, tx, notFound("template", name), `SELECT FROM templates WHERE shared AND name = $1`, name); err != nil {
			return err
		}
		return problem.New(problem.Forbidden, "the template %s is shared, and only its owner can change it; build one of your own", name)
	})
}

// Delete deletes a template with its versions, and cancels its builds.
func (c Catalog) Delete(ctx context.Context, name string) error {
	return c.change(ctx, name, func(tx pgx.Tx, id string) error {
		builds, err := texts(ctx, tx, `SELECT id FROM builds WHERE template_id = $1 AND ended_at IS NULL ORDER BY id FOR UPDATE`, id)
		for _, build := range builds {
			if err == nil {
				err = end(ctx, tx, build, Cancelled, problem.New(problem.Interrupted, "its template was deleted"))
			}
		}
		if err == nil {
			_, err = tx.Exec(ctx, `DELETE FROM templates WHERE id = $1`, id)
		}
		return err
	})
}

// DeleteVersion deletes a version and its tags.
func (c Catalog) DeleteVersion(ctx context.Context, name string, number int) error {
	return c.change(ctx, name, func(tx pgx.Tx, id string) error {
		_, err := one[struct{ Number int }](ctx, tx, notFound("version", number),
			`DELETE FROM template_versions WHERE template_id = $1 AND number = $2 RETURNING number`, id, number)
		return err
	})
}

// Tag makes or moves a tag.
func (c Catalog) Tag(ctx context.Context, name, tag string, number int) error {
	return c.change(ctx, name, func(tx pgx.Tx, id string) error {
		_, err := one[struct{ Number int }](ctx, tx, notFound("version", number), `INSERT INTO template_tags
			SELECT template_id, $2, number FROM template_versions WHERE template_id = $1 AND number = $3
			ON CONFLICT (template_id, tag) DO UPDATE SET number = excluded.number RETURNING number`, id, tag, number)
		if err != nil {
			return err
		}
		return checkTagCount(ctx, tx, id, nil)
	})
}

func checkTagCount(ctx context.Context, tx pgx.Tx, templateID string, more []string) error {
	_, err := one[struct{}](ctx, tx, problem.New(problem.TenantLimit, "a template can have %d tags; delete one first", maxTags),
		`SELECT FROM (SELECT tag FROM template_tags WHERE template_id = $1 UNION SELECT unnest($2::text[])) tags HAVING count(*) <= $3`,
		templateID, more, maxTags)
	return err
}

// checkTemplateCount passes over templates with neither a version nor a build under way, which no list shows.
func (c Catalog) checkTemplateCount(ctx context.Context, tx pgx.Tx, wantedID string) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('templates/' || $1, 0))`, c.TenantID); err != nil {
		return err
	}
	_, err := one[struct{}](ctx, tx, problem.New(problem.TenantLimit, "a tenant can have %d templates; delete one first", maxTemplates),
		`SELECT FROM templates t WHERE coalesce(tenant_id, '') = $1 AND id <> $2 AND (EXISTS (SELECT FROM template_versions WHERE template_id = t.id)
			OR id IN (SELECT template_id FROM builds WHERE tenant_id = $1 AND ended_at IS NULL)) HAVING count(*) < $3`,
		c.TenantID, wantedID, maxTemplates)
	return err
}

// Untag deletes a tag, and leaves its version.
func (c Catalog) Untag(ctx context.Context, name, tag string) error {
	return c.change(ctx, name, func(tx pgx.Tx, id string) error {
		_, err := one[struct{ Tag string }](ctx, tx, notFound("tag", tag),
			`DELETE FROM template_tags WHERE template_id = $1 AND tag = $2 RETURNING tag`, id, tag)
		return err
	})
}

// Share shows one of the tenant's templates to all tenants, or no longer.
func (c Catalog) Share(ctx context.Context, name string, shared bool) (Template, error) {
	_, err := one[struct{ ID string }](ctx, c.Pool, notFound("template", name), `UPDATE templates SET shared = $3
		WHERE tenant_id = $1 AND id = visible_template($1, $2) RETURNING id`, c.TenantID, name, shared)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == uniqueViolation {
		err = problem.New(problem.AlreadyExists, "another template named %s is shared; stop sharing it, or build this one under another name", name)
	}
	if err != nil {
		return Template{}, err
	}
	return c.Get(ctx, name)
}
