package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// startDatabases runs the part of a start that needs no sandbox, and returns a function that undoes it.
func startDatabases(t *testing.T, dir string) (*stack, func()) {
	t.Helper()
	folder, err := openFolder(dir)
	require.NoError(t, err)
	s := &stack{folder: folder, console: &console{out: io.Discard}}
	s.supervisor = supervisor{folder: folder, console: s.console, crashing: func(err error) { t.Error(err) }}
	stop := sync.OnceFunc(func() { assert.NoError(t, s.stop()) })
	t.Cleanup(stop)
	s.secrets, err = loadSecrets(folder)
	require.NoError(t, err)
	require.NoError(t, s.startDatabases(t.Context()))
	return s, stop
}

// join does what the agent and the scheduler do, and returns the agent's URLs.
func join(t *testing.T, s *stack) (postgresURL, redisURL string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	registrar := membership.Registrar{
		Pool: s.pool, Redis: redisClient(t, s.redis.SuperuserURL()), RedisURL: s.redis.SuperuserURL(),
		Authority: s.authority, Lifetime: rpc.CertificateLifetime,
	}
	routes, stop := registrar.Start(t.Context(), http.NotFoundHandler())
	t.Cleanup(stop)
	go func() {
		assert.NoError(t, rpc.Serve(t.Context(), listener, s.authority.Identity(rpc.Peer{Role: rpc.Scheduler}, registrar.Lifetime), routes))
	}()
	require.NoError(t, s.openHost())
	require.NoError(t, s.host.Enter(t.Context(), membership.Contact{
		Schedulers: []string{listener.Addr().String()}, Token: func() (string, error) { return s.joinToken(t.Context()) },
	}))
	postgresURL, err = s.host.DatabaseURL("")
	require.NoError(t, err)
	redisURL, err = s.host.RedisURL("")
	require.NoError(t, err)
	return postgresURL, redisURL
}

func TestAgentHasLeastPrivilege(t *testing.T) {
	s, _ := startDatabases(t, t.TempDir())
	postgresURL, redisURL := join(t, s)
	ctx, hostID := t.Context(), s.secrets.HostID

	t.Run("postgres", func(t *testing.T) {
		for id, host := range map[string]string{"own": hostID, "foreign": "other"} {
			_, err := s.pool.Exec(ctx, `
				INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib)
				VALUES ($1, '', 1, 1, 1, 1, 1)`, host)
			require.NoError(t, err)
			_, err = s.pool.Exec(ctx, `
				INSERT INTO snapshots (id, tenant_id, host_id, sandbox_id, name, state, kind, template, template_digest,
				                       runtime, vcpus, memory_mib, disk_mib, env, created_by)
				SELECT $1, id, $2, '', '', 'ready', 'full', '', '', '', 1, 1, 1, '{}', '' FROM tenants`, id, host)
			require.NoError(t, err)
		}
		agent, err := pgx.Connect(ctx, postgresURL)
		require.NoError(t, err)
		defer agent.Close(context.Background())
		assert.Equal(t, []string{"own"}, column(t, agent, "SELECT id FROM assignments"))

		forbidden := []string{"CREATE TABLE mine ()", "CREATE TEMPORARY TABLE mine ()", "CREATE SCHEMA mine", "SET ROLE " + servicesRole}
		tables := column(t, agent, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
		require.Contains(t, tables, "api_keys")
		for _, table := range tables {
			forbidden = append(forbidden, "SELECT FROM "+table, "DELETE FROM "+table)
		}
		for _, statement := range forbidden {
			_, err := agent.Exec(ctx, statement)
			assert.Equal(t, "42501", postgresCode(err), "%s: %v", statement, err)
		}

		_, err = pgx.Connect(ctx, postgresURL+"&dbname=postgres")
		assert.Equal(t, "42501", postgresCode(err), err)
		_, err = pgx.Connect(ctx, s.postgres.URL("postgres", "wrong", databaseName))
		assert.Equal(t, "28P01", postgresCode(err), err)
	})

	t.Run("the gateway's redis", func(t *testing.T) {
		user := s.redis.Users[0]
		gateway := redisClient(t, s.redis.URL(user.Name, user.Password))
		result, err := redis_rate.NewLimiter(gateway).Allow(ctx, "tenant", redis_rate.PerSecond(1))
		require.NoError(t, err)
		assert.Equal(t, 1, result.Allowed)
		assert.ErrorContains(t, gateway.Set(ctx, heartbeat.Key(hostID), "", 0).Err(), "NOPERM")
		_, err = heartbeat.Read(ctx, gateway, []string{hostID})
		assert.NoError(t, err)
	})

	t.Run("redis", func(t *testing.T) {
		agent := redisClient(t, redisURL)
		beat := heartbeat.Beat{AvailableMemoryMiB: 7}
		require.NoError(t, heartbeat.Send(ctx, agent, hostID, beat))
		beats, err := heartbeat.Read(ctx, redisClient(t, s.redis.SuperuserURL()), []string{hostID})
		require.NoError(t, err)
		assert.Equal(t, map[string]heartbeat.Beat{hostID: beat}, beats)

		for _, command := range [][]any{
			{"SET", heartbeat.Key("other"), "{}"}, {"SET", heartbeat.Key(hostID + "x"), "{}"}, {"GET", heartbeat.Key("other")},
			{"KEYS", "*"}, {"FLUSHALL"}, {"PUBLISH", "events", "x"}, {"CONFIG", "GET", "*"}, {"EVAL", "return 1", 0},
		} {
			assert.ErrorContains(t, agent.Do(ctx, command...).Err(), "NOPERM", command)
		}
		assert.ErrorContains(t, redisClient(t, "redis://"+s.redis.Address).Ping(ctx).Err(), "NOAUTH")
		assert.ErrorContains(t, redisClient(t, s.redis.URL("default", rand.Text())).Ping(ctx).Err(), "WRONGPASS")
	})

	t.Run("and none once it is removed, by an owner who is no superuser", func(t *testing.T) {
		agent, err := pgx.Connect(ctx, postgresURL)
		require.NoError(t, err)
		defer agent.Close(context.Background())
		_, err = s.pool.Exec(ctx, "UPDATE host_identities SET removed_at = now()")
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			return agent.Ping(ctx) != nil && redisClient(t, redisURL).Ping(ctx).Err() != nil
		}, time.Minute, pollInterval)
		_, err = pgx.Connect(ctx, postgresURL)
		assert.Equal(t, "28P01", postgresCode(err), err)
	})
}

func TestKeysLastUntilRevoked(t *testing.T) {
	closed := filepath.Join(t.TempDir(), "only root may enter")
	require.NoError(t, os.Mkdir(closed, 0o700))
	dir := filepath.Join(closed, strings.Repeat("long ", 40), `it's "$odd"`)

	first, stop := startDatabases(t, dir)
	_, err := first.pool.Exec(t.Context(), "UPDATE api_keys SET revoked_at = now() WHERE id = $1", first.secrets.AdminKey.ID)
	require.NoError(t, err)
	stop()

	second, _ := startDatabases(t, dir)
	assert.Equal(t, first.secrets.APIKey, second.secrets.APIKey)
	assert.NotEqual(t, first.secrets.AdminKey, second.secrets.AdminKey)
	assert.ElementsMatch(t, []string{second.secrets.APIKey.ID, second.secrets.AdminKey.ID},
		column(t, second.pool, "SELECT id FROM api_keys WHERE revoked_at IS NULL"))
}

type querier interface {
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
}

func column(t *testing.T, database querier, query string) []string {
	t.Helper()
	rows, err := database.Query(t.Context(), query)
	require.NoError(t, err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

func postgresCode(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func redisClient(t *testing.T, url string) *redis.Client {
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}
