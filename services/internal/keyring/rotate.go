package keyring

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const rotationBatch = 200

// column is one of the type sealed. Its names are quoted for SQL.
type column struct{ Table, Name string }

func sealedColumns(ctx context.Context, pool *pgxpool.Pool) ([]column, error) {
	rows, _ := pool.Query(ctx, `
		SELECT attrelid::regclass::text, quote_ident(attname) FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
		WHERE atttypid = to_regtype('sealed') AND relkind = 'r' AND NOT attisdropped ORDER BY 1, 2`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[column])
}

// Census counts the sealed values under each key's id.
func Census(ctx context.Context, pool *pgxpool.Pool) (map[string]int64, error) {
	columns, err := sealedColumns(ctx, pool)
	if err != nil {
		return nil, err
	}
	counts := map[string]int64{}
	for _, c := range columns {
		var id string
		var count int64
		rows, _ := pool.Query(ctx, fmt.Sprintf(
			`SELECT encode(substr(%[2]s, 2, %[3]d), 'hex'), count(*) FROM %[1]s WHERE %[2]s IS NOT NULL GROUP BY 1`, c.Table, c.Name, idBytes))
		if _, err := pgx.ForEachRow(rows, []any{&id, &count}, func() error { counts[id] += count; return nil }); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// Check fails if the database holds a value under a key that the keyring lacks.
func (k *Keyring) Check(ctx context.Context, pool *pgxpool.Pool) error {
	counts, err := Census(ctx, pool)
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		if !slices.Contains(k.IDs(), id) {
			return k.missing(id)
		}
	}
	return err
}

// Rotate brings every sealed value under the first key, and returns how many it moved. The services may run meanwhile,
// and if it is interrupted it can be run again.
func (k *Keyring) Rotate(ctx context.Context, pool *pgxpool.Pool) (moved int, err error) {
	if err := k.Check(ctx, pool); err != nil {
		return 0, err
	}
	columns, err := sealedColumns(ctx, pool)
	if err != nil {
		return 0, err
	}
	for _, c := range columns {
		for more := true; more; {
			count, err := k.rotateBatch(ctx, pool, c)
			if err != nil {
				return moved, fmt.Errorf("rotate %s.%s: %w", c.Table, c.Name, err)
			}
			moved, more = moved+count, count > 0
		}
	}
	return moved, nil
}

// rotateBatch returns how many values it found under other keys. It locks one row at a time, and leaves a row that has
// changed since it was read to the next batch.
func (k *Keyring) rotateBatch(ctx context.Context, pool *pgxpool.Pool, c column) (int, error) {
	type stale struct {
		Row    pgtype.TID
		Sealed []byte
	}
	rows, _ := pool.Query(ctx, fmt.Sprintf(`SELECT ctid, %[2]s FROM %[1]s WHERE substr(%[2]s, 1, %[3]d) <> $1 LIMIT %[4]d`,
		c.Table, c.Name, headerBytes, rotationBatch), k.keys[0].header)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[stale])
	if err != nil {
		return 0, err
	}
	update := fmt.Sprintf(`UPDATE %[1]s SET %[2]s = $1::bytea WHERE ctid = $2 AND %[2]s = $3::bytea`, c.Table, c.Name)
	for _, old := range found {
		resealed, err := k.reseal(old.Sealed)
		if err == nil {
			_, err = pool.Exec(ctx, update, resealed, old.Row, old.Sealed)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(found), nil
}
