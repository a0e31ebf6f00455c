package audit

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collect "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// collector is an OTLP receiver, over gRPC and HTTP.
type collector struct {
	collect.UnimplementedLogsServiceServer
	mutex   sync.Mutex
	records []*logs.LogRecord
	// hung is told of each request while it is set, and the request gets no answer.
	hung   chan struct{}
	reject bool
}

func (c *collector) Export(ctx context.Context, request *collect.ExportLogsServiceRequest) (*collect.ExportLogsServiceResponse, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.hung != nil {
		c.hung <- struct{}{}
		c.hung = nil
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if c.reject {
		return &collect.ExportLogsServiceResponse{PartialSuccess: &collect.ExportLogsPartialSuccess{RejectedLogRecords: 1}}, nil
	}
	c.records = append(c.records, request.ResourceLogs[0].ScopeLogs[0].LogRecords...)
	return &collect.ExportLogsServiceResponse{}, nil
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collect.ExportLogsServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/logs" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if response, err := c.Export(r.Context(), &request); err == nil {
		body, _ = proto.Marshal(response)
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(body)
	}
}

func (c *collector) listen(t *testing.T, protocol string) (url string) {
	if protocol != "grpc" {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	collect.RegisterLogsServiceServer(server, c)
	go server.Serve(listener) //nolint:errcheck // It ends when the server is stopped.
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func TestExportLosesNothingToADeadCollector(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
			hung := make(chan struct{})
			f, c := newFixture(t), &collector{hung: hung}
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.listen(t, protocol))
			newExporter := func() *Exporter {
				exporter, err := NewExporter(f.ctx, f.pool)
				require.NoError(t, err)
				t.Cleanup(func() { assert.NoError(t, exporter.Close(context.Background())) })
				return exporter
			}
			addLarge := func(count int) {
				f.sql(`INSERT INTO audit_events (id, tenant_id, action, outcome, actor, trace_id, details)
					SELECT gen_random_uuid(), 'tenant', 'a.b', 'refused', 'key:a', $1, json_build_object('a', repeat('a', 16000))
					FROM generate_series(1, $2)`, traceID, count)
				require.NoError(t, Seal(f.ctx, f.pool, tenant))
			}
			f.record(5)

			first, second := newExporter(), newExporter()
			stopping, stop := context.WithCancel(f.ctx)
			failed := make(chan error)
			go func() {
				_, err := first.Export(stopping)
				failed <- err
			}()
			<-hung
			addLarge(300) // Sealing goes on meanwhile. Together these are more than one gRPC message may hold.
			stop()
			require.Error(t, <-failed)

			drain := func() {
				for more := true; more; {
					var err error
					more, err = second.Export(f.ctx)
					require.NoError(t, err)
				}
			}
			drain()
			drain()
			c.mutex.Lock()
			records := c.records
			c.reject = true
			c.mutex.Unlock()
			require.Len(t, records, 305)
			var event Event
			for i, record := range records {
				require.NoError(t, json.Unmarshal([]byte(record.Body.GetStringValue()), &event))
				require.EqualValues(t, i+1, event.Sequence)
			}
			assert.Equal(t, f.verify(Link{}).Last, event.link())
			assert.Equal(t, traceID, hex.EncodeToString(records[304].TraceId))
			assert.Equal(t, "glovebox.audit.a.b", records[304].EventName)

			addLarge(1)
			drain() // What a collector rejects for good must not hold up all that follows.
		})
	}
}
