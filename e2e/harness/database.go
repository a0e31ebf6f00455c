package harness

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Database connects to the stack's Postgres as its scheduler does, for facts that the API does not show.
func (s *Stack) Database(t testing.TB) *pgx.Conn {
	t.Helper()
	pid, err := s.PID(Scheduler)
	require.NoError(t, err)
	var address string
	for variable := range strings.SplitSeq(contents(fmt.Sprintf("/proc/%d/environ", pid)), "\x00") {
		if value, found := strings.CutPrefix(variable, "GLOVEBOX_DATABASE_URL="); found {
			address = value
		}
	}
	require.NotEmpty(t, address)
	connection, err := pgx.Connect(context.Background(), address)
	require.NoError(t, err)
	t.Cleanup(func() { connection.Close(context.Background()) })
	return connection
}
