package telemetry_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func TestEachRequestLogsItsOwnTrace(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	var log strings.Builder
	telemetry.SetUpLogging(&log, "test")

	var traces []string
	handler := telemetry.Traced(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		traces = append(traces, telemetry.TraceID(r.Context()))
		slog.InfoContext(r.Context(), "served")
	}))
	for range 2 {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	}

	require.NotEqual(t, traces[0], traces[1])
	for _, trace := range traces {
		require.Contains(t, log.String(), "msg=served service=test trace_id="+trace+"\n")
	}
}
