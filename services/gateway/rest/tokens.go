package rest

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

func (s *server) CreateToken(ctx context.Context, request api.CreateTokenRequestObject) (api.CreateTokenResponseObject, error) {
	body := request.Body
	made, err := s.ops.CreateToken(ctx, pass(ctx), seed(ctx), auth.Grant{
		Scopes: scopesOf(body.Scopes), Sandboxes: body.Sandboxes, Volumes: body.Volumes,
		Lifetime: time.Duration(body.TTLSeconds) * time.Second, Name: body.Actor,
	})
	token := tokenOf(made.Token)
	token.Token = made.JWT
	return api.CreateToken201JSONResponse(token), err
}

func (s *server) ListTokens(ctx context.Context, request api.ListTokensRequestObject) (api.ListTokensResponseObject, error) {
	page, err := s.ops.ListTokens(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListTokens200JSONResponse{Items: each(page.Items, tokenOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RevokeToken(ctx context.Context, request api.RevokeTokenRequestObject) (api.RevokeTokenResponseObject, error) {
	return api.RevokeToken204Response{}, s.ops.RevokeToken(ctx, who(ctx), request.Token)
}

func (s *server) RotateSigningKey(ctx context.Context, _ api.RotateSigningKeyRequestObject) (api.RotateSigningKeyResponseObject, error) {
	key, err := s.ops.RotateSigningKey(ctx, who(ctx), seed(ctx))
	return api.RotateSigningKey201JSONResponse(signingKeyOf(key)), err
}

func (s *server) ListSigningKeys(ctx context.Context, request api.ListSigningKeysRequestObject) (api.ListSigningKeysResponseObject, error) {
	page, err := s.ops.ListSigningKeys(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListSigningKeys200JSONResponse{Items: each(page.Items, signingKeyOf), NextCursor: nextCursor(page)}, err
}

func tokenOf(row db.Token) api.Token {
	return api.Token{
		ID: row.ID, Actor: row.Actor, Delegators: row.Delegators, Scopes: retyped[api.Scope](row.Scopes),
		Sandboxes: &row.Sandboxes, Volumes: &row.Volumes, CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC(),
	}
}

func signingKeyOf(row db.SigningKey) api.SigningKey {
	return api.SigningKey{
		ID: row.ID, Algorithm: row.Algorithm, PublicKey: row.PublicKey, CreatedAt: row.CreatedAt.UTC(), RetiredAt: utc(row.RetiredAt),
	}
}
