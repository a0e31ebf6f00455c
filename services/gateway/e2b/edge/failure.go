package edge

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/rest"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// E2B's clients choose the class of an error by these words.
const (
	goneMessage   = "The sandbox was not found"
	closedMessage = "The sandbox is running but port is not open"
)

// Failure is what a client may see of an error.
type Failure struct {
	Status  int
	Message string
	Code    problem.Code
	// SandboxID and Port are shown if set.
	SandboxID string
	Port      int
}

// Explain returns what a client may see of err, and logs what it may not.
func Explain(ctx context.Context, err error) Failure {
	shown := rest.Explain(ctx, err)
	failure := Failure{Status: shown.Status, Message: shown.Detail, Code: problem.Code(shown.Code)}
	if failure.Code == problem.Internal {
		failure.Message += ": " + shown.TraceID
	}
	return failure
}

// ExplainTraffic is Explain for a request to one of a sandbox's ports.
func ExplainTraffic(ctx context.Context, err error) Failure {
	failure := Explain(ctx, err)
	switch {
	case failure.Code == problem.NotFound, failure.Code == problem.SandboxPaused,
		failure.Code == problem.WrongState && strings.HasSuffix(failure.Message, ops.EndedAdvice):
		failure.Status, failure.Message = http.StatusBadGateway, goneMessage
	case failure.Code == problem.PortClosed:
		failure.Message = closedMessage
	case failure.Code == problem.DiskFull:
		failure.Status = http.StatusInsufficientStorage
	}
	return failure
}

// Write answers with the failure.
func (f Failure) Write(w http.ResponseWriter) {
	if f.Code == problem.RateLimited || f.Code == problem.NoCapacity {
		w.Header().Set("Retry-After", "1")
	}
	WriteJSON(w, f.Status, struct {
		Code      int          `json:"code"`
		Message   string       `json:"message"`
		ErrorCode problem.Code `json:"error_code,omitempty"`
		SandboxID string       `json:"sandboxId,omitempty"`
		Port      int          `json:"port,omitempty"`
	}{f.Status, f.Message, f.errorCode(), f.SandboxID, f.Port})
}

// errorCode is E2B's name for the cause, where it has one.
func (f Failure) errorCode() problem.Code {
	return map[problem.Code]problem.Code{
		problem.NoCapacity: "sandbox_capacity_unavailable", problem.IdempotencyMismatch: "idempotency_request_mismatch",
		problem.Internal: "internal_server_error",
	}[f.Code]
}

// WriteJSON answers with a value that can be encoded.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoded, _ := json.Marshal(value)
	_, _ = w.Write(encoded) // The client is gone if this fails.
}
