package scheduler

import (
	"context"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const eraseBatch = 5000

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
	empty, err := s.ifEmpty(ctx, id, func(q *db.Queries) error { return q.BeginLogErasure(ctx, id) })
	if err != nil || !empty {
		return err
	}
	// One transaction for a long log would hold its locks for minutes, and might never end within a flight.
	for erased := int64(eraseBatch); erased >= eraseBatch; {
		if erased, err = s.queries.EraseSomeEvents(ctx, id, eraseBatch); err != nil {
			return err
		}
	}
	_, err = s.ifEmpty(ctx, id, func(q *db.Queries) error {
		if err := q.LockMembers(ctx, id); err != nil {
			return err
		}
		return q.EraseTenant(ctx, id)
	})
	return err
}

// ifEmpty takes a step with the tenant's row, if the hosts have let go of all that it had and nobody else holds it.
func (s *Scheduler) ifEmpty(ctx context.Context, tenantID string, step func(*db.Queries) error) (empty bool, _ error) {
	err := s.transact(ctx, func(q *db.Queries) error {
		locked, err := q.LockEmptyTenant(ctx, tenantID)
		if empty = locked > 0; err != nil || !empty {
			return err
		}
		return step(q)
	})
	return empty, err
}

// explainInactive turns the database's refusal to start anything for an inactive tenant into a problem.
func explainInactive(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		return response, auth.ExplainInactive(err)
	}
}
