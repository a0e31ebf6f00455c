// Package database opens and migrates Postgres. Each service keeps its own queries.
package database

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/glovebox/glovebox/migrations"
	"github.com/glovebox/glovebox/services/internal/deadpeer"
	"github.com/glovebox/glovebox/services/internal/storeurl"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const connectTimeout = 10 * time.Second

// watchSession has Postgres end the session of a service that is cut off, and so free its locks, as soon as deadpeer
// would. Its default is over two hours.
const watchSession = `SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
	SET tcp_user_timeout = '15s'`

// New returns a pool that has not yet connected.
func New(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", storeurl.Explain(url, err))
	}
	config.ConnConfig.Tracer = telemetry.Postgres()
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	config.ConnConfig.DialFunc = deadpeer.Dialer{Timeout: config.ConnConfig.ConnectTimeout}.DialContext
	config.AfterConnect = func(ctx context.Context, connection *pgx.Conn) error {
		_, err := connection.Exec(ctx, watchSession)
		return err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// Open returns a pool once the database has answered.
func Open(ctx context.Context, url string) (*pgxpool.Pool, error) {
	pool, err := New(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("reach Postgres: %w", err)
	}
	return pool, nil
}

// Migrate brings the schema, and that of the job queue, up to date.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	locker, err := lock.NewPostgresSessionLocker()
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, migrations.Files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	queue, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	return nil
}
