package database

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Briefly runs a transaction that waits for nothing but Postgres, which ends it if the process hangs. The kernel of a
// stopped process keeps its connection alive, and with that its locks.
func Briefly(ctx context.Context, pool *pgxpool.Pool, step func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '15s'`}, step)
}
