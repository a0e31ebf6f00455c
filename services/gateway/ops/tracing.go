package ops

import (
	"context"

	"go.opentelemetry.io/otel/attribute"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// traceVariable is where OpenTelemetry's libraries look for the parent of a process's spans.
const traceVariable = "TRACEPARENT"

// joinTrace lets a command go on with the request's trace, unless the caller has set the variable themselves.
func joinTrace(ctx context.Context, command *guestv1.Command) {
	if _, set := command.Env[traceVariable]; set {
		return
	}
	if command.Env == nil {
		command.Env = map[string]string{}
	}
	command.Env[traceVariable] = telemetry.TraceParent(ctx)
}

func traceExit(ctx context.Context, exit *guestv1.Exit) {
	telemetry.Annotate(ctx,
		attribute.Int("process.exit.code", int(exit.GetCode())),
		attribute.Int64("glovebox.command.duration_ms", int64(exit.GetDurationMs())),
		attribute.Bool("glovebox.command.timed_out", exit.GetTimedOut()),
		attribute.Bool("glovebox.command.oom_killed", exit.GetOomKilled()))
}
