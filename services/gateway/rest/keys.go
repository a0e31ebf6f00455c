package rest

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

func (s *server) CreateKey(ctx context.Context, request api.CreateKeyRequestObject) (api.CreateKeyResponseObject, error) {
	made, err := s.ops.CreateKey(ctx, pass(ctx), seed(ctx), ops.OwnTenant, keyRequestOf(request.Body))
	return api.CreateKey201JSONResponse(newKeyOf(made)), err
}

func (s *server) ListKeys(ctx context.Context, request api.ListKeysRequestObject) (api.ListKeysResponseObject, error) {
	page, err := s.ops.ListKeys(ctx, who(ctx), ops.OwnTenant, ops.PageRequest(request.Params))
	return api.ListKeys200JSONResponse{Items: each(page.Items, keyOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RotateKey(ctx context.Context, request api.RotateKeyRequestObject) (api.RotateKeyResponseObject, error) {
	made, err := s.rotateKey(ctx, ops.OwnTenant, request.Key, request.Body)
	return api.RotateKey201JSONResponse(made), err
}

func (s *server) RevokeKey(ctx context.Context, request api.RevokeKeyRequestObject) (api.RevokeKeyResponseObject, error) {
	return api.RevokeKey204Response{}, s.ops.RevokeKey(ctx, who(ctx), ops.OwnTenant, request.Key)
}

func (s *server) CreateTenantKey(ctx context.Context, request api.CreateTenantKeyRequestObject) (api.CreateTenantKeyResponseObject, error) {
	made, err := s.ops.CreateKey(ctx, pass(ctx), seed(ctx), ops.TenantOfAdmin(request.Tenant), keyRequestOf(request.Body))
	return api.CreateTenantKey201JSONResponse(newKeyOf(made)), err
}

func (s *server) ListTenantKeys(ctx context.Context, request api.ListTenantKeysRequestObject) (api.ListTenantKeysResponseObject, error) {
	page, err := s.ops.ListKeys(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant), ops.PageRequest(request.Params))
	return api.ListTenantKeys200JSONResponse{Items: each(page.Items, keyOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RotateTenantKey(ctx context.Context, request api.RotateTenantKeyRequestObject) (api.RotateTenantKeyResponseObject, error) {
	made, err := s.rotateKey(ctx, ops.TenantOfAdmin(request.Tenant), request.Key, request.Body)
	return api.RotateTenantKey201JSONResponse(made), err
}

func (s *server) RevokeTenantKey(ctx context.Context, request api.RevokeTenantKeyRequestObject) (api.RevokeTenantKeyResponseObject, error) {
	return api.RevokeTenantKey204Response{}, s.ops.RevokeKey(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant), request.Key)
}

func (s *server) CreateAdminKey(ctx context.Context, request api.CreateAdminKeyRequestObject) (api.CreateAdminKeyResponseObject, error) {
	made, err := s.ops.CreateKey(ctx, pass(ctx), seed(ctx), ops.Platform, ops.KeyRequest{Name: request.Body.Name, ExpiresAt: request.Body.ExpiresAt})
	return api.CreateAdminKey201JSONResponse(newKeyOf(made)), err
}

func (s *server) ListAdminKeys(ctx context.Context, request api.ListAdminKeysRequestObject) (api.ListAdminKeysResponseObject, error) {
	page, err := s.ops.ListKeys(ctx, who(ctx), ops.Platform, ops.PageRequest(request.Params))
	return api.ListAdminKeys200JSONResponse{Items: each(page.Items, keyOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RotateAdminKey(ctx context.Context, request api.RotateAdminKeyRequestObject) (api.RotateAdminKeyResponseObject, error) {
	made, err := s.rotateKey(ctx, ops.Platform, request.Key, request.Body)
	return api.RotateAdminKey201JSONResponse(made), err
}

func (s *server) RevokeAdminKey(ctx context.Context, request api.RevokeAdminKeyRequestObject) (api.RevokeAdminKeyResponseObject, error) {
	return api.RevokeAdminKey204Response{}, s.ops.RevokeKey(ctx, who(ctx), ops.Platform, request.Key)
}

func (s *server) rotateKey(ctx context.Context, realm ops.Realm, id string, body *api.RotateKeyRequest) (api.Key, error) {
	made, err := s.ops.RotateKey(ctx, pass(ctx), seed(ctx), realm, id, time.Duration(body.OverlapSeconds)*time.Second, body.ExpiresAt)
	return newKeyOf(made), err
}

func keyRequestOf(body *api.CreateKeyRequest) ops.KeyRequest {
	return ops.KeyRequest{Name: body.Name, Scopes: scopesOf(body.Scopes), ExpiresAt: body.ExpiresAt}
}

// scopesOf keeps an absent list nil.
func scopesOf(scopes []api.Scope) []auth.Scope {
	if scopes == nil {
		return nil
	}
	return retyped[auth.Scope](scopes)
}

func newKeyOf(made ops.NewKey) api.Key {
	key := keyOf(made.ApiKey)
	key.Key = made.Key
	return key
}

func keyOf(row db.ApiKey) api.Key {
	return api.Key{
		ID: row.ID, Tenant: row.TenantID, Name: row.Name, Scopes: retyped[api.Scope](row.Scopes),
		CreatedBy: row.CreatedBy, CreatedAt: row.CreatedAt.UTC(), ExpiresAt: utc(row.ExpiresAt),
		LastUsedAt: utc(row.LastUsedAt), RevokedAt: utc(row.RevokedAt), ReplacedBy: row.ReplacedBy,
	}
}
