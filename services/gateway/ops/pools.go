package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// CreatePool asks the hosts to keep machines waiting. It fills in the pool's id.
func (s *Service) CreatePool(ctx context.Context, who auth.Principal, seed Seed, pool db.CreatePoolParams) (db.PoolState, error) {
	realm := Platform
	if pool.TenantID != "" {
		realm = TenantOfAdmin(pool.TenantID)
	}
	if _, err := s.enter(ctx, who, realm, auth.Admin); err != nil {
		return db.PoolState{}, err
	}
	pool.ID = seed.id(0)
	const sameShape = "23505"
	switch made, err := s.queries.CreatePool(ctx, pool); {
	case violates(err, sameShape):
		return db.PoolState{}, problem.New(problem.AlreadyExists, "there is a pool for this template, runtime and size; change its minimum instead")
	case violates(err, foreignKeyViolation):
		return db.PoolState{}, notFound("tenant", pool.TenantID)
	case err != nil:
		return db.PoolState{}, databaseError(ctx, err)
	case made == 0:
		return db.PoolState{}, problem.New(problem.NotFound, "there is no template %q; check its name, and name its tenant unless it is shared", pool.Template)
	}
	return s.GetPool(ctx, who, pool.ID)
}

// GetPool returns a pool, with what the hosts last said of it.
func (s *Service) GetPool(ctx context.Context, who auth.Principal, id string) (db.PoolState, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.PoolState{}, err
	}
	pool, err := s.queries.GetPool(ctx, id)
	return pool, databaseError(ctx, ifMissing(err, notFound("pool", id)))
}

// ListPools lists pools, newest first.
func (s *Service) ListPools(ctx context.Context, who auth.Principal, page PageRequest) (Page[db.PoolState], error) {
	if err := who.Require(auth.Admin); err != nil {
		return Page[db.PoolState]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.PoolState, error) {
		return s.queries.ListPools(ctx, db.ListPoolsParams{BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit()})
	}, func(row db.PoolState) position { return position{row.CreatedAt, row.ID} })
}

// SetPoolMinimum makes a pool grow or shrink.
func (s *Service) SetPoolMinimum(ctx context.Context, who auth.Principal, id string, minimum int32) (db.PoolState, error) {
	if err := who.Require(auth.Admin); err != nil {
		return db.PoolState{}, err
	}
	if err := s.queries.SetPoolMinimum(ctx, db.SetPoolMinimumParams{ID: id, Minimum: minimum}); err != nil {
		return db.PoolState{}, databaseError(ctx, err)
	}
	return s.GetPool(ctx, who, id)
}

// DeletePool ends a pool, and none of the sandboxes that came from it.
func (s *Service) DeletePool(ctx context.Context, who auth.Principal, id string) error {
	if err := who.Require(auth.Admin); err != nil {
		return err
	}
	deleted, err := s.queries.DeletePool(ctx, id)
	if err == nil && deleted == 0 {
		return notFound("pool", id)
	}
	return databaseError(ctx, err)
}
