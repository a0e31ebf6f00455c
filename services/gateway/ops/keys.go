package ops

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// KeyRequest describes a new API key. What is left out is as for the caller.
type KeyRequest struct {
	Name      string
	Scopes    []auth.Scope
	ExpiresAt time.Time
}

// NewKey is a key with its secret, which is stored nowhere.
type NewKey struct {
	db.ApiKey
	Key string
}

// CreateKey makes an API key that is no wider and no longer-lived than the caller's credential.
func (s *Service) CreateKey(ctx context.Context, pass Pass, seed Seed, realm Realm, request KeyRequest) (NewKey, error) {
	tenantID, err := s.enter(ctx, pass.Who, realm, auth.KeysWrite)
	if err != nil {
		return NewKey{}, err
	}
	if request.Scopes == nil {
		request.Scopes = pass.Who.Scopes
	}
	var made NewKey
	err = s.insertWithin(ctx, keyLimit, tenantID, func(q *db.Queries) (err error) {
		made, err = storeKey(ctx, q, pass, seed, tenantID, request)
		return err
	})
	return made, databaseError(ctx, err)
}

func storeKey(ctx context.Context, q *db.Queries, pass Pass, seed Seed, tenantID string, request KeyRequest) (NewKey, error) {
	secret, lock := pass.Secret().Derive(seed.value), db.LockKeyParams{TenantID: tenantID, ID: seed.id(0)}
	// An earlier try passed the checks, which a key that has rotated itself would not pass again.
	if row, err := q.LockKey(ctx, lock); ifMissing(err, nil) != nil || row.ID != "" {
		return NewKey{row, secret.Key()}, err
	}
	if err := pass.Who.Covers(request.Scopes); err != nil {
		return NewKey{}, err
	}
	key := db.InsertKeyParams{
		ID: lock.ID, TenantID: tenantID, Name: request.Name, Hash: secret.Hash(), Scopes: retyped[string](request.Scopes),
		CreatedBy: pass.Who.Actor,
	}
	switch end, horizon := request.ExpiresAt, pass.Who.Horizon(); {
	case end.IsZero() && horizon.IsZero():
	case end.IsZero():
		key.ExpiresAt = &horizon
	case !end.After(time.Now()) || end.After(endOfTime):
		return NewKey{}, problem.New(problem.InvalidRequest, "expires_at has passed, or is past the year 9998; give another time")
	case !horizon.IsZero() && end.After(horizon):
		return NewKey{}, problem.New(problem.Forbidden, "the key would outlive your own, which expires at %s; give that expires_at or an earlier one",
			horizon.UTC().Format(time.RFC3339Nano))
	default:
		key.ExpiresAt = &end
	}
	if err := q.InsertKey(ctx, key); err != nil {
		return NewKey{}, err
	}
	row, err := q.LockKey(ctx, lock)
	return NewKey{row, secret.Key()}, err
}

// RotateKey makes a key like an old one, which then expires after the overlap. A zero expiresAt keeps the old one's.
func (s *Service) RotateKey(ctx context.Context, pass Pass, seed Seed, realm Realm, id string, overlap time.Duration, expiresAt time.Time) (made NewKey, err error) {
	err = s.changeKey(ctx, pass.Who, realm, id, func(ctx context.Context, q *db.Queries, old db.ApiKey) error {
		repeat := valueOf(old.ReplacedBy) == seed.id(0)
		if !repeat && (old.ReplacedBy != nil || old.RevokedAt != nil || old.ExpiresAt != nil && old.ExpiresAt.Before(time.Now())) {
			return problem.New(problem.WrongState, "key %s is revoked, expired or rotated already; create a new key", id)
		}
		if expiresAt.IsZero() {
			expiresAt = valueOf(old.ExpiresAt)
		}
		request := KeyRequest{Name: old.Name, Scopes: retyped[auth.Scope](old.Scopes), ExpiresAt: expiresAt}
		if made, err = storeKey(ctx, q, pass, seed, valueOf(old.TenantID), request); err != nil {
			return err
		}
		if overlap > 0 { // With none, the new key takes the old one's place.
			if err := keyLimit.check(ctx, q, valueOf(old.TenantID)); err != nil {
				return err
			}
		}
		return q.ReplaceKey(ctx, db.ReplaceKeyParams{ID: id, ReplacedBy: made.ID, ExpiresAt: time.Now().Add(overlap)})
	})
	return made, err
}

// RevokeKey revokes a key and every token below it.
func (s *Service) RevokeKey(ctx context.Context, who auth.Principal, realm Realm, id string) error {
	return s.changeKey(ctx, who, realm, id, func(ctx context.Context, q *db.Queries, _ db.ApiKey) error { return q.RevokeKey(ctx, id) })
}

// changeKey runs step on the locked row of a key that is no wider than the caller.
func (s *Service) changeKey(ctx context.Context, who auth.Principal, realm Realm, id string, step func(context.Context, *db.Queries, db.ApiKey) error) error {
	tenantID, err := s.enter(ctx, who, realm, auth.KeysWrite)
	if err != nil {
		return err
	}
	return s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		key, err := q.LockKey(ctx, db.LockKeyParams{TenantID: tenantID, ID: id})
		if err != nil {
			return ifMissing(err, notFound("key", id))
		}
		if err := who.Covers(retyped[auth.Scope](key.Scopes)); err != nil {
			return err
		}
		return step(ctx, q, key)
	})
}

// ListKeys lists keys, newest first.
func (s *Service) ListKeys(ctx context.Context, who auth.Principal, realm Realm, page PageRequest) (Page[db.ApiKey], error) {
	tenantID, err := s.enter(ctx, who, realm, auth.KeysRead)
	if err != nil {
		return Page[db.ApiKey]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.ApiKey, error) {
		return s.queries.ListKeys(ctx, db.ListKeysParams{
			TenantID: tenantID, BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.ApiKey) position { return position{row.CreatedAt, row.ID} })
}
