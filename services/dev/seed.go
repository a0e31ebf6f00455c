package dev

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
)

const tenantName = "default"

// seedKeys makes the first tenant, its key and an admin's. A stored key is kept unless it has been revoked.
func seedKeys(ctx context.Context, pool *pgxpool.Pool, f *folder, s *secrets) error {
	var tenantID string
	err := pool.QueryRow(ctx, "SELECT id FROM tenants WHERE name = $1", tenantName).Scan(&tenantID)
	if errors.Is(err, pgx.ErrNoRows) {
		tenantID, err = createFirstTenant(ctx, pool)
	}
	if err != nil {
		return fmt.Errorf("make the first tenant: %w", err)
	}
	for owner, key := range map[string]*storedKey{tenantID: &s.APIKey, "": &s.AdminKey} {
		var live bool
		err := pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM api_keys WHERE id = $1 AND revoked_at IS NULL)", key.ID).Scan(&live)
		if err == nil && !live {
			key.ID, key.Key, err = auth.CreateKey(ctx, pool, owner, "dev", nil)
		}
		if err != nil {
			return fmt.Errorf("make a key: %w", err)
		}
	}
	return s.save(f)
}
