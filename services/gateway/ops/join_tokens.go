package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// JoinTokenRequest leaves a field at zero for its default.
type JoinTokenRequest struct {
	Name     string
	Uses     int32
	Lifetime time.Duration
}

// CreateJoinToken returns a token with which hosts can join, and its text, which is stored nowhere.
func (s *Service) CreateJoinToken(ctx context.Context, pass Pass, seed Seed, request JoinTokenRequest) (db.JoinToken, string, error) {
	if err := pass.Who.Require(auth.Admin); err != nil {
		return db.JoinToken{}, "", err
	}
	end := time.Now().Add(cmp.Or(request.Lifetime, time.Hour))
	if horizon := pass.Who.Horizon(); !horizon.IsZero() && end.After(horizon) {
		if request.Lifetime != 0 {
			return db.JoinToken{}, "", problem.New(problem.Forbidden,
				"the token would outlive your key, which expires at %s; give a shorter ttl_seconds", horizon.UTC().Format(time.RFC3339))
		}
		end = horizon
	}
	authority, err := s.queries.GetAuthorityCertificate(ctx)
	if err != nil {
		return db.JoinToken{}, "", databaseError(ctx, err)
	}
	token := membership.Token{Secret: pass.Secret().Derive(seed.value), Pin: rpc.PinOf(authority)}
	row, err := s.queries.CreateJoinToken(ctx, db.CreateJoinTokenParams{
		ID: seed.id(0), Name: request.Name, Hash: token.Secret.Hash(), Uses: cmp.Or(request.Uses, 1), CreatedBy: pass.Who.Actor, ExpiresAt: end,
	})
	return row, token.Text(), databaseError(ctx, err)
}

// ListJoinTokens lists join tokens, newest first.
func (s *Service) ListJoinTokens(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.JoinToken], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.JoinToken]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.JoinToken, error) {
		return s.queries.ListJoinTokens(ctx, db.ListJoinTokensParams{BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit()})
	}, func(row db.JoinToken) position { return position{row.CreatedAt, row.ID} })
}

// RevokeJoinToken lets no more hosts join with a token.
func (s *Service) RevokeJoinToken(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.Admin); err != nil {
		return err
	}
	revoked, err := s.queries.RevokeJoinToken(ctx, id)
	if err == nil && revoked == 0 {
		return notFound("join token", id)
	}
	return databaseError(ctx, err)
}
