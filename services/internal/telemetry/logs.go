package telemetry

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
)

// NewLogger returns a logger that names the service, and each record's trace and span.
func NewLogger(out io.Writer, service string, config Config) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(config.LogLevel)) != nil {
		return nil, fmt.Errorf("the log level is %q; use debug, info, warn or error", config.LogLevel)
	}
	var handler slog.Handler
	switch options := (&slog.HandlerOptions{Level: level}); config.LogFormat {
	case "text":
		handler = slog.NewTextHandler(out, options)
	case "json":
		handler = slog.NewJSONHandler(out, options)
	default:
		return nil, fmt.Errorf("the log format is %q; use text or json", config.LogFormat)
	}
	return slog.New(traceHandler{handler}).With("service", service), nil
}

type traceHandler struct{ slog.Handler }

func (h traceHandler) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record = record.Clone()
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()), slog.String("span_id", span.SpanID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h traceHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return traceHandler{h.Handler.WithAttrs(attrs)}
}

func (h traceHandler) WithGroup(name string) slog.Handler {
	return traceHandler{h.Handler.WithGroup(name)}
}

// WarningsOnly returns a logger for River, whose routine reports come every few seconds.
func WarningsOnly() *slog.Logger { return slog.New(warningsOnly{slog.Default().Handler()}) }

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
