package database

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/glovebox/glovebox/migrations"
)

// CheckSchema fails unless this program can use the database. It can if that has all of its migrations and at most one
// more, as during a rolling upgrade. So a migration must leave the code before it working.
func CheckSchema(ctx context.Context, pool *pgxpool.Pool) error {
	const undefinedTable = "42P01"
	rows, _ := pool.Query(ctx, `SELECT DISTINCT version_id FROM goose_db_version WHERE version_id > 0 AND is_applied`)
	applied, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == undefinedTable {
		return errors.New("the database is empty; run `gloveboxd init`")
	} else if err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	}
	known, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	for _, name := range known {
		if version, err := goose.NumericComponent(name); err != nil {
			return err
		} else if !slices.Contains(applied, version) {
			return fmt.Errorf("the database lacks the migration %s; run this version's `gloveboxd init` first", name)
		}
	}
	if ahead := len(applied) - len(known); ahead > 1 {
		return fmt.Errorf("the database is %d migrations ahead of this gloveboxd, which can be at most one behind; upgrade it", ahead)
	}
	return nil
}
