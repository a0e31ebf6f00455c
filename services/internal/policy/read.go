package policy

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const cachedLibraries = 1024

// Querier is a pool or a transaction.
type Querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Reader reads policies. It keeps each tenant's Library, and fetches one only when its revision has moved on, so it is
// never stale. A nil Reader keeps nothing, and is the one for a transaction that has changed a library.
type Reader struct{ libraries *lru.Cache[string, *Library] }

// NewReader returns a Reader that has kept nothing yet.
func NewReader() *Reader {
	libraries, _ := lru.New[string, *Library](cachedLibraries) // It fails only for a size below 1.
	return &Reader{libraries: libraries}
}

// Kept returns a tenant's library if that is at hand at exactly this revision.
func (r *Reader) Kept(tenantID string, revision int64) (*Library, bool) {
	library, found := r.libraries.Get(tenantID)
	return library, found && library.Revision == revision
}

// Library returns a tenant's library.
func (r *Reader) Library(ctx context.Context, db Querier, tenantID string) (*Library, error) {
	library, _, err := r.read(ctx, db, tenantID, "")
	return library, err
}

// Effective returns the policy of a tenant's sandbox.
func (r *Reader) Effective(ctx context.Context, db Querier, tenantID, sandboxID string) (Effective, error) {
	library, box, err := r.read(ctx, db, tenantID, sandboxID)
	if err != nil {
		return Effective{}, err
	}
	return library.Resolve(box, time.Now()), nil
}

func (r *Reader) read(ctx context.Context, db Querier, tenantID, sandboxID string) (library *Library, box Sandbox, err error) {
	kept := &Library{Revision: -1}
	if r != nil {
		if found, ok := r.libraries.Get(tenantID); ok {
			kept = found
		}
	}
	var revision int64
	err = db.QueryRow(ctx, `
		SELECT r.revision, CASE WHEN r.revision <> $2 THEN policy_library(r.tenant_id) END,
		       coalesce(s.policy, '{}'), coalesce(s.policy_grants, '[]'), coalesce(s.policy_revision, 0)
		FROM library_revisions r LEFT JOIN sandboxes s ON s.id = $3 AND s.tenant_id = r.tenant_id
		WHERE r.tenant_id = $1`, tenantID, kept.Revision, sandboxID,
	).Scan(&revision, &library, &box.Document, &box.Grants, &box.Revision)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, box, problem.New(problem.NotFound, "there is no tenant %s", tenantID)
	case err != nil:
		return nil, box, err
	case sandboxID != "" && box.Revision == 0:
		return nil, box, problem.New(problem.NotFound, "there is no sandbox %s; check the id, and that your key or token reaches it", sandboxID)
	case library == nil:
		return kept, box, nil
	}
	library.TenantID, library.Revision = tenantID, revision
	if r != nil {
		r.libraries.Add(tenantID, library)
	}
	return library, box, nil
}
