package ops

import (
	"context"
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
)

// RotateSigningKey makes a new key sign tokens. The old one goes on verifying those that it signed.
func (s *Service) RotateSigningKey(ctx context.Context, who auth.Principal, seed Seed) (db.SigningKey, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.SigningKey{}, err
	}
	return s.renewSigningKey(ctx, seed.id(0), 0)
}

// ListSigningKeys lists the keys that verify tokens, newest first.
func (s *Service) ListSigningKeys(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.SigningKey], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.SigningKey]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.SigningKey, error) {
		return s.queries.ListSigningKeys(ctx, db.ListSigningKeysParams{
			BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.SigningKey) position { return position{row.CreatedAt, row.ID} })
}

// currentSigningKey first makes a new key if there is none, or if it is too old to sign.
func (s *Service) currentSigningKey(ctx context.Context) (db.SigningKey, error) {
	key, err := s.queries.CurrentSigningKey(ctx)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && time.Since(key.CreatedAt) >= s.config.SigningKeyLifetime {
		return s.renewSigningKey(ctx, ids.New(), s.config.SigningKeyLifetime)
	}
	return key, databaseError(ctx, err)
}

// renewSigningKey replaces the current key if it has reached minAge, and returns the one that is current then.
func (s *Service) renewSigningKey(ctx context.Context, id string, minAge time.Duration) (current db.SigningKey, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return db.SigningKey{}, err
	}
	sealed := s.config.Keys.Seal(private, "signing_keys", id)
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := s.queries.WithTx(tx)
		if err := q.LockSigningKeys(ctx); err != nil {
			return err
		}
		if err := q.RetireSigningKey(ctx, db.RetireSigningKeyParams{MinAgeSeconds: minAge.Seconds(), SuccessorID: id}); err != nil {
			return err
		}
		if err := q.InsertSigningKey(ctx, db.InsertSigningKeyParams{ID: id, PublicKey: public, PrivateKey: sealed}); err != nil {
			return err
		}
		current, err = q.CurrentSigningKey(ctx)
		return err
	})
	return current, databaseError(ctx, err)
}
