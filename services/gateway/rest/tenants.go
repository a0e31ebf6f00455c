package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) CreateTenant(ctx context.Context, request api.CreateTenantRequestObject) (api.CreateTenantResponseObject, error) {
	tenant, err := s.ops.CreateTenant(ctx, who(ctx), seed(ctx), request.Body.Name)
	return api.CreateTenant201JSONResponse(tenantOf(tenant)), err
}

func (s *server) ListTenants(ctx context.Context, request api.ListTenantsRequestObject) (api.ListTenantsResponseObject, error) {
	page, err := s.ops.ListTenants(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListTenants200JSONResponse{Items: each(page.Items, tenantOf), NextCursor: nextCursor(page)}, err
}

func (s *server) CreateKey(ctx context.Context, request api.CreateKeyRequestObject) (api.CreateKeyResponseObject, error) {
	wanted := ops.KeyRequest{TenantID: request.Tenant, Name: request.Body.Name, Maker: exchangeOf(ctx).secret}
	if request.Body.Scopes != nil {
		wanted.Scopes = retyped[string](request.Body.Scopes)
	}
	row, secret, err := s.ops.CreateKey(ctx, who(ctx), seed(ctx), wanted)
	if err != nil {
		return nil, err
	}
	key := keyOf(row)
	key.Key = secret
	return api.CreateKey201JSONResponse(key), nil
}

func (s *server) ListKeys(ctx context.Context, request api.ListKeysRequestObject) (api.ListKeysResponseObject, error) {
	page, err := s.ops.ListKeys(ctx, who(ctx), request.Tenant, ops.PageRequest(request.Params))
	return api.ListKeys200JSONResponse{Items: each(page.Items, keyOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RevokeKey(ctx context.Context, request api.RevokeKeyRequestObject) (api.RevokeKeyResponseObject, error) {
	return api.RevokeKey204Response{}, s.ops.RevokeKey(ctx, who(ctx), request.Tenant, request.Key)
}

func tenantOf(row db.Tenant) api.Tenant {
	return api.Tenant{ID: row.ID, Name: row.Name, CreatedAt: row.CreatedAt.UTC()}
}

func keyOf(row db.ApiKey) api.Key {
	return api.Key{
		ID: row.ID, Tenant: *row.TenantID, Name: row.Name, Scopes: retyped[api.Scope](row.Scopes),
		CreatedAt: row.CreatedAt.UTC(), RevokedAt: utc(row.RevokedAt),
	}
}
