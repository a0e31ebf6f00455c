package database

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// passingStates begin the codes of a failed connection, a transaction that lost to another, a lack of resources, a
// shutdown, a server that has become a standby, and a session that was silent for too long.
var passingStates = []string{"08", "40", "53", "57", "25006", "25P03"}

// Passing reports whether Postgres refused for a reason that lies not in the query, and may soon be gone.
func Passing(refusal *pgconn.PgError) bool {
	return slices.ContainsFunc(passingStates, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) })
}

// ExplainOutage turns an error that comes of an outage into a problem that asks for another try, and returns any other
// as it is.
func ExplainOutage(ctx context.Context, err error) error {
	if _, shown := problem.As(err); err == nil || shown || ctx.Err() != nil {
		return err
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, unconnected := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[*net.OpError](err)
	var what string
	switch {
	case unconnected, refused && Passing(refusal), errors.Is(err, pgconn.ErrConnClosed):
		what = "the database does not answer"
	case broken, errors.Is(err, io.ErrUnexpectedEOF):
		what = "a connection to the database or to another service broke"
	default:
		return err
	}
	slog.WarnContext(ctx, what, "error", err)
	return problem.New(problem.Unavailable, "%s; try again shortly", what)
}

// ExplainOutages applies ExplainOutage to a service's handlers. It must follow rpc.Options.
func ExplainOutages() connect.Option {
	return connect.WithInterceptors(connect.UnaryInterceptorFunc(func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			response, err := next(ctx, request)
			return response, ExplainOutage(ctx, err)
		}
	}))
}
