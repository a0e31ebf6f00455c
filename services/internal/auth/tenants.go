package auth

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// CreateTenant makes a tenant. A name that is taken gives the problem AlreadyExists.
func CreateTenant(ctx context.Context, pool *pgxpool.Pool, name string) (id string, err error) {
	id = ids.New()
	if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return StoreTenant(ctx, tx, id, name) }); err != nil {
		return "", err
	}
	return id, nil
}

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
