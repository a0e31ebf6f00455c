package telemetry_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func TestEachRequestLogsItsOwnTrace(t *testing.T) {
	var log strings.Builder
	logger, err := telemetry.NewLogger(&log, "test", telemetry.Config{LogFormat: "json", LogLevel: "info"})
	require.NoError(t, err)
	handler := telemetry.Traced(func(*http.Request) string { return "/" })(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		logger.InfoContext(r.Context(), "served")
	}))
	const given = "0af7651916cd43dd8448eb211c80319c"
	for _, parent := range []string{"00-" + given + "-b7ad6b7169203331-01", "", "not a traceparent"} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.Header.Set("Traceparent", parent)
		handler.ServeHTTP(httptest.NewRecorder(), request)
	}

	traces := map[string]bool{}
	for line := range strings.Lines(log.String()) {
		var record map[string]string
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		require.Equal(t, "test", record["service"])
		require.Len(t, record["trace_id"], len(given))
		traces[record["trace_id"]] = true
	}
	require.Len(t, traces, 3)
	require.Contains(t, traces, given)
}

func TestNothingIsExportedUnlessAsked(t *testing.T) {
	const collector = "http://collector.example.com"
	for name, test := range map[string]struct {
		env  map[string]string
		want bool
	}{
		"no setting":         {nil, false},
		"an endpoint":        {map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": collector}, true},
		"its own endpoint":   {map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector}, true},
		"another's endpoint": {map[string]string{"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": collector}, false},
		"an exporter":        {map[string]string{"OTEL_TRACES_EXPORTER": "console"}, true},
		"no exporter":        {map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": collector, "OTEL_TRACES_EXPORTER": "none"}, false},
		"disabled":           {map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": collector, "OTEL_SDK_DISABLED": "true"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, name := range []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER", "OTEL_SDK_DISABLED"} {
				t.Setenv(name, "")
			}
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			require.Equal(t, test.want, telemetry.Exports("TRACES"))
		})
	}
}

func TestBadLogSettingsAreNamed(t *testing.T) {
	_, err := telemetry.NewLogger(nil, "test", telemetry.Config{LogFormat: "xml", LogLevel: "info"})
	require.ErrorContains(t, err, `"xml"; use text or json`)
	_, err = telemetry.NewLogger(nil, "test", telemetry.Config{LogFormat: "text", LogLevel: "loud"})
	require.ErrorContains(t, err, `"loud"; use debug`)
}
