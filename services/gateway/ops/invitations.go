package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// A tenant gains members only by invitation. Its owners never set a password or attach an existing account, and an
// account joins only with a secret that was handed to the real person, so making one in another's name gains nothing.

const (
	invitationPrefix   = "gbi_"
	invitationLifetime = 7 * 24 * time.Hour
)

var errNoInvitation = problem.New(problem.NotFound, "the invitation is unknown, used, withdrawn or expired; ask the tenant's owner for a new one")

// NewInvitation is an invitation with its secret, which is stored nowhere.
type NewInvitation struct {
	db.Invitation
	Secret string
}

// Invite makes an invitation. It answers alike whether or not a user has the address.
func (s *Service) Invite(ctx context.Context, pass Pass, seed Seed, email string, role auth.Role) (NewInvitation, error) {
	who, secret := pass.Who, pass.Secret().Derive(seed.value)
	if err := cmp.Or(who.Require(auth.MembersWrite), requireGrantable(who, role)); err != nil {
		return NewInvitation{}, err
	}
	err := s.insertWithin(ctx, invitationLimit, who.TenantID, func(q *db.Queries) error {
		return q.InsertInvitation(ctx, db.InsertInvitationParams{
			ID: seed.id(0), TenantID: who.TenantID, Hash: secret.Hash(), Email: strings.ToLower(email), Role: string(role),
			KeyID: who.KeyID, UserID: who.UserID, CreatedBy: who.Actor, ExpiresAt: time.Now().Add(invitationLifetime),
		})
	})
	if violates(err, foreignKeyViolation) {
		err = errSignedOut
	}
	if err != nil {
		return NewInvitation{}, databaseError(ctx, err)
	}
	row, err := s.queries.GetInvitation(ctx, db.GetInvitationParams{TenantID: who.TenantID, ID: seed.id(0)})
	return NewInvitation{row, secret.Text(invitationPrefix)}, databaseError(ctx, err)
}

// ListInvitations lists the invitations that can still be accepted, newest first.
func (s *Service) ListInvitations(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.Invitation], error) {
	if err := who.Require(auth.MembersRead); err != nil {
		return Page[db.Invitation]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.Invitation, error) {
		return s.queries.ListInvitations(ctx, db.ListInvitationsParams{
			TenantID: who.TenantID, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Invitation) position { return position{row.CreatedAt, row.ID} })
}

// WithdrawInvitation keeps an invitation from being accepted.
func (s *Service) WithdrawInvitation(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.MembersWrite); err != nil {
		return err
	}
	_, err := s.queries.GetInvitation(ctx, db.GetInvitationParams{TenantID: who.TenantID, ID: id})
	if err == nil {
		_, err = s.queries.CloseInvitation(ctx, id)
	}
	return databaseError(ctx, ifMissing(err, notFound("invitation", id)))
}

// SignUp makes a user from an invitation, and begins their session.
func (s *Service) SignUp(ctx context.Context, secret, name, password string) (Pass, error) {
	var invitation db.Invitation
	err := s.strangers.lookups.pass(ctx, func() (err error) {
		invitation, err = s.findInvitation(ctx, secret)
		return err
	})
	if err != nil {
		return Pass{}, err
	}
	user := db.InsertUserParams{ID: ids.New(), Email: invitation.Email, Name: name, InvitedBy: invitation.CreatedBy}
	if user.PasswordHash, err = s.passwords.Hash(ctx, password); err != nil {
		return Pass{}, err
	}
	return s.beginSession(ctx, user.ID, invitation.TenantID, func(ctx context.Context, q *db.Queries) error {
		if made, err := q.InsertUser(ctx, user); err != nil || made == 0 {
			return cmp.Or[error](err, problem.New(problem.AlreadyExists,
				"a user has this address; sign in and accept the invitation, or tell a platform admin if the account is not yours"))
		}
		return join(ctx, q, invitation, user.ID)
	})
}

// AcceptInvitation makes the caller a member of the tenant that invited their address, and returns its id.
func (s *Service) AcceptInvitation(ctx context.Context, who auth.Principal, secret string) (tenantID string, err error) {
	if err := who.Require(auth.SignedIn); err != nil {
		return "", err
	}
	invitation, err := s.findInvitation(ctx, secret)
	if err != nil {
		return "", err
	}
	return invitation.TenantID, s.changeAccess(ctx, who.UserID, func(ctx context.Context, q *db.Queries) error {
		user, err := q.LockUser(ctx, who.UserID)
		if err != nil {
			return ifMissing(err, errSignedOut)
		}
		if user.Email != invitation.Email {
			return problem.New(problem.Forbidden, "the invitation is for another address; sign in with that one")
		}
		return join(ctx, q, invitation, user.ID)
	})
}

func (s *Service) findInvitation(ctx context.Context, text string) (db.Invitation, error) {
	secret, ok := auth.ParseSecret(invitationPrefix, text)
	if !ok {
		return db.Invitation{}, errNoInvitation
	}
	row, err := s.queries.FindInvitation(ctx, secret.Hash())
	if err == nil && row.TenantState != TenantActive {
		err = auth.ErrSuspended
	}
	return row.Invitation, databaseError(ctx, ifMissing(err, errNoInvitation))
}

func join(ctx context.Context, q *db.Queries, invitation db.Invitation, userID string) error {
	if closed, err := q.CloseInvitation(ctx, invitation.ID); err != nil || closed == 0 {
		return cmp.Or[error](err, errNoInvitation)
	}
	return addMember(ctx, q, db.InsertMemberParams{TenantID: invitation.TenantID, UserID: userID, Role: invitation.Role})
}
