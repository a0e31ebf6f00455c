package dev

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/policy"
)

// createFirstTenant makes the operator's own tenant, whose sandboxes may ask for the whole public internet.
func createFirstTenant(ctx context.Context, pool *pgxpool.Pool) (string, error) {
	id := ids.New()
	return id, pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := auth.StoreTenant(ctx, tx, id, tenantName); err != nil {
			return err
		}
		_, err := policy.SetCeiling(ctx, tx, id, policy.Ceiling{Network: policy.Network{Allow: []policy.Rule{{Host: "*"}}}})
		return err
	})
}
