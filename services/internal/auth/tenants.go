package auth

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// StoreTenant makes a tenant with a chosen id. It does nothing if that tenant is there already.
func StoreTenant(ctx context.Context, tx pgx.Tx, id, name string) error {
	if _, err := tx.Exec(ctx, `INSERT INTO tenants (id, name) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, name); err != nil {
		return err
	}
	var stored bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM tenants WHERE id = $1)`, id).Scan(&stored); err != nil {
		return err
	}
	if !stored {
		return problem.New(problem.AlreadyExists, "a tenant named %q exists; choose another name", name)
	}
	return nil
}
