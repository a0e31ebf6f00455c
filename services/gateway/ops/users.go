package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// UserChange is what a platform admin can set on a user. A zero field changes nothing.
type UserChange struct {
	Name, Password string
	Admin          *bool
	// Verified vouches for the user's address, and UnlinkOIDC lets another account of the provider claim it.
	Verified, UnlinkOIDC bool
}

// CreateUser makes a user whose address the admin vouches for.
func (s *Service) CreateUser(ctx context.Context, who auth.Principal, seed Seed, email string, settings UserChange) (db.User, error) {
	hash, err := s.prepareUserChange(ctx, who, settings)
	if err != nil {
		return db.User{}, err
	}
	_, err = s.queries.InsertUser(ctx, db.InsertUserParams{
		ID: seed.id(0), Email: strings.ToLower(email), Name: settings.Name, Verified: true, Admin: valueOf(settings.Admin), PasswordHash: hash,
	})
	if err != nil {
		return db.User{}, databaseError(ctx, err)
	}
	user, err := s.queries.GetUser(ctx, seed.id(0))
	return user, databaseError(ctx, ifMissing(err,
		problem.New(problem.AlreadyExists, "a user has the address %q; find them with ?email=", email)))
}

// prepareUserChange checks the caller, and returns the hash of the new password if there is one.
func (s *Service) prepareUserChange(ctx context.Context, who auth.Principal, change UserChange) (hash string, err error) {
	if err := cmp.Or(who.Require(auth.Admin), requireLasting(who)); err != nil || change.Password == "" {
		return "", err
	}
	return s.passwords.Hash(ctx, change.Password)
}

// requireLasting refuses a caller whose own access ends, since a user's does not.
func requireLasting(who auth.Principal) error {
	if !who.Horizon().IsZero() {
		return problem.New(problem.Forbidden, "a user's access would outlive your key, which expires; use a session, or a key that does not")
	}
	return nil
}

// requireVerified keeps an admin from trusting an account that another tenant's owner may have made for the address.
func requireVerified(user db.User) error {
	if !user.Verified {
		return problem.New(problem.WrongState,
			"user %s signed up by invitation, so the account may not be in the hands of %q; check that it is, and set verified", user.ID, user.Email)
	}
	return nil
}

// UpdateUser changes a user. A new password, or an unlinking, ends their sessions.
func (s *Service) UpdateUser(ctx context.Context, who auth.Principal, id string, change UserChange) (changed db.User, err error) {
	hash, err := s.prepareUserChange(ctx, who, change)
	if err != nil {
		return db.User{}, err
	}
	err = s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		return editUser(ctx, q, id, "", func(user *db.User) error {
			user.Name, user.PasswordHash = cmp.Or(change.Name, user.Name), cmp.Or(hash, user.PasswordHash)
			user.Verified = user.Verified || change.Verified
			if change.UnlinkOIDC {
				user.OidcIssuer, user.OidcSubject = nil, nil
			}
			if change.Admin != nil {
				user.Admin = *change.Admin
			}
			if changed = *user; user.Admin {
				return requireVerified(*user)
			}
			return nil
		})
	})
	return changed, err
}

// editUser changes a user's locked row. If that takes away a way to sign in, it ends all sessions but keptSession.
func editUser(ctx context.Context, q *db.Queries, id, keptSession string, edit func(*db.User) error) error {
	before, err := q.LockUser(ctx, id)
	if err != nil {
		return ifMissing(err, notFound("user", id))
	}
	user := before
	if err := edit(&user); err != nil {
		return err
	}
	if user.PasswordHash != before.PasswordHash || before.OidcSubject != nil && user.OidcSubject == nil {
		if err := q.DeleteSessionsOfUser(ctx, db.DeleteSessionsOfUserParams{UserID: id, ExceptID: keptSession}); err != nil {
			return err
		}
		if err := q.ForgetPasswordAttempts(ctx, attemptsKey(user.Email)); err != nil {
			return err
		}
	}
	return q.SaveUser(ctx, db.SaveUserParams{
		ID: id, Name: user.Name, Verified: user.Verified, Admin: user.Admin, PasswordHash: user.PasswordHash,
		OidcIssuer: user.OidcIssuer, OidcSubject: user.OidcSubject,
	})
}

// GetUser returns a user.
func (s *Service) GetUser(ctx context.Context, who auth.Principal, id string) (db.User, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.User{}, err
	}
	user, err := s.queries.GetUser(ctx, id)
	return user, databaseError(ctx, ifMissing(err, notFound("user", id)))
}

// ListUsers lists users, newest first. An empty email passes all.
func (s *Service) ListUsers(ctx context.Context, who auth.Principal, email string, page PageRequest) (Page[db.User], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.User]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.User, error) {
		return s.queries.ListUsers(ctx, db.ListUsersParams{
			Email: strings.ToLower(email), BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.User) position { return position{row.CreatedAt, row.ID} })
}

// DeleteUser deletes a user with their sessions, tokens and memberships, unless they are a tenant's last owner.
func (s *Service) DeleteUser(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.Admin); err != nil {
		return err
	}
	return s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		if _, err := q.LockUser(ctx, id); err != nil {
			return ifMissing(err, notFound("user", id))
		}
		memberships, err := q.ListMemberships(ctx, id)
		if err != nil {
			return err
		}
		slices.SortFunc(memberships, func(a, b db.ListMembershipsRow) int { return cmp.Compare(a.TenantID, b.TenantID) })
		for _, membership := range memberships {
			if err := q.LockMembersOf(ctx, membership.TenantID); err != nil {
				return err
			}
			if err := requireAnotherOwner(ctx, q, membership.TenantID, id); err != nil {
				return err
			}
		}
		return q.DeleteUser(ctx, id)
	})
}
