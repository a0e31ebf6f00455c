package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) CreateTenant(ctx context.Context, request api.CreateTenantRequestObject) (api.CreateTenantResponseObject, error) {
	tenant, err := s.ops.CreateTenant(ctx, who(ctx), seed(ctx), request.Body.Name, limitsOf(request.Body.Quota))
	return api.CreateTenant201JSONResponse(tenantOf(tenant)), err
}

func (s *server) ListTenants(ctx context.Context, request api.ListTenantsRequestObject) (api.ListTenantsResponseObject, error) {
	page, err := s.ops.ListTenants(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListTenants200JSONResponse{Items: each(page.Items, tenantOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetTenant(ctx context.Context, request api.GetTenantRequestObject) (api.GetTenantResponseObject, error) {
	tenant, err := s.ops.GetTenant(ctx, who(ctx), request.Tenant)
	return api.GetTenant200JSONResponse(tenantOf(tenant)), err
}

func (s *server) SuspendTenant(ctx context.Context, request api.SuspendTenantRequestObject) (api.SuspendTenantResponseObject, error) {
	tenant, err := s.ops.SetTenantState(ctx, who(ctx), request.Tenant, ops.TenantSuspended)
	return api.SuspendTenant200JSONResponse(tenantOf(tenant)), err
}

func (s *server) ReinstateTenant(ctx context.Context, request api.ReinstateTenantRequestObject) (api.ReinstateTenantResponseObject, error) {
	tenant, err := s.ops.SetTenantState(ctx, who(ctx), request.Tenant, ops.TenantActive)
	return api.ReinstateTenant200JSONResponse(tenantOf(tenant)), err
}

func (s *server) DeleteTenant(ctx context.Context, request api.DeleteTenantRequestObject) (api.DeleteTenantResponseObject, error) {
	tenant, err := s.ops.SetTenantState(ctx, who(ctx), request.Tenant, ops.TenantDeleting)
	return api.DeleteTenant202JSONResponse(tenantOf(tenant)), err
}

func tenantOf(row db.Tenant) api.Tenant {
	return api.Tenant{ID: row.ID, Name: row.Name, State: api.TenantState(row.State), CreatedAt: row.CreatedAt.UTC()}
}
