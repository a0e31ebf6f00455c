package database_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestOnlyAnOutageAsksForAnotherTry(t *testing.T) {
	ctx, pool := t.Context(), testenv.Postgres(t)
	outages := map[string]error{}

	session, err := pool.Acquire(ctx)
	require.NoError(t, err)
	_, outages["a shutdown"] = session.Exec(ctx, "SELECT pg_terminate_backend(pg_backend_pid())")
	_, outages["a closed connection"] = session.Exec(ctx, "SELECT")
	session.Release()

	session, err = pool.Acquire(ctx)
	require.NoError(t, err)
	require.NoError(t, session.Conn().PgConn().Conn().Close())
	_, outages["a broken connection"] = session.Exec(ctx, "SELECT")
	session.Release()

	outages["a standby"] = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM hosts")
		return err
	})

	address, err := child.FreeAddress()
	require.NoError(t, err)
	_, outages["no server"] = database.Open(ctx, "postgres://"+address+"/glovebox")

	for name, outage := range outages {
		assert.True(t, problem.Is(database.ExplainOutage(ctx, outage), problem.Unavailable), "%s: %v", name, outage)
	}

	_, faulty := pool.Exec(ctx, "SELECT 1/0")
	require.Error(t, faulty)
	for _, other := range []error{nil, faulty, pgx.ErrNoRows, errors.New("a bug"), problem.New(problem.NotFound, "gone")} {
		assert.Equal(t, other, database.ExplainOutage(ctx, other))
	}
}

func TestAnOutageReachesAServicesCallerAsOne(t *testing.T) {
	server := httptest.NewServer(connect.NewUnaryHandlerSimple("/test/Call", func(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
		return nil, fmt.Errorf("read a row: %w", pgconn.ErrConnClosed)
	}, connect.WithOptions(rpc.Options(), database.ExplainOutages())))
	defer server.Close()
	client := connect.NewClient[emptypb.Empty, emptypb.Empty](server.Client(), server.URL+"/test/Call", rpc.Options())
	_, err := client.CallUnary(t.Context(), connect.NewRequest(&emptypb.Empty{}))
	assert.True(t, problem.Is(err, problem.Unavailable), "%v", err)
}

func TestPostgresIsToldToEndTheSessionOfASilentService(t *testing.T) {
	var seconds int
	require.NoError(t, testenv.Postgres(t).QueryRow(t.Context(), `
		SELECT current_setting('tcp_keepalives_idle')::int
		     + current_setting('tcp_keepalives_interval')::int * current_setting('tcp_keepalives_count')::int`).Scan(&seconds))
	assert.Equal(t, 15, seconds)
}
