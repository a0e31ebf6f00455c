package telemetry

import (
	"context"
	"strings"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/extra/redisotel/v9"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/embedded"

	"github.com/glovebox/glovebox/services/internal/storeurl"
)

// Postgres returns a tracer for queries. It records their names, and never their values.
func Postgres() pgx.QueryTracer {
	return otelpgx.NewTracer(
		otelpgx.WithTracerProvider(childrenOnly{}),
		otelpgx.WithDisableAcquireTracer(),
		otelpgx.WithDisableSQLStatementInAttributes(),
		otelpgx.WithSpanNameFunc(queryName),
	)
}

// queryName returns the name that sqlc gave a query, or else its first word.
func queryName(sql string) string {
	for word := range strings.FieldsSeq(strings.TrimPrefix(sql, "-- name:")) {
		return "postgres " + word
	}
	return "postgres"
}

// NewRedis returns a traced client that does not wait for a Redis that is down, since nothing may depend on one.
func NewRedis(url string) (*redis.Client, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, storeurl.Explain(url, err)
	}
	options.MaxRetries, options.DialerRetries = -1, 1
	client := redis.NewClient(options)
	return client, redisotel.InstrumentTracing(client,
		redisotel.WithTracerProvider(childrenOnly{}), redisotel.WithDBStatement(false), redisotel.WithCallerEnabled(false))
}

// childrenOnly starts no traces, so that heartbeats and polling do not bury the requests.
type childrenOnly struct{ embedded.TracerProvider }

func (childrenOnly) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return childTracer{Tracer: otel.Tracer(name, options...)}
}

type childTracer struct{ trace.Tracer }

func (t childTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, trace.SpanFromContext(ctx)
	}
	return t.Tracer.Start(ctx, name, options...) //nolint:spancheck // The caller ends it.
}
