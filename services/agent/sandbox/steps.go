package sandbox

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

var stepSeconds = telemetry.Seconds("glovebox.machine.step.duration", "How long it took to start or to save a machine.")

var starts, _ = telemetry.Meter.Int64Counter("glovebox.sandbox.starts", metric.WithUnit("{sandbox}"),
	metric.WithDescription("New sandboxes, forks aside, by where their machine came from."))

func countStart(ctx context.Context, runtime, source string) {
	starts.Add(ctx, 1, metric.WithAttributes(attribute.String("runtime", runtime), attribute.String("source", source)))
}

// step traces and times work on a machine. Call end with the outcome.
func (s *sandbox) step(ctx context.Context, name string) (_ context.Context, end func(error)) {
	start, runtime := time.Now(), attribute.String("runtime", s.current().Shape.Runtime)
	ctx, endSpan := telemetry.Span(ctx, name+" machine", telemetry.SandboxID(s.id), runtime)
	return ctx, func(err error) {
		endSpan(err)
		stepSeconds.Record(ctx, time.Since(start).Seconds(),
			metric.WithAttributes(attribute.String("step", name), runtime, attribute.Bool("failed", err != nil)))
	}
}
