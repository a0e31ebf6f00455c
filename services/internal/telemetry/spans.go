package telemetry

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const scope = "glovebox"

// These follow the providers that Start sets.
var (
	tracer = otel.Tracer(scope)
	// Meter makes the instruments of every service.
	Meter = otel.Meter(scope)
)

// SandboxID is the attribute by which to find a sandbox's spans.
func SandboxID(id string) attribute.KeyValue {
	if !ids.Valid(id) {
		id = "invalid"
	}
	return attribute.String("glovebox.sandbox.id", id)
}

// Span starts a span. Call end with the outcome.
func Span(ctx context.Context, name string, attributes ...attribute.KeyValue) (_ context.Context, end func(error)) {
	ctx, span := tracer.Start(ctx, name, trace.WithAttributes(attributes...)) //nolint:spancheck // end ends it.
	return ctx, func(err error) {
		Fail(ctx, err)
		span.End()
	}
}

// Annotate adds to ctx's span.
func Annotate(ctx context.Context, attributes ...attribute.KeyValue) {
	trace.SpanFromContext(ctx).SetAttributes(attributes...)
}

// Fail marks ctx's span as failed if err is not nil. It records the code alone, since a detail may quote a tenant.
func Fail(ctx context.Context, err error) {
	if err == nil {
		return
	}
	code := problem.Internal
	if shown, ok := problem.As(err); ok {
		code = shown.Code
	}
	trace.SpanFromContext(ctx).SetStatus(codes.Error, strings.ToValidUTF8(string(code[:min(len(code), 64)]), ""))
}

// Continue returns life in the trace of request, for work that outlasts the request that asked for it.
func Continue(life, request context.Context) context.Context {
	return trace.ContextWithSpan(life, trace.SpanFromContext(request))
}

// TraceID returns the id of ctx's trace, or "" if it has none.
func TraceID(ctx context.Context) string {
	if span := trace.SpanContextFromContext(ctx); span.HasTraceID() {
		return span.TraceID().String()
	}
	return ""
}

// TraceParent returns ctx's span in the form of the traceparent header, or "" if it has none.
func TraceParent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// Seconds returns a histogram of durations from a millisecond to minutes.
func Seconds(name, description string) metric.Float64Histogram {
	histogram, err := Meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
		metric.WithExplicitBucketBoundaries(.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120))
	if err != nil {
		otel.Handle(err)
	}
	return histogram
}
