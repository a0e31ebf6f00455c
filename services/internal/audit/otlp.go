package audit

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
)

const (
	// exportBytes keeps a request well below the 4 MiB that collectors take by default.
	exportBytes   = 1 << 20
	exportTimeout = 20 * time.Second
	exportLease   = 30 * time.Second
)

// Exporter sends sealed events as OTLP logs. A log's cursor moves only once the collector has answered, so nothing is
// queued in memory and each event arrives at least once. It is for one goroutine.
type Exporter struct {
	pool     *pgxpool.Pool
	exporter sdklog.Exporter
	logger   log.Logger
	batch    *collected
}

// NewExporter returns an exporter that follows the OTEL_* settings.
func NewExporter(ctx context.Context, pool *pgxpool.Pool) (*Exporter, error) {
	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "glovebox-audit")), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	exporter, err := autoexport.NewLogExporter(ctx)
	if err != nil {
		return nil, err
	}
	batch := &collected{}
	provider := sdklog.NewLoggerProvider(sdklog.WithResource(described), sdklog.WithProcessor(batch))
	return &Exporter{pool: pool, exporter: exporter, logger: provider.Logger("glovebox.audit"), batch: batch}, nil
}

// Close drops the connection to the collector.
func (x *Exporter) Close(ctx context.Context) error { return x.exporter.Shutdown(ctx) }

// Export sends a batch of every log that is behind, and reports whether any still is.
func (x *Exporter) Export(ctx context.Context) (more bool, err error) {
	tenantIDs, err := logsWithWork(ctx, x.pool,
		`SELECT tenant_id FROM audit_logs WHERE exported_sequence < last_sequence AND exporting_until < now()`)
	for _, tenantID := range tenantIDs {
		behind, err := x.exportLog(ctx, tenantID)
		if err != nil {
			return false, err
		}
		more = more || behind
	}
	return more, err
}

// exportLog takes a lease, not a lock: a collector that hangs must hold no connection and delay no sealing.
func (x *Exporter) exportLog(ctx context.Context, tenantID string) (more bool, err error) {
	var exported, last int64
	err = x.pool.QueryRow(ctx, `UPDATE audit_logs SET exporting_until = now() + $2 WHERE tenant_id = $1 AND exporting_until < now()
		RETURNING exported_sequence, last_sequence`, tenantID, exportLease).Scan(&exported, &last)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	events, err := Between(ctx, x.pool, Filter{TenantID: tenantID}, exported, last, sealBatch)
	if len(events) == 0 && err == nil {
		exported = last
	} else if err == nil {
		exported, err = x.send(ctx, events)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	_, releaseErr := x.pool.Exec(ctx, `UPDATE audit_logs SET exported_sequence = greatest(exported_sequence, $2),
		exporting_until = '-infinity' WHERE tenant_id = $1`, tenantID, exported)
	return exported < last, errors.Join(err, releaseErr)
}

// send returns the sequence number of the last event that the collector took.
func (x *Exporter) send(ctx context.Context, events []Event) (through int64, err error) {
	x.batch.records = nil
	size := 0
	for _, event := range events {
		body := marshal(event)
		if size += len(body); size > exportBytes && through != 0 {
			break
		}
		x.emit(event, body)
		through = event.Sequence
	}
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	err = x.exporter.Export(ctx, x.batch.records)
	// OTLP forbids repeating such a request. The exporters keep this error's type to themselves.
	if err != nil && strings.Contains(err.Error(), "OTLP partial success") {
		slog.ErrorContext(ctx, "the collector rejected audit events", "tenant", events[0].TenantID,
			"from", events[0].Sequence, "through", through, "error", err)
	} else if err != nil {
		return 0, err
	}
	return through, nil
}

func (x *Exporter) emit(event Event, body []byte) {
	var record log.Record
	record.SetEventName("glovebox.audit." + event.Action)
	record.SetTimestamp(event.Time)
	record.SetBody(attribute.StringValue(string(body)))
	record.SetSeverity(log.SeverityInfo)
	if event.Outcome == Refused || event.Outcome == Failed {
		record.SetSeverity(log.SeverityWarn)
	}
	record.AddAttributes(
		attribute.String("log.record.uid", event.ID),
		attribute.String("glovebox.tenant.id", event.TenantID),
		attribute.String("glovebox.sandbox.id", event.SandboxID),
		attribute.Int64("glovebox.audit.sequence", event.Sequence),
		attribute.String("glovebox.audit.action", event.Action),
		attribute.String("glovebox.audit.outcome", string(event.Outcome)),
		attribute.String("glovebox.audit.actor", event.Actor),
		attribute.String("client.address", event.SourceAddress),
	)
	traceID, _ := trace.TraceIDFromHex(event.TraceID) // An event of the system has none.
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID})
	x.logger.Emit(trace.ContextWithSpanContext(context.Background(), span), record)
}

// collected is a processor that only keeps records, since the SDK's own ones drop what they cannot send.
type collected struct{ records []sdklog.Record }

func (c *collected) OnEmit(_ context.Context, record *sdklog.Record) error {
	c.records = append(c.records, record.Clone())
	return nil
}

func (*collected) Enabled(context.Context, sdklog.EnabledParameters) bool { return true }
func (*collected) Shutdown(context.Context) error                         { return nil }
func (*collected) ForceFlush(context.Context) error                       { return nil }
