package telemetry

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const statusKey = attribute.Key("http.response.status_code")

var requestSeconds = Seconds("http.server.request.duration", "How long requests took, streams included.")

// Traced serves each request in a span, in the trace that its traceparent header names or else a new one. route is
// asked afterwards, and returns one of a bounded set of names, or "". Nothing else that the client chose is recorded.
func Traced(route func(*http.Request) string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			start := time.Now()
			ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
			ctx, span := tracer.Start(ctx, "HTTP", trace.WithSpanKind(trace.SpanKindServer))
			r = r.WithContext(withTraceID(ctx))
			answer := &statusWriter{ResponseWriter: w, status: http.StatusOK}
			defer func() {
				attributes := []attribute.KeyValue{statusKey.Int(answer.status)}
				if name := route(r); name != "" {
					span.SetName(r.Method + " " + name)
					attributes = append(attributes, attribute.String("http.request.method", r.Method), attribute.String("http.route", name))
				}
				span.SetAttributes(attributes...)
				if answer.status >= http.StatusInternalServerError {
					span.SetStatus(codes.Error, "")
				}
				span.End()
				requestSeconds.Record(ctx, time.Since(start).Seconds(), metric.WithAttributes(attributes...))
			}()
			next.ServeHTTP(answer, r)
		})
	}
}

// withTraceID covers a process that has no provider, whose spans have no ids.
func withTraceID(ctx context.Context) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	var span trace.SpanContextConfig
	_, _ = rand.Read(span.TraceID[:]) // It never fails.
	_, _ = rand.Read(span.SpanID[:])
	return trace.ContextWithSpanContext(ctx, trace.NewSpanContext(span))
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	if status != http.StatusContinue {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

// Flush is here because Connect looks for it without unwrapping.
func (w *statusWriter) Flush() { _ = w.FlushError() }

func (w *statusWriter) FlushError() error {
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Transport sends requests in spans that last until the answer begins, and passes the trace on.
type Transport struct {
	*http.Transport
	// Peer is the kind of server, such as "agent".
	Peer string
}

// RoundTrip implements http.RoundTripper. A request that is in no trace starts none.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !trace.SpanContextFromContext(request.Context()).IsValid() {
		return t.Transport.RoundTrip(request)
	}
	ctx, span := tracer.Start(request.Context(), t.Peer+" "+request.URL.Path,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("peer.service", "glovebox-"+t.Peer)))
	defer span.End()
	request = request.Clone(ctx)
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	response, err := t.Transport.RoundTrip(request)
	if Fail(ctx, err); err == nil {
		span.SetAttributes(statusKey.Int(response.StatusCode))
	}
	return response, err
}
