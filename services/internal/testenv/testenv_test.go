package testenv_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, testenv.IgnoreServers()...)
}

func TestDatabasesAreMigratedAndSeparate(t *testing.T) {
	first, second := testenv.Postgres(t), testenv.Postgres(t)
	_, err := first.Exec(t.Context(), "INSERT INTO tenants (id, name) VALUES ('a', 'a')")
	require.NoError(t, err)

	var tenants int
	require.NoError(t, second.QueryRow(t.Context(), "SELECT count(*) FROM tenants").Scan(&tenants))
	require.Zero(t, tenants)
}

func TestRedisServersAreSeparate(t *testing.T) {
	first, second := testenv.Redis(t), testenv.Redis(t)
	require.NoError(t, first.Set(t.Context(), "key", "value", 0).Err())

	keys, err := second.DBSize(t.Context()).Result()
	require.NoError(t, err)
	require.Zero(t, keys)
}
