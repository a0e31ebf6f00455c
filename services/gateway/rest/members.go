package rest

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

func (s *server) ListMembers(ctx context.Context, request api.ListMembersRequestObject) (api.ListMembersResponseObject, error) {
	page, err := s.ops.ListMembers(ctx, who(ctx), ops.OwnTenant, ops.PageRequest(request.Params))
	return api.ListMembers200JSONResponse{Items: each(page.Items, memberOf), NextCursor: nextCursor(page)}, err
}

func (s *server) SetMemberRole(ctx context.Context, request api.SetMemberRoleRequestObject) (api.SetMemberRoleResponseObject, error) {
	member, err := s.ops.SetRole(ctx, who(ctx), ops.OwnTenant, request.User, auth.Role(request.Body.Role))
	return api.SetMemberRole200JSONResponse(memberOf(member)), err
}

func (s *server) RemoveMember(ctx context.Context, request api.RemoveMemberRequestObject) (api.RemoveMemberResponseObject, error) {
	return api.RemoveMember204Response{}, s.ops.RemoveMember(ctx, who(ctx), ops.OwnTenant, request.User)
}

func (s *server) ListTenantMembers(ctx context.Context, request api.ListTenantMembersRequestObject) (api.ListTenantMembersResponseObject, error) {
	page, err := s.ops.ListMembers(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant), ops.PageRequest(request.Params))
	return api.ListTenantMembers200JSONResponse{Items: each(page.Items, memberOf), NextCursor: nextCursor(page)}, err
}

func (s *server) SetTenantMemberRole(ctx context.Context, request api.SetTenantMemberRoleRequestObject) (api.SetTenantMemberRoleResponseObject, error) {
	member, err := s.ops.SetRole(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant), request.User, auth.Role(request.Body.Role))
	return api.SetTenantMemberRole200JSONResponse(memberOf(member)), err
}

func (s *server) RemoveTenantMember(ctx context.Context, request api.RemoveTenantMemberRequestObject) (api.RemoveTenantMemberResponseObject, error) {
	return api.RemoveTenantMember204Response{}, s.ops.RemoveMember(ctx, who(ctx), ops.TenantOfAdmin(request.Tenant), request.User)
}

func (s *server) CreateInvitation(ctx context.Context, request api.CreateInvitationRequestObject) (api.CreateInvitationResponseObject, error) {
	made, err := s.ops.Invite(ctx, pass(ctx), seed(ctx), request.Body.Email, auth.Role(request.Body.Role))
	invitation := invitationOf(made.Invitation)
	invitation.Secret = made.Secret
	return api.CreateInvitation201JSONResponse(invitation), err
}

func (s *server) ListInvitations(ctx context.Context, request api.ListInvitationsRequestObject) (api.ListInvitationsResponseObject, error) {
	page, err := s.ops.ListInvitations(ctx, who(ctx), ops.PageRequest(request.Params))
	return api.ListInvitations200JSONResponse{Items: each(page.Items, invitationOf), NextCursor: nextCursor(page)}, err
}

func (s *server) WithdrawInvitation(ctx context.Context, request api.WithdrawInvitationRequestObject) (api.WithdrawInvitationResponseObject, error) {
	return api.WithdrawInvitation204Response{}, s.ops.WithdrawInvitation(ctx, who(ctx), request.Invitation)
}

func memberOf(row ops.Member) api.Member {
	return api.Member{
		User: row.Membership.UserID, Email: row.Email, Name: row.Name, Role: api.Role(row.Membership.Role),
		CreatedAt: row.Membership.CreatedAt.UTC(),
	}
}

func invitationOf(row db.Invitation) api.Invitation {
	return api.Invitation{
		ID: row.ID, Email: row.Email, Role: api.Role(row.Role), CreatedBy: row.CreatedBy,
		CreatedAt: row.CreatedAt.UTC(), ExpiresAt: row.ExpiresAt.UTC(),
	}
}
