package scheduler

import (
	"context"
	"errors"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

type deleteTenantsJob struct{}

func (deleteTenantsJob) Kind() string { return "delete_tenants" }

// deleteTenants takes each tenant that is being deleted a step further. All progress is in the rows, so a crash loses
// none: sandboxes and snapshots pass through their usual states, and the rows go once every host has let go.
func (s *Scheduler) deleteTenants(ctx context.Context) error {
	tenantIDs, err := s.queries.ListTenantsToDelete(ctx)
	for _, id := range tenantIDs {
		// A flight, since a long audit log may take longer to erase than a job may run.
		s.inBackground(ctx, "delete tenant "+id, func(ctx context.Context) error { return s.deleteTenant(ctx, id) })
	}
	return err
}

func (s *Scheduler) deleteTenant(ctx context.Context, id string) error {
	if err := s.queries.BeginTenantDeletion(ctx, id); err != nil {
		return err
	}
	return s.transact(ctx, func(q *db.Queries) error {
		if empty, err := q.LockEmptyTenant(ctx, id); err != nil || empty == 0 {
			return err
		}
		return q.EraseTenant(ctx, id)
	})
}

// explainInactive turns the database's refusal to start anything for an inactive tenant into a problem.
func explainInactive(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.ConstraintName == "active_tenant" {
			return nil, auth.ErrSuspended
		}
		return response, err
	}
}
