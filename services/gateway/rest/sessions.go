package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// flowLifetime is how long a user may take at the identity provider.
const flowLifetime = 10 * time.Minute

func (s *server) GetSignInMethods(context.Context, api.GetSignInMethodsRequestObject) (api.GetSignInMethodsResponseObject, error) {
	return api.GetSignInMethods200JSONResponse{Password: true, Oidc: s.ops.OffersOIDC()}, nil
}

func (s *server) SignIn(ctx context.Context, request api.SignInRequestObject) (api.SignInResponseObject, error) {
	session, err := s.ops.SignIn(ctx, request.Body.Email, request.Body.Password, request.Body.Tenant, s.config.SourceAddress(exchangeOf(ctx).request))
	if err != nil {
		return nil, err
	}
	s.welcome(ctx, session)
	me, err := s.describe(ctx, session)
	return api.SignIn201JSONResponse(me), err
}

func (s *server) SignUp(ctx context.Context, request api.SignUpRequestObject) (api.SignUpResponseObject, error) {
	session, err := s.ops.SignUp(ctx, request.Body.Invitation, request.Body.Name, request.Body.Password)
	if err != nil {
		return nil, err
	}
	s.welcome(ctx, session)
	me, err := s.describe(ctx, session)
	return api.SignUp201JSONResponse(me), err
}

func (s *server) BeginOidcSignIn(ctx context.Context, _ api.BeginOidcSignInRequestObject) (api.BeginOidcSignInResponseObject, error) {
	location, flow, err := s.ops.BeginOIDC(ctx)
	if err != nil {
		return nil, err
	}
	s.setCookie(ctx, flowCookie, flow, flowLifetime, http.SameSiteLaxMode) // The way back starts at another site.
	exchangeOf(ctx).header.Set("Location", location)
	return api.BeginOidcSignIn303Response{}, nil
}

func (s *server) FinishOidcSignIn(ctx context.Context, request api.FinishOidcSignInRequestObject) (api.FinishOidcSignInResponseObject, error) {
	session, err := s.ops.FinishOIDC(ctx, s.cookie(exchangeOf(ctx).request, flowCookie), request.Params.State, request.Params.Code)
	if err != nil {
		return nil, err
	}
	s.setCookie(ctx, flowCookie, "", 0, http.SameSiteLaxMode)
	s.welcome(ctx, session)
	exchangeOf(ctx).header.Set("Location", "/")
	return api.FinishOidcSignIn303Response{}, nil
}

// welcome hands a new session to the browser, and makes the request its user's, so that it is audited as theirs.
func (s *server) welcome(ctx context.Context, session ops.Pass) {
	current := exchangeOf(ctx)
	current.pass, current.who = session, session.Who
	s.setCookie(ctx, sessionCookie, session.Cookie(), time.Until(session.Who.ExpiresAt), http.SameSiteStrictMode)
}

func (s *server) SignOut(ctx context.Context, _ api.SignOutRequestObject) (api.SignOutResponseObject, error) {
	if err := s.ops.SignOut(ctx, who(ctx)); err != nil {
		return nil, err
	}
	s.setCookie(ctx, sessionCookie, "", 0, http.SameSiteStrictMode)
	return api.SignOut204Response{}, nil
}

func (s *server) ChooseTenant(ctx context.Context, request api.ChooseTenantRequestObject) (api.ChooseTenantResponseObject, error) {
	ctx = context.WithoutCancel(ctx) // Leaving a tenant ends the session's requests there, this one among them.
	session, err := s.ops.ChooseTenant(ctx, pass(ctx), request.Body.Tenant)
	if err != nil {
		return nil, err
	}
	exchangeOf(ctx).recording.action.TenantID = session.Who.TenantID
	me, err := s.describe(ctx, session)
	return api.ChooseTenant200JSONResponse(me), err
}

func (s *server) ChangePassword(ctx context.Context, request api.ChangePasswordRequestObject) (api.ChangePasswordResponseObject, error) {
	return api.ChangePassword204Response{}, s.ops.ChangePassword(ctx, who(ctx), request.Body.CurrentPassword, request.Body.NewPassword)
}

func (s *server) AcceptInvitation(ctx context.Context, request api.AcceptInvitationRequestObject) (api.AcceptInvitationResponseObject, error) {
	tenantID, err := s.ops.AcceptInvitation(ctx, who(ctx), request.Body.Invitation)
	if err != nil {
		return nil, err
	}
	exchangeOf(ctx).recording.action.TenantID = tenantID
	me, err := s.describe(ctx, pass(ctx))
	return api.AcceptInvitation200JSONResponse(me), err
}

func (s *server) GetMe(ctx context.Context, _ api.GetMeRequestObject) (api.GetMeResponseObject, error) {
	me, err := s.describe(ctx, pass(ctx))
	return api.GetMe200JSONResponse(me), err
}

func (s *server) describe(ctx context.Context, caller ops.Pass) (api.Me, error) {
	who := caller.Who
	profile, err := s.ops.GetProfile(ctx, who)
	me := api.Me{
		Actor: who.Actor, Delegators: retyped[string](who.Delegators), Admin: who.Require(auth.Admin) == nil,
		Scopes: retyped[api.Scope](who.Held()), Sandboxes: &who.Sandboxes, Volumes: &who.Volumes,
	}
	if !who.ExpiresAt.IsZero() {
		me.ExpiresAt = utc(&who.ExpiresAt)
	}
	if who.TenantID != "" {
		me.Tenant = &api.OwnTenant{ID: who.TenantID, Name: profile.Tenant.Name, State: api.TenantState(profile.Tenant.State)}
	}
	if who.IsSession() {
		me.Session = &api.Session{
			User: accountOf(profile.User), CsrfToken: caller.CSRFToken(),
			Memberships: each(profile.Memberships, func(row db.ListMembershipsRow) api.Membership {
				return api.Membership{Tenant: row.TenantID, Name: row.Name, State: api.TenantState(row.State), Role: api.Role(row.Role)}
			}),
		}
	}
	return me, err
}
