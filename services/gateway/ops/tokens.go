package ops

import (
	"context"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// NewToken is a token with its JWT, which is stored nowhere.
type NewToken struct {
	db.Token
	JWT string
}

// CreateToken makes a token that is no wider and no longer-lived than the caller's credential.
func (s *Service) CreateToken(ctx context.Context, pass Pass, seed Seed, grant auth.Grant) (made NewToken, err error) {
	who, secret := pass.Who, pass.Secret().Derive(seed.value)
	if err := who.Require(auth.InTenant); err != nil {
		return NewToken{}, err
	}
	// An earlier try may have made it, when its maker still had the time to give.
	own := db.GetTokenParams{TenantID: who.TenantID, ID: seed.id(0)}
	made.Token, err = s.queries.GetToken(ctx, own)
	if err != nil && ifMissing(err, nil) == nil {
		if err = s.storeToken(ctx, who, own.ID, secret, grant); err == nil {
			made.Token, err = s.queries.GetToken(ctx, own)
		}
	}
	if err != nil {
		return NewToken{}, databaseError(ctx, err)
	}
	key, err := s.currentSigningKey(ctx)
	if err != nil {
		return NewToken{}, err
	}
	made.JWT, err = auth.SignToken(holderOf(made.Token), secret, made.CreatedAt, key.ID, key.PrivateKey)
	return made, err
}

func (s *Service) storeToken(ctx context.Context, who auth.Principal, id string, secret auth.Secret, grant auth.Grant) error {
	holder, err := who.Delegate(id, grant, time.Now())
	if err != nil {
		return err
	}
	if grant.Sandboxes != nil {
		if _, err := s.readSandboxes(ctx, who, holder.Sandboxes...); err != nil {
			return err
		}
	}
	err = s.queries.InsertToken(ctx, db.InsertTokenParams{
		ID: id, TenantID: holder.TenantID, Hash: secret.Hash(),
		KeyID: holder.KeyID, SessionID: holder.SessionID, UserID: holder.UserID, Chain: holder.TokenIDs,
		Actor: holder.Actor, Delegators: holder.Delegators,
		Scopes: retyped[string](holder.Scopes), Sandboxes: holder.Sandboxes, ExpiresAt: holder.ExpiresAt,
	})
	if violates(err, foreignKeyViolation) {
		return errRevoked // The session or membership has just ended.
	}
	return err
}

// ListTokens lists the working tokens below the caller, newest first. With keys:read it lists all of the tenant's.
func (s *Service) ListTokens(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.Token], error) {
	if err := who.Require(auth.InTenant); err != nil {
		return Page[db.Token]{}, err
	}
	maker := who.Actor
	if who.Require(auth.KeysRead) == nil {
		maker = ""
	}
	return newestFirst(ctx, page, func(before position) ([]db.Token, error) {
		return s.queries.ListTokens(ctx, db.ListTokensParams{
			TenantID: who.TenantID, Maker: maker, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Token) position { return position{row.CreatedAt, row.ID} })
}

// RevokeToken revokes a token and all below it. That is for its holder, those above it, and callers with keys:write.
func (s *Service) RevokeToken(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.InTenant); err != nil {
		return err
	}
	return s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		token, err := q.GetToken(ctx, db.GetTokenParams{TenantID: who.TenantID, ID: id})
		if err != nil {
			return ifMissing(err, notFound("token", id))
		}
		if token.Actor != who.Actor && !slices.Contains(token.Delegators, who.Actor) && who.Require(auth.KeysWrite) != nil {
			return notFound("token", id)
		}
		return q.RevokeToken(ctx, id)
	})
}
