package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var errSpentLink = problem.New(problem.Unauthenticated,
	"the sign-in link has been used, has expired or is incomplete; ask a platform admin for a new one")

// CreateSignInLink makes a link that signs a user in once, in place of any earlier one.
func (s *Service) CreateSignInLink(ctx context.Context, who auth.Principal, userID string, lifetime time.Duration) (auth.SignInLink, error) {
	if err := cmp.Or(who.Require(auth.Admin), requireLasting(who)); err != nil {
		return auth.SignInLink{}, err
	}
	link, err := auth.CreateSignInLink(ctx, s.pool, userID, lifetime)
	return link, databaseError(ctx, err)
}

// SignInWithLink uses a link up, and begins a session in its user's first tenant.
func (s *Service) SignInWithLink(ctx context.Context, text string) (Pass, error) {
	secret, wellFormed := auth.ParseSecret(auth.SignInLinkPrefix, text)
	if !wellFormed {
		return Pass{}, errSpentLink
	}
	var userID string
	err := s.strangers.lookups.pass(ctx, func() (err error) {
		userID, err = s.queries.FindSignInLink(ctx, secret.Hash())
		return err
	})
	if err != nil {
		return Pass{}, databaseError(ctx, ifMissing(err, errSpentLink))
	}
	return s.beginSession(ctx, userID, "", func(ctx context.Context, q *db.Queries) error {
		// A change of password then either ends the link first, or ends this session.
		if _, err := q.LockUser(ctx, userID); err != nil {
			return ifMissing(err, errSpentLink)
		}
		spent, err := q.SpendSignInLink(ctx, secret.Hash())
		if err == nil && spent == 0 {
			return errSpentLink
		}
		return err
	})
}
