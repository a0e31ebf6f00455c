package ops

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const sessionPrefix = "gbs_"

var (
	errSignedOut     = problem.New(problem.Unauthenticated, "the session has ended; sign in again")
	errWrongPassword = problem.New(problem.Unauthenticated, "the email address or the password is wrong; check both, or ask a platform admin")
)

// Cookie returns the value of the cookie that stands for a session's pass.
func (p Pass) Cookie() string { return p.credential.Session }

// CSRFToken returns what a page must send with a session's changes. It differs by tenant, so a page that is out of
// date cannot act in a tenant that another page has turned to.
func (p Pass) CSRFToken() string { return p.Secret().Derive("csrf/" + p.Who.TenantID).Text("") }

func (s *Service) lookUpSession(ctx context.Context, cookie string) (*verdict, error) {
	secret, ok := auth.ParseSecret(sessionPrefix, cookie)
	if !ok {
		return nil, errSignedOut
	}
	row, err := s.queries.FindSession(ctx, secret.Hash())
	if err != nil {
		return nil, ifMissing(err, errSignedOut)
	}
	who := auth.Principal{
		TenantID: valueOf(row.TenantID), Actor: "user:" + row.UserID, Scopes: auth.Role(valueOf(row.Role)).Scopes(),
		ExpiresAt: row.ExpiresAt, Suspended: row.Suspended, SessionID: row.ID, UserID: row.UserID,
	}
	if row.Admin && who.TenantID == "" {
		who.Scopes = []auth.Scope{auth.All}
	}
	return &verdict{who: who}, nil
}

// SignIn begins a session for a user's password. An empty tenantID picks their first tenant.
func (s *Service) SignIn(ctx context.Context, email, password, tenantID, sourceAddress string) (Pass, error) {
	email = strings.ToLower(email)
	var user db.User
	err := s.strangers.passwords.pass(ctx, func() (err error) {
		if user, err = s.queries.FindUserByEmail(ctx, email); ifMissing(err, nil) != nil {
			return err
		}
		return s.checkPassword(ctx, user, email, password, networkOf(sourceAddress))
	})
	if err != nil {
		return Pass{}, databaseError(ctx, err)
	}
	return s.beginSession(ctx, user.ID, tenantID, func(ctx context.Context, q *db.Queries) error {
		return requireSamePassword(ctx, q, user)
	})
}

// requireSamePassword locks a user's row, and refuses if the password has changed since it was checked.
func requireSamePassword(ctx context.Context, q *db.Queries, checked db.User) error {
	user, err := q.LockUser(ctx, checked.ID)
	if err == nil && user.PasswordHash != checked.PasswordHash {
		return errWrongPassword
	}
	return ifMissing(err, errWrongPassword)
}

// beginSession stores a session in one transaction with first, which settles that the user may have it.
func (s *Service) beginSession(ctx context.Context, userID, tenantID string, first func(context.Context, *db.Queries) error) (Pass, error) {
	secret := auth.NewSecret()
	err := s.changeAccess(ctx, userID, func(ctx context.Context, q *db.Queries) error {
		if err := first(ctx, q); err != nil {
			return err
		}
		memberships, err := q.ListMemberships(ctx, userID)
		if err != nil {
			return err
		}
		chosen := slices.IndexFunc(memberships, func(m db.ListMembershipsRow) bool {
			return m.TenantID == tenantID || tenantID == "" && m.State == TenantActive
		})
		if chosen >= 0 {
			tenantID = memberships[chosen].TenantID
		} else if tenantID != "" {
			return notAMember(tenantID)
		}
		return q.InsertSession(ctx, db.InsertSessionParams{
			ID: ids.New(), UserID: userID, TenantID: tenantID, Hash: secret.Hash(), ExpiresAt: time.Now().Add(s.config.SessionLifetime),
		})
	})
	if err != nil {
		return Pass{}, err
	}
	// The session exists even if the client has left, and without its pass the audit log would not know whose it is.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
	defer cancel()
	return s.passOf(ctx, Credential{Session: secret.Text(sessionPrefix)})
}

func notAMember(tenantID string) error {
	return problem.New(problem.NotFound, "you belong to no tenant %s; GET /v1/me lists your tenants", tenantID)
}

// ChooseTenant makes a session act in one of its user's tenants, or in none, and returns its pass then.
func (s *Service) ChooseTenant(ctx context.Context, pass Pass, tenantID string) (Pass, error) {
	who := pass.Who
	if err := who.Require(auth.SignedIn); err != nil {
		return Pass{}, err
	}
	err := s.changeAccess(ctx, who.SessionID, func(ctx context.Context, q *db.Queries) error {
		if tenantID != "" {
			if _, err := q.GetMember(ctx, db.GetMemberParams{TenantID: tenantID, UserID: who.UserID}); err != nil {
				return ifMissing(err, notAMember(tenantID))
			}
		}
		return q.SetSessionTenant(ctx, db.SetSessionTenantParams{ID: who.SessionID, TenantID: tenantID})
	})
	if err != nil {
		return Pass{}, err
	}
	return s.passOf(ctx, pass.credential)
}

// SignOut ends the caller's session, and the tokens below it.
func (s *Service) SignOut(ctx context.Context, who auth.Principal) error {
	if err := who.Require(auth.SignedIn); err != nil {
		return err
	}
	return s.changeAccess(ctx, who.SessionID, func(ctx context.Context, q *db.Queries) error { return q.DeleteSession(ctx, who.SessionID) })
}

// ChangePassword replaces the caller's password, and ends their other sessions.
func (s *Service) ChangePassword(ctx context.Context, who auth.Principal, current, next string) error {
	if err := who.Require(auth.SignedIn); err != nil {
		return err
	}
	user, err := s.queries.GetUser(ctx, who.UserID)
	if err = ifMissing(err, errSignedOut); err == nil {
		err = s.checkPassword(ctx, user, user.Email, current, fromSession)
	}
	if err == errWrongPassword { //nolint:errorlint // The session is good, so this must not look like its end.
		return problem.New(problem.Forbidden, "current_password is wrong; if you have none, ask a platform admin for one")
	}
	if err != nil {
		return databaseError(ctx, err)
	}
	hash, err := s.passwords.Hash(ctx, next)
	if err != nil {
		return err
	}
	return s.changeAccess(ctx, user.ID, func(ctx context.Context, q *db.Queries) error {
		return editUser(ctx, q, user.ID, who.SessionID, func(locked *db.User) error {
			if locked.PasswordHash != user.PasswordHash {
				return problem.New(problem.WrongState, "the password was changed meanwhile; sign in with the new one")
			}
			locked.PasswordHash = hash
			return nil
		})
	})
}

// Profile is what a caller may know of themselves, beyond their principal.
type Profile struct {
	// Tenant and User are zero if the caller has none. Only a session shows its user.
	Tenant      db.Tenant
	User        db.User
	Memberships []db.ListMembershipsRow
}

// GetProfile describes the caller.
func (s *Service) GetProfile(ctx context.Context, who auth.Principal) (profile Profile, err error) {
	err = who.Require(auth.Anyone)
	if err == nil && who.TenantID != "" {
		profile.Tenant, err = s.queries.GetTenant(ctx, who.TenantID)
	}
	if err == nil && who.IsSession() {
		if profile.User, err = s.queries.GetUser(ctx, who.UserID); err == nil {
			profile.Memberships, err = s.queries.ListMemberships(ctx, who.UserID)
		}
	}
	return profile, databaseError(ctx, ifMissing(err, errSignedOut))
}
