package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/policy"
)

func (s *server) GetSandboxPolicy(ctx context.Context, request api.GetSandboxPolicyRequestObject) (api.GetSandboxPolicyResponseObject, error) {
	e, err := s.ops.GetEffectivePolicy(ctx, who(ctx), request.Sandbox)
	return api.GetSandboxPolicy200JSONResponse{
		Version: int64(e.Version), Profiles: append([]string{}, e.Profiles...), Network: networkOf(e.Network),
		Secrets: each(e.Bindings, func(b policy.Binding) api.BoundSecret {
			return api.BoundSecret{Name: b.Name, Env: b.Variable(), Hosts: b.Hosts, Placeholder: b.Placeholder}
		}),
		Filesystem: e.Filesystem, Commands: e.Commands, MinIsolation: api.MinIsolation(e.MinIsolation), Monitor: e.Monitor,
		Grants: e.Grants, Ceiling: e.Ceiling,
	}, err
}

func (s *server) GetCeiling(ctx context.Context, _ api.GetCeilingRequestObject) (api.GetCeilingResponseObject, error) {
	ceiling, err := s.ops.GetCeiling(ctx, who(ctx), ops.OwnTenant)
	return api.GetCeiling200JSONResponse(ceiling), err
}

func (s *server) GetTenantCeiling(ctx context.Context, request api.GetTenantCeilingRequestObject) (api.GetTenantCeilingResponseObject, error) {
	ceiling, err := s.ops.GetCeiling(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant))
	return api.GetTenantCeiling200JSONResponse(ceiling), err
}

func (s *server) SetTenantCeiling(ctx context.Context, request api.SetTenantCeilingRequestObject) (api.SetTenantCeilingResponseObject, error) {
	ceiling, err := s.ops.SetCeiling(ctx, who(ctx), request.Tenant, *request.Body)
	return api.SetTenantCeiling200JSONResponse(ceiling), err
}

func (s *server) CreateProfile(ctx context.Context, request api.CreateProfileRequestObject) (api.CreateProfileResponseObject, error) {
	profile, err := s.ops.CreatePolicyProfile(ctx, who(ctx), ops.OwnTenant, seed(ctx), wantedProfile(request.Body))
	return api.CreateProfile201JSONResponse(profileOf(profile)), err
}

func (s *server) ListProfiles(ctx context.Context, request api.ListProfilesRequestObject) (api.ListProfilesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListPolicyProfiles(ctx, who(ctx), ops.OwnTenant, params.Name, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListProfiles200JSONResponse{Items: each(page.Items, profileOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetProfile(ctx context.Context, request api.GetProfileRequestObject) (api.GetProfileResponseObject, error) {
	profile, err := s.ops.GetPolicyProfile(ctx, who(ctx), ops.OwnTenant, request.Profile)
	return api.GetProfile200JSONResponse(profileOf(profile)), err
}

func (s *server) UpdateProfile(ctx context.Context, request api.UpdateProfileRequestObject) (api.UpdateProfileResponseObject, error) {
	profile, err := s.ops.UpdatePolicyProfile(ctx, who(ctx), ops.OwnTenant, request.Profile, request.Body.Policy, request.Body.Description)
	return api.UpdateProfile200JSONResponse(profileOf(profile)), err
}

func (s *server) DeleteProfile(ctx context.Context, request api.DeleteProfileRequestObject) (api.DeleteProfileResponseObject, error) {
	return api.DeleteProfile204Response{}, s.ops.DeletePolicyProfile(ctx, who(ctx), ops.OwnTenant, request.Profile)
}

func (s *server) CreateSharedProfile(ctx context.Context, request api.CreateSharedProfileRequestObject) (api.CreateSharedProfileResponseObject, error) {
	profile, err := s.ops.CreatePolicyProfile(ctx, who(ctx), ops.Platform, seed(ctx), wantedProfile(request.Body))
	return api.CreateSharedProfile201JSONResponse(profileOf(profile)), err
}

func (s *server) ListSharedProfiles(ctx context.Context, request api.ListSharedProfilesRequestObject) (api.ListSharedProfilesResponseObject, error) {
	params := request.Params
	page, err := s.ops.ListPolicyProfiles(ctx, who(ctx), ops.Platform, params.Name, ops.PageRequest{Limit: params.Limit, Cursor: params.Cursor})
	return api.ListSharedProfiles200JSONResponse{Items: each(page.Items, profileOf), NextCursor: nextCursor(page)}, err
}

func (s *server) GetSharedProfile(ctx context.Context, request api.GetSharedProfileRequestObject) (api.GetSharedProfileResponseObject, error) {
	profile, err := s.ops.GetPolicyProfile(ctx, who(ctx), ops.Platform, request.Profile)
	return api.GetSharedProfile200JSONResponse(profileOf(profile)), err
}

func (s *server) UpdateSharedProfile(ctx context.Context, request api.UpdateSharedProfileRequestObject) (api.UpdateSharedProfileResponseObject, error) {
	profile, err := s.ops.UpdatePolicyProfile(ctx, who(ctx), ops.Platform, request.Profile, request.Body.Policy, request.Body.Description)
	return api.UpdateSharedProfile200JSONResponse(profileOf(profile)), err
}

func (s *server) DeleteSharedProfile(ctx context.Context, request api.DeleteSharedProfileRequestObject) (api.DeleteSharedProfileResponseObject, error) {
	return api.DeleteSharedProfile204Response{}, s.ops.DeletePolicyProfile(ctx, who(ctx), ops.Platform, request.Profile)
}

func wantedProfile(body *api.CreateProfileRequest) policy.Profile {
	return policy.Profile{Name: body.Name, Description: descriptionOf(body.Description), Policy: body.Policy}
}

func profileOf(p policy.Profile) api.Profile {
	return api.Profile{
		ID: p.ID, Name: p.Name, Description: p.Description, Shared: p.Shared, Policy: p.Policy,
		CreatedAt: p.CreatedAt.UTC(), UpdatedAt: p.UpdatedAt.UTC(),
	}
}

// networkOf always shows allow, so that a closed network says so.
func networkOf(network policy.Network) policy.Network {
	network.Allow = append([]policy.Rule{}, network.Allow...)
	return network
}

func descriptionOf(given *string) string {
	if given == nil {
		return ""
	}
	return *given
}
