package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) CreateUser(ctx context.Context, request api.CreateUserRequestObject) (api.CreateUserResponseObject, error) {
	body := request.Body
	user, err := s.ops.CreateUser(ctx, who(ctx), seed(ctx), body.Email,
		ops.UserChange{Name: body.Name, Password: body.Password, Admin: &body.Admin})
	return api.CreateUser201JSONResponse(accountOf(user)), err
}

func (s *server) ListUsers(ctx context.Context, request api.ListUsersRequestObject) (api.ListUsersResponseObject, error) {
	page, err := s.ops.ListUsers(ctx, who(ctx), request.Params.Email, ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListUsers200JSONResponse{Items: each(page.Items, accountOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetUser(ctx context.Context, request api.GetUserRequestObject) (api.GetUserResponseObject, error) {
	user, err := s.ops.GetUser(ctx, who(ctx), request.User)
	return api.GetUser200JSONResponse(accountOf(user)), err
}

func (s *server) UpdateUser(ctx context.Context, request api.UpdateUserRequestObject) (api.UpdateUserResponseObject, error) {
	body := request.Body
	user, err := s.ops.UpdateUser(ctx, who(ctx), request.User, ops.UserChange{
		Name: body.Name, Password: body.Password, Admin: body.Admin, Verified: bool(body.Verified), UnlinkOIDC: body.UnlinkOidc,
	})
	return api.UpdateUser200JSONResponse(accountOf(user)), err
}

func (s *server) DeleteUser(ctx context.Context, request api.DeleteUserRequestObject) (api.DeleteUserResponseObject, error) {
	return api.DeleteUser204Response{}, s.ops.DeleteUser(ctx, who(ctx), request.User)
}

func accountOf(row db.User) api.UserAccount {
	return api.UserAccount{
		ID: row.ID, Email: row.Email, Name: row.Name, Admin: row.Admin, Verified: row.Verified,
		HasPassword: row.PasswordHash != "", OidcLinked: row.OidcSubject != nil, CreatedAt: row.CreatedAt.UTC(),
	}
}
