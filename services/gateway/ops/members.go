package ops

import (
	"cmp"
	"context"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Member is a user as their tenant sees them.
type Member = db.ListMembersRow

// ListMembers lists a tenant's members, newest first.
func (s *Service) ListMembers(ctx context.Context, who auth.Principal, realm Realm, page PageRequest) (Page[Member], error) {
	tenantID, err := s.enter(ctx, who, realm, auth.MembersRead)
	if err != nil {
		return Page[Member]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]Member, error) {
		return s.queries.ListMembers(ctx, db.ListMembersParams{
			TenantID: tenantID, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row Member) position { return position{row.Membership.CreatedAt, row.Membership.UserID} })
}

// SetRole changes a member's role. A platform admin can also add a user so, where a tenant must invite them.
func (s *Service) SetRole(ctx context.Context, who auth.Principal, realm Realm, userID string, role auth.Role) (member Member, err error) {
	err = s.changeMember(ctx, who, realm, userID, func(ctx context.Context, q *db.Queries, user db.User, old db.Membership) error {
		err := requireGrantable(who, role)
		switch {
		case err != nil || old.Role == string(role):
		case old.Role == "":
			if err = requireVerified(user); err == nil {
				err = addMember(ctx, q, db.InsertMemberParams{TenantID: old.TenantID, UserID: userID, Role: string(role)})
			}
		default:
			if err = requireAnotherOwner(ctx, q, old.TenantID, userID); err == nil {
				err = q.ChangeRole(ctx, db.ChangeRoleParams{TenantID: old.TenantID, UserID: userID, Role: string(role)})
			}
		}
		if err != nil {
			return err
		}
		row, err := q.GetMember(ctx, db.GetMemberParams{TenantID: old.TenantID, UserID: userID})
		member = Member(row)
		return err
	})
	return member, err
}

// RemoveMember takes a user out of a tenant, with the tokens and invitations that they made there.
func (s *Service) RemoveMember(ctx context.Context, who auth.Principal, realm Realm, userID string) error {
	return s.changeMember(ctx, who, realm, userID, func(ctx context.Context, q *db.Queries, _ db.User, old db.Membership) error {
		if old.Role == "" {
			return notFound("member", userID)
		}
		if err := requireAnotherOwner(ctx, q, old.TenantID, userID); err != nil {
			return err
		}
		return q.DeleteMember(ctx, db.DeleteMemberParams{TenantID: old.TenantID, UserID: userID})
	})
}

// changeMember runs step with the user and the tenant locked, in that order, for a member who is no wider than the
// caller. Only for a platform admin may the user be no member, and then the membership has no role.
func (s *Service) changeMember(
	ctx context.Context, who auth.Principal, realm Realm, userID string,
	step func(context.Context, *db.Queries, db.User, db.Membership) error,
) error {
	tenantID, err := s.enter(ctx, who, realm, auth.MembersWrite)
	if err != nil {
		return err
	}
	return s.changeAccess(ctx, userID, func(ctx context.Context, q *db.Queries) error {
		missing := notFound("user", userID)
		user, err := q.LockUser(ctx, userID)
		if err != nil {
			return ifMissing(err, missing)
		}
		if err := q.LockMembersOf(ctx, tenantID); err != nil {
			return err
		}
		if realm.asAdmin {
			missing = nil
		}
		old, err := q.GetMember(ctx, db.GetMemberParams{TenantID: tenantID, UserID: userID})
		if err := cmp.Or(ifMissing(err, missing), who.Covers(auth.Role(old.Membership.Role).Scopes())); err != nil {
			return err
		}
		old.Membership.TenantID = tenantID
		return step(ctx, q, user, old.Membership)
	})
}

func addMember(ctx context.Context, q *db.Queries, member db.InsertMemberParams) error {
	if added, err := q.InsertMember(ctx, member); err != nil || added == 0 {
		return cmp.Or[error](err, problem.New(problem.AlreadyExists, "you are a member of this tenant already; an owner can change your role"))
	}
	return memberLimit.check(ctx, q, member.TenantID)
}

// requireGrantable refuses a role that is wider or longer-lived than the caller.
func requireGrantable(who auth.Principal, role auth.Role) error {
	return cmp.Or(who.Covers(role.Scopes()), requireLasting(who))
}

func requireAnotherOwner(ctx context.Context, q *db.Queries, tenantID, userID string) error {
	last, err := q.IsLastOwner(ctx, db.IsLastOwnerParams{TenantID: tenantID, UserID: userID})
	if err == nil && last {
		return problem.New(problem.WrongState, "user %s is the last owner of tenant %s; make another member an owner first", userID, tenantID)
	}
	return err
}
