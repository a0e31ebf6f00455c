package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestABugIsNotShownAsAnOutage(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	for _, ctx := range []context.Context{t.Context(), ended} {
		for _, outage := range []error{
			&pgconn.PgError{Code: "57P01"}, pgconn.ErrConnClosed, io.ErrUnexpectedEOF, &net.OpError{Err: io.EOF},
			context.DeadlineExceeded, context.Canceled,
		} {
			assert.True(t, problem.Is(databaseError(ctx, fmt.Errorf("read: %w", outage)), problem.Unavailable), "%v", outage)
		}
		refusal := errors.Join(problem.New(problem.NotFound, "gone"), context.Canceled)
		for _, other := range []error{nil, &pgconn.PgError{Code: "22012"}, pgx.ErrNoRows, errors.New("cannot scan NULL"), refusal} {
			assert.Equal(t, other, databaseError(ctx, other))
		}
	}
}
