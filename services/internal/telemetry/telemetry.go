// Package telemetry gives every request a trace id, and puts it in the logs.
package telemetry

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// SetUpLogging makes the default logger write to out, naming the service and each record's trace.
func SetUpLogging(out io.Writer, service string) {
	slog.SetDefault(slog.New(traceHandler{slog.NewTextHandler(out, nil)}).With("service", service))
}

// Traced puts each request in the trace that its traceparent header names, or else in a new one.
func Traced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		if !trace.SpanContextFromContext(ctx).IsValid() {
			var span trace.SpanContextConfig
			_, _ = rand.Read(span.TraceID[:]) // It never fails.
			_, _ = rand.Read(span.SpanID[:])
			ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(span))
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// TraceID returns the id of ctx's trace, or "" if it has none.
func TraceID(ctx context.Context) string {
	if span := trace.SpanContextFromContext(ctx); span.HasTraceID() {
		return span.TraceID().String()
	}
	return ""
}

type traceHandler struct{ slog.Handler }

func (h traceHandler) Handle(ctx context.Context, record slog.Record) error {
	if id := TraceID(ctx); id != "" {
		record = record.Clone()
		record.AddAttrs(slog.String("trace_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h traceHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return traceHandler{h.Handler.WithAttrs(attrs)}
}

func (h traceHandler) WithGroup(name string) slog.Handler {
	return traceHandler{h.Handler.WithGroup(name)}
}
