package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// DatabaseURL returns the one that the stack's scheduler has.
func (s *Stack) DatabaseURL() (string, error) {
	pid, err := s.PID(Scheduler)
	for variable := range strings.SplitSeq(contents(fmt.Sprintf("/proc/%d/environ", pid)), "\x00") {
		if value, found := strings.CutPrefix(variable, "GLOVEBOX_DATABASE_URL="); found {
			return value, nil
		}
	}
	return "", errors.Join(errors.New("the scheduler has no database"), err)
}

// Database connects to the stack's Postgres as its scheduler does, for facts that the API does not show.
func (s *Stack) Database(t testing.TB) *pgx.Conn {
	t.Helper()
	address, err := s.DatabaseURL()
	require.NoError(t, err)
	connection, err := pgx.Connect(context.Background(), address)
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close(context.Background()) })
	return connection
}
