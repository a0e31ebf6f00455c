package ops

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// CreateTenant makes a tenant.
func (s *Service) CreateTenant(ctx context.Context, who auth.Principal, seed Seed, name string, limits Limits) (db.Tenant, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.Tenant{}, err
	}
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := auth.StoreTenant(ctx, tx, seed.id(0), name); err != nil {
			return err
		}
		_, err := s.queries.WithTx(tx).SetQuota(ctx, limits.of(seed.id(0)))
		return err
	})
	if err != nil {
		return db.Tenant{}, databaseError(ctx, err)
	}
	tenant, err := s.queries.GetTenant(ctx, seed.id(0))
	return tenant, databaseError(ctx, err)
}

// ListTenants lists tenants, newest first.
func (s *Service) ListTenants(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.Tenant], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.Tenant]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.Tenant, error) {
		return s.queries.ListTenants(ctx, db.ListTenantsParams{
			BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Tenant) position { return position{row.CreatedAt, row.ID} })
}

// GetTenant returns a tenant, until its deletion is complete.
func (s *Service) GetTenant(ctx context.Context, who auth.Principal, id string) (db.Tenant, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.Tenant{}, err
	}
	tenant, err := s.queries.GetTenant(ctx, id)
	return tenant, databaseError(ctx, ifMissing(err, notFound("tenant", id)))
}

// The states of a tenant.
const (
	TenantActive    = "active"
	TenantSuspended = "suspended"
	TenantDeleting  = "deleting"
)

// SetTenantState suspends, reinstates or deletes a tenant. The scheduler then pauses or removes what it owns.
func (s *Service) SetTenantState(ctx context.Context, who auth.Principal, id, state string) (tenant db.Tenant, err error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.Tenant{}, err
	}
	err = s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		tenant, err = q.SetTenantState(ctx, db.SetTenantStateParams{ID: id, State: state})
		if err == nil && tenant.State != state {
			return problem.New(problem.WrongState, "tenant %s is being deleted, which cannot be undone; create another", id)
		}
		return ifMissing(err, notFound("tenant", id))
	})
	return tenant, err
}

// Realm says whose keys or members a request is about.
type Realm struct {
	asAdmin  bool
	tenantID *string
}

var (
	// OwnTenant is the caller's tenant.
	OwnTenant = Realm{}
	// Platform is that of the platform admins.
	Platform = Realm{asAdmin: true}
)

// TenantOfAdmin is a tenant that a platform admin names.
func TenantOfAdmin(id string) Realm { return Realm{asAdmin: true, tenantID: &id} }

// enter checks that the caller may act in the realm, and returns its tenant. scope applies to their own tenant.
func (s *Service) enter(ctx context.Context, who auth.Principal, realm Realm, scope auth.Scope) (tenantID string, err error) {
	if !realm.asAdmin {
		return who.TenantID, who.Require(scope)
	}
	if err := who.Require(auth.Admin); err != nil || realm.tenantID == nil {
		return "", err
	}
	return *realm.tenantID, s.requireTenant(ctx, *realm.tenantID)
}

func (s *Service) requireTenant(ctx context.Context, id string) error {
	_, err := s.queries.GetTenant(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return notFound("tenant", id)
	}
	return databaseError(ctx, err)
}
