package rest

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) CreateJoinToken(ctx context.Context, request api.CreateJoinTokenRequestObject) (api.CreateJoinTokenResponseObject, error) {
	body := request.Body
	row, text, err := s.ops.CreateJoinToken(ctx, pass(ctx), seed(ctx), ops.JoinTokenRequest{
		Name: body.Name, Uses: int32(body.Uses), Lifetime: time.Duration(body.TTLSeconds) * time.Second,
	})
	token := joinTokenOf(row)
	token.Token = text
	return api.CreateJoinToken201JSONResponse(token), err
}

func (s *server) ListJoinTokens(ctx context.Context, request api.ListJoinTokensRequestObject) (api.ListJoinTokensResponseObject, error) {
	page, err := s.ops.ListJoinTokens(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListJoinTokens200JSONResponse{Items: each(page.Items, joinTokenOf), NextCursor: nextCursor(page)}, err
}

func (s *server) RevokeJoinToken(ctx context.Context, request api.RevokeJoinTokenRequestObject) (api.RevokeJoinTokenResponseObject, error) {
	return api.RevokeJoinToken204Response{}, s.ops.RevokeJoinToken(ctx, who(ctx), request.JoinToken)
}

func joinTokenOf(row db.JoinToken) api.JoinToken {
	token := api.JoinToken{
		ID: row.ID, Name: row.Name, State: api.JoinTokenStateActive, Uses: int(row.Uses), Used: int(row.Used),
		CreatedBy: row.CreatedBy, CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC(),
	}
	switch {
	case row.RevokedAt != nil:
		token.State = api.JoinTokenStateRevoked
	case row.Used >= row.Uses:
		token.State = api.JoinTokenStateUsedUp
	case !row.ExpiresAt.After(time.Now()):
		token.State = api.JoinTokenStateExpired
	}
	return token
}
