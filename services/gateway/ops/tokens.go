package ops

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxTokensPerTenant = 10_000
	// maxTokensPerTree keeps the holder of one token from using up its tenant's.
	maxTokensPerTree = 500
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
	private, err := s.config.Keys.Open(key.PrivateKey, "signing_keys", key.ID)
	if err != nil {
		return NewToken{}, err
	}
	made.JWT, err = auth.SignToken(holderOf(made.Token), secret, made.CreatedAt, key.ID, private)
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
	for _, volumeID := range grant.Volumes {
		if _, err := s.volumeRow(ctx, who, volumeID); err != nil {
			return err
		}
	}
	token := db.InsertTokenParams{
		ID: id, TenantID: holder.TenantID, Hash: secret.Hash(),
		KeyID: holder.KeyID, SessionID: holder.SessionID, UserID: holder.UserID, Chain: holder.TokenIDs,
		Actor: holder.Actor, Delegators: holder.Delegators,
		Scopes: retyped[string](holder.Scopes), Sandboxes: holder.Sandboxes, Volumes: holder.Volumes, ExpiresAt: holder.ExpiresAt,
	}
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return insertWithinLimits(ctx, s.queries.WithTx(tx), token) })
	if violates(err, foreignKeyViolation) {
		return errRevoked // The session or membership has just ended.
	}
	return err
}

func insertWithinLimits(ctx context.Context, q *db.Queries, token db.InsertTokenParams) error {
	if err := q.LockCount(ctx, db.LockCountParams{Kind: "tokens", TenantID: token.TenantID}); err != nil {
		return err
	}
	others, err := q.CountTokens(ctx, db.CountTokensParams{TenantID: token.TenantID, FirstID: token.Chain[0], ExceptID: token.ID})
	switch {
	case err != nil:
		return err
	case others.InTenant >= maxTokensPerTenant:
		return problem.New(problem.TenantLimit, "a tenant can have %d working tokens; revoke some, or wait until they expire", maxTokensPerTenant)
	case others.InTree >= maxTokensPerTree:
		return problem.New(problem.TenantLimit,
			"a token and those below it can be %d in all; revoke some, or wait until they expire", maxTokensPerTree)
	}
	return q.InsertToken(ctx, token)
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
