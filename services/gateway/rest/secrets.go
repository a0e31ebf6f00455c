package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/secrets"
)

func (s *server) CreateSecret(ctx context.Context, request api.CreateSecretRequestObject) (api.CreateSecretResponseObject, error) {
	if request.Body.Unbound != (len(request.Body.Hosts) == 0) {
		return nil, invalid("give either hosts, or unbound: true with an empty list of hosts")
	}
	body := request.Body
	wanted := secrets.Secret{Name: body.Name, Description: descriptionOf(body.Description), Hosts: body.Hosts}
	secret, err := s.ops.CreateSecret(ctx, who(ctx), seed(ctx), wanted, body.Value)
	return api.CreateSecret201JSONResponse(secretOf(ctx, secret)), err
}

func (s *server) ListSecrets(ctx context.Context, request api.ListSecretsRequestObject) (api.ListSecretsResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListSecrets(ctx, who(ctx), params.Name, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	items := each(page.Items, func(secret secrets.Secret) api.Secret { return secretOf(ctx, secret) })
	return api.ListSecrets200JSONResponse{Items: items, NextCursor: nextCursor(page)}, err
}

func (s *server) GetSecret(ctx context.Context, request api.GetSecretRequestObject) (api.GetSecretResponseObject, error) {
	secret, err := s.ops.GetSecret(ctx, who(ctx), request.Secret)
	return api.GetSecret200JSONResponse(secretOf(ctx, secret)), err
}

func (s *server) UpdateSecret(ctx context.Context, request api.UpdateSecretRequestObject) (api.UpdateSecretResponseObject, error) {
	body := request.Body
	change := secrets.Change{Value: body.Value, Hosts: body.Hosts, Description: body.Description}
	secret, err := s.ops.UpdateSecret(ctx, who(ctx), request.Secret, change)
	return api.UpdateSecret200JSONResponse(secretOf(ctx, secret)), err
}

func (s *server) DeleteSecret(ctx context.Context, request api.DeleteSecretRequestObject) (api.DeleteSecretResponseObject, error) {
	return api.DeleteSecret204Response{}, s.ops.DeleteSecret(ctx, who(ctx), request.Secret)
}

func secretOf(ctx context.Context, secret secrets.Secret) api.Secret {
	return api.Secret{
		ID: secret.ID, Name: secret.Name, Description: secret.Description, Hosts: secret.Hosts, Version: secret.Version,
		Placeholder: policy.Placeholder(who(ctx).TenantID, secret.Name), CreatedAt: secret.CreatedAt.UTC(), UpdatedAt: secret.UpdatedAt.UTC(),
	}
}
