package ops

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// CreateTenant makes a tenant.
func (s *Service) CreateTenant(ctx context.Context, who auth.Principal, seed Seed, name string) (db.Tenant, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.Tenant{}, err
	}
	if err := auth.StoreTenant(ctx, s.pool, seed.id(0), name); err != nil {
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
	before, err := page.position(endOfTime)
	if err != nil {
		return Page[db.Tenant]{}, err
	}
	rows, err := s.queries.ListTenants(ctx, db.ListTenantsParams{
		BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
	})
	return pageOf(rows, page, func(row db.Tenant) position { return position{row.CreatedAt, row.ID} }),
		databaseError(ctx, err)
}

// KeyRequest describes a tenant's new API key.
type KeyRequest struct {
	TenantID string
	Name     string
	// Scopes is nil for all.
	Scopes []string
	// Maker is the secret with which the caller signed in. The new key derives from it and the seed.
	Maker auth.Secret
}

// CreateKey makes an API key, and returns it with its row.
func (s *Service) CreateKey(ctx context.Context, who auth.Principal, seed Seed, request KeyRequest) (db.ApiKey, string, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.ApiKey{}, "", err
	}
	// This also keeps an empty id from making an admin's key.
	if err := s.requireTenant(ctx, request.TenantID); err != nil {
		return db.ApiKey{}, "", err
	}
	key := auth.NewKey{
		ID: seed.id(0), TenantID: request.TenantID, Name: request.Name, Scopes: request.Scopes,
		Secret: request.Maker.Derive(seed.value),
	}
	if err := auth.StoreKey(ctx, s.pool, key); err != nil {
		return db.ApiKey{}, "", databaseError(ctx, err)
	}
	row, err := s.queries.GetKey(ctx, db.GetKeyParams{TenantID: key.TenantID, ID: key.ID})
	return row, key.Secret.Key(), databaseError(ctx, err)
}

// ListKeys lists a tenant's keys, newest first.
func (s *Service) ListKeys(ctx context.Context, who auth.Principal, tenantID string, page PageRequest) (Page[db.ApiKey], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.ApiKey]{}, err
	}
	before, err := page.position(endOfTime)
	if err != nil {
		return Page[db.ApiKey]{}, err
	}
	if err := s.requireTenant(ctx, tenantID); err != nil {
		return Page[db.ApiKey]{}, err
	}
	rows, err := s.queries.ListKeys(ctx, db.ListKeysParams{
		TenantID: tenantID, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
	})
	return pageOf(rows, page, func(row db.ApiKey) position { return position{row.CreatedAt, row.ID} }),
		databaseError(ctx, err)
}

// RevokeKey revokes a tenant's key. This gateway refuses the key from then on, and the others once notified.
func (s *Service) RevokeKey(ctx context.Context, who auth.Principal, tenantID, keyID string) error {
	if err := who.Require(auth.Admin); err != nil {
		return err
	}
	hash, err := s.queries.RevokeKey(ctx, db.RevokeKeyParams{TenantID: tenantID, ID: keyID})
	if errors.Is(err, pgx.ErrNoRows) {
		return notFound("key", keyID)
	}
	if err != nil {
		return databaseError(ctx, err)
	}
	s.keys.forget(keyHash(hash))
	return nil
}

func (s *Service) requireTenant(ctx context.Context, id string) error {
	_, err := s.queries.GetTenant(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return notFound("tenant", id)
	}
	return databaseError(ctx, err)
}
