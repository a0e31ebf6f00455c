package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	retryAfterSeconds = "2"
	// At any rate that can be set, there is room for a request within a second.
	rateRetryAfterSeconds = "1"
	maxQuotedBytes        = 100
)

// fail answers with err. If an answer has begun, it breaks the connection, so that a part never passes for the whole.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	current := exchangeOf(r.Context())
	current.failure = err
	if current.answering {
		slog.DebugContext(r.Context(), "an answer was cut short", "error", err)
		panic(http.ErrAbortHandler)
	}
	shown := problemOf(r.Context(), err)
	if shown.Code == string(problem.TooManyAttempts) {
		w.Header().Set("Retry-After", strconv.Itoa(int(ops.PasswordWindow.Seconds())))
	}
	switch shown.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", retryAfterSeconds)
	}
	if shown.Code == string(problem.RateLimited) {
		w.Header().Set("Retry-After", rateRetryAfterSeconds)
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(shown) // Strings and a number always encode.
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(shown.Status)
	_, _ = body.WriteTo(w) // The client is gone if this fails.
}

// problemOf returns what a client may see of err, and logs what it may not.
func problemOf(ctx context.Context, err error) api.Problem {
	if cause, revoked := problem.As(context.Cause(ctx)); revoked {
		err = cause // Whatever failed did so because the caller's access ended.
	}
	shown, ok := problem.As(database.ExplainOutage(ctx, err))
	switch {
	case ok:
	case ctx.Err() != nil:
		shown = problem.New(problem.Unavailable, "the gateway is stopping, or the request was cut short; try again")
	default:
		slog.ErrorContext(ctx, "request failed", "error", err)
		shown = problem.New(problem.Internal, "an internal error occurred; give the operator this trace_id")
	}
	status := shown.Code.Status()
	var excess api.QuotaExcess
	if q := shown.Quota; q != nil {
		excess = api.QuotaExcess{Name: q.Name, Limit: q.Limit, Used: q.Used, Requested: q.Requested}
	}
	return api.Problem{
		Title: http.StatusText(status), Status: status, Code: string(shown.Code), Detail: shown.Detail,
		TraceID: telemetry.TraceID(ctx), Quota: excess, Approval: shown.Approval,
	}
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

// quote shows a client's own text back to it, at a bounded length.
func quote(text string) string {
	if len(text) > maxQuotedBytes {
		return strconv.Quote(text[:maxQuotedBytes]) + "..."
	}
	return strconv.Quote(text)
}
