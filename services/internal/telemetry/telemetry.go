// Package telemetry sets up traces, metrics and logs, by the standard OTEL_* settings.
//
// Every request has a trace id, whether or not traces are exported. Nothing is exported unless a setting names a
// collector, and a collector that is slow or down costs dropped spans, never a wait.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// flushPatience is how long a service that stops waits for a collector.
const flushPatience = time.Second

// Config is what the OTEL_* settings do not cover.
type Config struct {
	// MetricsListen is where Prometheus can read /metrics. Empty means nowhere.
	MetricsListen string
	// LogFormat is "text" or "json".
	LogFormat string
	// LogLevel is "debug", "info", "warn" or "error".
	LogLevel string
}

// Start sets the process's logger and providers. stop sends what is left.
func Start(ctx context.Context, service string, config Config) (stop func(), err error) {
	logger, err := NewLogger(os.Stderr, service, config)
	if err != nil {
		return nil, err
	}
	slog.SetDefault(logger)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(logSeldom))

	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "glovebox-"+service)),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	traceOptions := []trace.TracerProviderOption{trace.WithResource(described)}
	if Exports("TRACES") {
		exporter, err := autoexport.NewSpanExporter(ctx)
		if err != nil {
			return nil, fmt.Errorf("set up the export of traces: %w", err)
		}
		traceOptions = append(traceOptions, trace.WithBatcher(exporter))
	}
	metricOptions := []metric.Option{metric.WithResource(described)}
	if Exports("METRICS") {
		reader, err := autoexport.NewMetricReader(ctx)
		if err != nil {
			return nil, fmt.Errorf("set up the export of metrics: %w", err)
		}
		metricOptions = append(metricOptions, metric.WithReader(reader))
	}
	scrapes := &http.Server{ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	if config.MetricsListen != "" {
		reader, err := serveMetrics(ctx, scrapes, config.MetricsListen)
		if err != nil {
			return nil, fmt.Errorf("serve metrics: %w", err)
		}
		metricOptions = append(metricOptions, metric.WithReader(reader))
	}

	traces, metrics := trace.NewTracerProvider(traceOptions...), metric.NewMeterProvider(metricOptions...)
	otel.SetTracerProvider(traces)
	otel.SetMeterProvider(metrics)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushPatience)
		defer cancel()
		if err := errors.Join(scrapes.Close(), traces.Shutdown(ctx), metrics.Shutdown(ctx)); err != nil {
			logSeldom(err)
		}
	}, nil
}

// Exports reports whether the settings ask for a signal, such as "TRACES", to be sent somewhere.
func Exports(signal string) bool {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	if exporter := os.Getenv("OTEL_" + signal + "_EXPORTER"); exporter != "" {
		return exporter != "none"
	}
	return os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != "" || os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT") != ""
}

func serveMetrics(ctx context.Context, server *http.Server, address string) (*prometheus.Exporter, error) {
	reader, err := prometheus.New(prometheus.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	// These two name functions and count. Other profiles show the command line, or keep a service busy.
	mux.Handle("GET /debug/pprof/goroutine", profile("goroutine"))
	mux.Handle("GET /debug/pprof/heap", profile("heap"))
	server.Handler = mux
	go server.Serve(listener) //nolint:errcheck // It ends when the server is closed.
	return reader, nil
}

// profile refuses the options that would show functions' arguments, or hold the request open.
func profile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.RawQuery; query != "" && query != "gc=1" {
			http.Error(w, "the only option is gc=1", http.StatusBadRequest)
			return
		}
		pprof.Handler(name).ServeHTTP(w, r)
	}
}

var lastComplaint atomic.Int64

// logSeldom keeps a collector that is down from filling the log.
func logSeldom(err error) {
	now, last := time.Now().Unix(), lastComplaint.Load()
	if now-last >= 60 && lastComplaint.CompareAndSwap(last, now) {
		slog.Warn("telemetry is being lost", "error", err)
	}
}
