// Package testenv gives tests a real Postgres and Redis. No server outlives the test binary, even if that is killed.
//
// The servers are containers where Docker can supply the images, and the host's own programs otherwise.
// GLOVEBOX_TEST_SERVERS=docker or =host settles it.
package testenv

import (
	"context"
	"net/url"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const templateDatabase = "migrated"

// Postgres returns a superuser's pool on a fresh, migrated database. Its URL is pool.Config().ConnString().
// The tests of one binary share a server, and so its roles.
func Postgres(t testing.TB) *pgxpool.Pool {
	t.Helper()
	server, err := sharedPostgres()
	require.NoError(t, err)

	ctx, name := context.Background(), "test_"+ids.New()
	require.NoError(t, execute(ctx, server, "CREATE DATABASE "+name+" TEMPLATE "+templateDatabase))
	pool, err := database.Open(ctx, databaseURL(server, name))
	require.NoError(t, err)
	t.Cleanup(func() {
		pool.Close()
		require.NoError(t, execute(ctx, server, "DROP DATABASE "+name+" WITH (FORCE)"))
	})
	return pool
}

// Redis returns a client of an empty server that is the test's own.
func Redis(t testing.TB) *redis.Client {
	t.Helper()
	address, err := fromDockerOrHost(
		func() (string, error) { return dockerRedis(t) },
		func() (string, error) { return hostRedis(t) },
	)
	require.NoError(t, err)
	options, err := redis.ParseURL(address)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

// IgnoreServers makes goleak pass over the goroutines that watch the shared servers.
func IgnoreServers() []goleak.Option {
	return []goleak.Option{
		goleak.IgnoreAnyFunction("github.com/glovebox/glovebox/services/internal/child.Start.func1"),
		goleak.IgnoreAnyFunction("github.com/testcontainers/testcontainers-go.(*Reaper).connect.func1"),
	}
}

var sharedPostgres = sync.OnceValues(func() (*url.URL, error) {
	ctx := context.Background()
	address, err := fromDockerOrHost(dockerPostgres, hostPostgres)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if err := execute(ctx, server, "CREATE DATABASE "+templateDatabase); err != nil {
		return nil, err
	}
	pool, err := database.Open(ctx, databaseURL(server, templateDatabase))
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	return server, database.Migrate(ctx, pool)
})

func databaseURL(server *url.URL, name string) string {
	address := *server
	address.Path = name
	address.RawQuery = "sslmode=disable"
	return address.String()
}

func execute(ctx context.Context, server *url.URL, statement string) error {
	connection, err := pgx.Connect(ctx, server.String())
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}
