package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collect "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/e2e/harness"
)

// collector receives OTLP over HTTP.
type collector struct {
	mutex sync.Mutex
	// spans are by id, and their names begin with their service's.
	spans map[string]*trace.Span
	raw   strings.Builder
	// hanging makes it take requests and never answer.
	hanging bool
	hung    int
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	c.mutex.Lock()
	if c.hanging {
		c.hung++
		c.mutex.Unlock()
		<-r.Context().Done()
		return
	}
	defer c.mutex.Unlock()
	c.raw.Write(body)
	var request collect.ExportTraceServiceRequest
	if r.URL.Path == "/v1/traces" && (err != nil || proto.Unmarshal(body, &request) != nil) {
		w.WriteHeader(http.StatusBadRequest)
	}
	for _, resource := range request.GetResourceSpans() {
		var service string
		for _, attribute := range resource.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = strings.TrimPrefix(attribute.GetValue().GetStringValue(), "glovebox-")
			}
		}
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				span.Name = service + ": " + span.GetName()
				c.spans[hex.EncodeToString(span.GetSpanId())] = span
			}
		}
	}
}

// descendants returns the names of the spans from which a chain of parents leads to root.
func (c *collector) descendants(root string) (names []string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, span := range c.spans {
		for at := span; at != nil; at = c.spans[hex.EncodeToString(at.GetParentSpanId())] {
			if hex.EncodeToString(at.GetParentSpanId()) == root {
				names = append(names, span.GetName())
			}
		}
	}
	return names
}

func (c *collector) await(t *testing.T, root string, wanted ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		names := c.descendants(root)
		for _, name := range wanted {
			if !slices.Contains(names, name) {
				return fmt.Errorf("no span %q among %q", name, names)
			}
		}
		return nil
	})
}

func TestTelemetry(t *testing.T) {
	received := &collector{spans: map[string]*trace.Span{}}
	server := httptest.NewServer(received)
	t.Cleanup(server.Close)
	stack := harness.Private(t, harness.Options{Env: []string{
		"GLOVEBOX_OPEN_RANGES=" + harness.OpenAddress,
		"GLOVEBOX_RUNTIMES=gvisor", "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_BSP_SCHEDULE_DELAY=50",
		// A request that waited for the collector would then outlast the test.
		"OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=128",
	}})
	require.NoError(t, stack.Start())

	const traceID, createSpan, execSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "11f067aa0ba902b8"
	parent := func(span string) []string { return []string{"traceparent", "00-" + traceID + "-" + span + "-01"} }
	var sandbox *harness.Sandbox
	stack.Call(t, "POST", "/v1/sandboxes", harness.Object{"memory_mib": 256, "env": harness.Object{"A": "private-value"}}, parent(createSpan)...).
		Expect(t, http.StatusCreated).Decode(t, &sandbox)
	stack.Adopt(t, sandbox)

	t.Run("one trace follows a request to the guest", func(t *testing.T) {
		received.await(t, createSpan,
			"gateway: POST /v1/sandboxes",
			"scheduler: POST /glovebox.scheduler.v1.LifecycleService/Create",
			"scheduler: postgres PlaceSandbox",
			"agent: start machine",
			"agent: guest /glovebox.guest.v1.ControlService/Configure")

		var result harness.ExecResult
		sandbox.Call(t, "POST", "/exec", harness.Object{"command": "echo $TRACEPARENT # private-command"}, parent(execSpan)...).
			Expect(t, http.StatusOK).Decode(t, &result)
		received.await(t, execSpan, "gateway: POST /v1/sandboxes/{sandbox}/exec", "agent: guest /glovebox.guest.v1.ProcessService/Exec")
		inGuest := strings.Split(strings.TrimSpace(result.Stdout), "-")
		require.Equal(t, traceID, inGuest[1])
		require.Contains(t, received.descendants(inGuest[2]), "agent: guest /glovebox.guest.v1.ProcessService/Exec")
	})

	t.Run("audit events arrive as logs", func(t *testing.T) {
		awaitText(t, &received.mutex, &received.raw, "glovebox.audit.command.exec")
	})

	t.Run("spans hold nothing of the tenant's", func(t *testing.T) {
		secret := useASecret(t, stack.Client, sandbox)
		awaitText(t, &received.mutex, &received.raw, "GrantService/GetSecrets")
		awaitText(t, &received.mutex, &received.raw, "glovebox.audit.secret.used")
		received.mutex.Lock()
		defer received.mutex.Unlock()
		for _, private := range []string{"private-value", stack.Key, secret} {
			assert.NotContains(t, received.raw.String(), private)
		}
		for _, span := range received.spans {
			assert.NotContains(t, span.String(), "private-command")
		}
	})

	t.Run("Prometheus can read every service", func(t *testing.T) {
		// The agent learns of the pool only after the stack has said that it is ready.
		pool, err := stack.BasePool(t.Context())
		require.NoError(t, err)
		_, err = stack.AwaitFull(t.Context(), pool, 0)
		require.NoError(t, err)

		listing, err := os.ReadFile(filepath.Join(stack.Dir, "run", "metrics.json"))
		require.NoError(t, err)
		var groups []struct {
			Targets []string
			Labels  struct{ Service string }
		}
		require.NoError(t, json.Unmarshal(listing, &groups))
		wanted := map[string]string{
			"gateway":   `http_server_request_duration_seconds_count{http_request_method="POST",http_response_status_code="200",http_route="/v1/sandboxes/{sandbox}/exec"}`,
			"scheduler": `glovebox_sandboxes{runtime="gvisor",state="running"} 1`,
			"agent":     `glovebox_machine_step_duration_seconds_count{failed="false",runtime="gvisor",step="start"}`,
		}
		require.Len(t, groups, len(wanted))
		for _, group := range groups {
			response, err := (&harness.Client{URL: "http://" + group.Targets[0]}).Open(t.Context(), "GET", "/metrics", nil)
			require.NoError(t, err)
			figures, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Contains(t, string(figures), wanted[group.Labels.Service])
			for _, ofAgents := range []string{
				`glovebox_egress_decisions_total\{kind="secret_used"`,
				`glovebox_sandbox_starts_total\{runtime="gvisor",source="\w+"\} [1-9]`,
				`glovebox_pool_machines\{pool="\w+",runtime="gvisor",state="ready"\} [1-9]`,
			} {
				assert.Equal(t, group.Labels.Service == "agent", regexp.MustCompile(ofAgents).Match(figures), ofAgents)
			}
		}
	})

	t.Run("the trace has the reads of Redis", func(t *testing.T) {
		// One slow answer makes the scheduler do without Redis for a second.
		span := createSpan
		for try := 1; !slices.Contains(received.descendants(span), "scheduler: redis.pipeline getrange"); try++ {
			require.Less(t, try, 10, "no create has such a span")
			span = fmt.Sprintf("%016x", try)
			stack.Call(t, "POST", "/v1/sandboxes", harness.Object{"memory_mib": 256}, parent(span)...).Expect(t, http.StatusCreated)
			received.await(t, span, "scheduler: POST /glovebox.scheduler.v1.LifecycleService/Create")
		}
	})

	t.Run("no request waits for a collector that hangs", func(t *testing.T) {
		received.mutex.Lock()
		received.hanging = true
		received.mutex.Unlock()
		for range 100 { // More spans than the queues hold.
			require.Equal(t, "alive", strings.TrimSpace(sandbox.Run(t, "echo alive")))
		}
		received.mutex.Lock()
		defer received.mutex.Unlock()
		require.NotZero(t, received.hung)
	})
}
