package dev

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/setup"
)

const operatorEmail = "admin@localhost"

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
