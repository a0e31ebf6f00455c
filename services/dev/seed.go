package dev

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/setup"
)

// What a new installation is given.
const (
	tenantName      = "default"
	operatorEmail   = "admin@localhost"
	basePoolMinimum = 2
)

// seedKeys makes the first tenant, its key and an admin's. A stored key is kept unless it has been revoked or rotated.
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
		err := pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM api_keys WHERE id = $1 AND revoked_at IS NULL AND expires_at IS NULL)", key.ID).Scan(&live)
		if err == nil && !live {
			key.ID, key.Key, err = auth.CreateKey(ctx, pool, owner, "dev", nil)
		}
		if err != nil {
			return fmt.Errorf("make a key: %w", err)
		}
	}
	return s.save(f)
}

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

// seedPool makes a pool for the sandbox that a request with no settings gets. It keeps the minimum that an admin has
// set, but makes a deleted pool again, since that looks like a first start that was cut short.
func seedPool(ctx context.Context, database *pgxpool.Pool) error {
	_, err := database.Exec(ctx, "INSERT INTO pools (id, template, minimum) VALUES ($1, 'base', $2) ON CONFLICT DO NOTHING", ids.New(), basePoolMinimum)
	if err != nil {
		return fmt.Errorf("make the warm pool: %w", err)
	}
	return nil
}

// operatorLink returns a link that signs in a platform admin who owns the first tenant.
func operatorLink(ctx context.Context, pool *pgxpool.Pool, origin string) (string, error) {
	_, err := setup.Admin(ctx, pool, operatorEmail)
	if err == nil {
		_, err = pool.Exec(ctx, `INSERT INTO memberships (tenant_id, user_id, role)
			SELECT t.id, u.id, 'owner' FROM tenants t, users u WHERE t.name = $1 AND u.email = $2 AND u.admin
			ON CONFLICT DO NOTHING`, tenantName, operatorEmail)
	}
	if err != nil {
		return "", fmt.Errorf("make the first user: %w", err)
	}
	link, err := setup.SignInLink(ctx, pool, operatorEmail, time.Hour)
	return link.URL(origin), err
}
