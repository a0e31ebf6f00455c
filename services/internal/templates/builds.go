package templates

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
)

// The states of a build.
const (
	Queued    = "queued"
	Running   = "running"
	Succeeded = "succeeded"
	Failed    = "failed"
	Cancelled = "cancelled"
)

const (
	// QueueName is the River queue that gateways work.
	QueueName = "builds"
	// LongestBuild bounds the timeout of a build.
	LongestBuild = 24 * time.Hour

	buildColumns = `id, template, version, tags, state, error_code, error_detail, created_by, created_at, started_at, ended_at`
)

// Build is what a tenant sees of a build.
type Build struct {
	ID, Template                             string
	Version                                  int
	Tags                                     []string
	State, ErrorCode, ErrorDetail, CreatedBy string
	CreatedAt                                time.Time
	StartedAt, EndedAt                       *time.Time
}

// Job hands a build to a worker, once. It is the build's lease, and not River, that notices a dead worker.
type Job struct {
	BuildID string `json:"build"`
}

// Kind names the job to River.
func (Job) Kind() string { return "build" }

// Elsewhere tells River's leader, a scheduler that works no builds, not to take a long one for stuck.
type Elsewhere struct{ river.WorkerDefaults[Job] }

// Timeout is longer than any build.
func (Elsewhere) Timeout(*river.Job[Job]) time.Duration { return LongestBuild + time.Hour }

// Work is never called.
func (Elsewhere) Work(context.Context, *river.Job[Job]) error {
	return errors.New("builds are worked by gateways")
}

func enqueue(ctx context.Context, tx pgx.Tx, buildID string) (jobID int64, err error) {
	client, err := river.NewClient(riverpgxv5.New(nil), &river.Config{})
	if err != nil {
		return 0, err
	}
	inserted, err := client.InsertTx(ctx, tx, Job{buildID}, &river.InsertOpts{Queue: QueueName, MaxAttempts: 1})
	if err != nil {
		return 0, err
	}
	return inserted.Job.ID, nil
}

// NewBuild is a build to queue.
type NewBuild struct {
	ID, Template, CreatedBy string
	Tags                    []string
	// UploadIDs are kept for the build.
	UploadIDs []string
	// Seal returns what the worker gets. It is given each upload's digest, by its id.
	Seal func(digests map[string]string) ([]byte, error)
}

// StartBuild queues a build and gives it its template's next version. If the id exists, it returns that build.
func (c Catalog) StartBuild(ctx context.Context, wanted NewBuild) (Build, error) {
	err := transact(ctx, c.Pool, func(tx pgx.Tx) error { return c.insertBuild(ctx, tx, wanted) })
	if errors.Is(auth.ExplainInactive(err), auth.ErrSuspended) {
		return Build{}, auth.ErrSuspended
	}
	build, missing := c.Build(ctx, wanted.ID)
	if missing != nil && err != nil {
		return build, err
	}
	return build, missing
}

func (c Catalog) insertBuild(ctx context.Context, tx pgx.Tx, wanted NewBuild) error {
	var templateID string
	var version int
	err := tx.QueryRow(ctx, `INSERT INTO templates (id, tenant_id, name, last_version) VALUES ($1, $2, $3, 1)
		ON CONFLICT (coalesce(tenant_id, ''), name) DO UPDATE SET last_version = templates.last_version + 1
		RETURNING id, last_version`, ids.New(), c.TenantID, wanted.Template).Scan(&templateID, &version)
	if err != nil {
		return err
	}
	if err := checkTagCount(ctx, tx, templateID, wanted.Tags); err != nil {
		return err
	}
	if err := c.checkTemplateCount(ctx, tx, templateID); err != nil {
		return err
	}
	digests := map[string]string{}
	for _, id := range wanted.UploadIDs {
		upload, err := one[struct{ Digest string }](ctx, tx, notFound("upload", id),
			`SELECT digest FROM uploads WHERE tenant_id = $1 AND id = $2 FOR KEY SHARE`, c.TenantID, id)
		if err != nil {
			return err
		}
		digests[id] = upload.Digest
	}
	spec, err := wanted.Seal(digests)
	if err != nil {
		return err
	}
	jobID, err := enqueue(ctx, tx, wanted.ID)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO builds (id, tenant_id, template_id, template, version, tags, spec, job_id, created_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7::bytea, $8, $9)`,
		wanted.ID, c.TenantID, templateID, wanted.Template, version, wanted.Tags, spec, jobID, wanted.CreatedBy)
	for _, digest := range digests {
		if err == nil {
			_, err = tx.Exec(ctx, `SELECT hold_blob($1, $2, $3)`, holderOf(wanted.ID), c.TenantID, digest)
		}
	}
	if err != nil {
		return err
	}
	return quota.ReserveBuild(ctx, tx, c.TenantID, wanted.ID)
}

func holderOf(buildID string) string { return "build/" + buildID }

// Build returns a build.
func (c Catalog) Build(ctx context.Context, id string) (Build, error) {
	return one[Build](ctx, c.Pool, notFound("build", id), `SELECT `+buildColumns+` FROM builds WHERE tenant_id = $1 AND id = $2`, c.TenantID, id)
}

// Builds lists builds. An empty template or state passes all.
func (c Catalog) Builds(ctx context.Context, template, state string, page Page) ([]Build, error) {
	return all[Build](ctx, c.Pool, `SELECT `+buildColumns+` FROM builds
		WHERE tenant_id = $1 AND $2 IN ('', template) AND $3 IN ('', state) AND (created_at, id) < ($4, $5)
		ORDER BY created_at DESC, id DESC LIMIT $6`, c.TenantID, template, state, page.Time, page.ID, page.Limit)
}

// CancelBuild ends a build at once. Its worker notices within a beat.
func (c Catalog) CancelBuild(ctx context.Context, id string) (Build, error) {
	if _, err := c.Build(ctx, id); err != nil {
		return Build{}, err
	}
	if err := transact(ctx, c.Pool, func(tx pgx.Tx) error { return end(ctx, tx, id, Cancelled, nil) }); err != nil {
		return Build{}, err
	}
	build, err := c.Build(ctx, id)
	if err == nil && build.State != Cancelled {
		err = problem.New(problem.WrongState, "the build has %s already, so there is nothing to cancel", build.State)
	}
	return build, err
}

// end is the one way in which a build ends. It does nothing to one that has.
func end(ctx context.Context, tx pgx.Tx, id, state string, cause *problem.Error) error {
	if cause == nil {
		cause = &problem.Error{}
	}
	ended, err := tx.Exec(ctx, `UPDATE builds SET state = $2, error_code = $3, error_detail = $4, spec = NULL, ended_at = now()
		WHERE id = $1 AND ended_at IS NULL`, id, state, cause.Code, storable(cause.Detail))
	if err != nil || ended.RowsAffected() == 0 {
		return err
	}
	if _, err := tx.Exec(ctx, `SELECT release_holds($1)`, holderOf(id)); err != nil {
		return err
	}
	return quota.ReleaseBuild(ctx, tx, id)
}
