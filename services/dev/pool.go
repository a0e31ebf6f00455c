package dev

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/ids"
)

const basePoolMinimum = 2

// seedPool makes a pool for the sandbox that a request with no settings gets. It keeps one that an admin has changed.
func seedPool(ctx context.Context, database *pgxpool.Pool) error {
	_, err := database.Exec(ctx, "INSERT INTO pools (id, template, minimum) VALUES ($1, 'base', $2) ON CONFLICT DO NOTHING", ids.New(), basePoolMinimum)
	if err != nil {
		return fmt.Errorf("make the warm pool: %w", err)
	}
	return nil
}
