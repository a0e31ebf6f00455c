package ops

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// countLimit is the most that a tenant can have of one kind of object.
type countLimit struct {
	most         int64
	kind, remedy string
	count        func(q *db.Queries, ctx context.Context, tenantID string) (int64, error)
}

var (
	keyLimit        = countLimit{10_000, "working keys", "revoke one first", (*db.Queries).CountKeys}
	memberLimit     = countLimit{10_000, "members", "an owner must remove one first", (*db.Queries).CountMembers}
	invitationLimit = countLimit{1000, "open invitations", "withdraw one first", (*db.Queries).CountInvitations}
	volumeLimit     = countLimit{10_000, "volumes", "delete one first", (*db.Queries).CountVolumes}
)

// check follows an insert in its transaction, so a repeated request, which inserts nothing, passes at the limit.
func (l countLimit) check(ctx context.Context, q *db.Queries, tenantID string) error {
	if err := q.LockCount(ctx, db.LockCountParams{Kind: l.kind, TenantID: tenantID}); err != nil {
		return err
	}
	count, err := l.count(q, ctx, tenantID)
	if err == nil && count > l.most {
		return problem.New(problem.TenantLimit, "a tenant can have %d %s; %s", l.most, l.kind, l.remedy)
	}
	return err
}

// insertWithin runs insert, and undoes it if that takes the tenant past the limit.
func (s *Service) insertWithin(ctx context.Context, limit countLimit, tenantID string, insert func(*db.Queries) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := s.queries.WithTx(tx)
		if err := insert(q); err != nil {
			return err
		}
		return limit.check(ctx, q, tenantID)
	})
}
