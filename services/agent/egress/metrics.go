package egress

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// Making an instrument fails only for a malformed name.
var (
	openConnections, _ = telemetry.Meter.Int64UpDownCounter("glovebox.egress.connections",
		metric.WithUnit("{connection}"), metric.WithDescription("Connections that sandboxes have open to the proxy."))
	decisionsMade, _ = telemetry.Meter.Int64Counter("glovebox.egress.decisions",
		metric.WithUnit("{decision}"), metric.WithDescription("What the proxy decided, by kind and reason."))
	bytesMoved, _ = telemetry.Meter.Int64Counter("glovebox.egress.traffic",
		metric.WithUnit("By"), metric.WithDescription("Bytes sent to upstreams and received from them."))

	outwards = metric.WithAttributeSet(attribute.NewSet(attribute.String("direction", "sent")))
	inwards  = metric.WithAttributeSet(attribute.NewSet(attribute.String("direction", "received")))
)
