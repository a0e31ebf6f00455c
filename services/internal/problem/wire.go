package problem

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"connectrpc.com/connect"
)

// codeHeader carries a problem's code between services, beside a Connect error whose message is the detail.
const codeHeader = "Glovebox-Problem"

// quotaHeader carries a problem's Quota, as JSON.
const quotaHeader = "Glovebox-Quota"

const maxErrorBody = 16 << 10

type wireError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Write answers a plain HTTP or Connect request with err, in the form that FromResponse and Interceptor read.
func Write(w http.ResponseWriter, r *http.Request, err error) {
	shown := visible(r.Context(), err)
	w.Header().Set(codeHeader, string(shown.Code))
	if writer := connect.NewErrorWriter(); r.Method == http.MethodPost && writer.IsSupported(r) {
		_ = writer.Write(w, r, toConnect(r.Context(), shown)) // The caller is gone if this fails.
		return
	}
	body, _ := json.Marshal(wireError{Code: connect.CodeUnknown.String(), Message: shown.Detail}) // Strings always encode.
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(shown.Code.Status())
	_, _ = w.Write(body)
}

// FromResponse returns the error in the answer to a plain HTTP request, or nil for a success.
func FromResponse(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	var body wireError
	code := response.Header.Get(codeHeader)
	if code == "" || json.NewDecoder(io.LimitReader(response.Body, maxErrorBody)).Decode(&body) != nil {
		return errors.New("unexpected answer: " + response.Status)
	}
	return &Error{Code: Code(code), Detail: body.Message}
}

// CodeOf returns the code of the problem in another service's answer, or "", without reading the body.
func CodeOf(response *http.Response) Code { return Code(response.Header.Get(codeHeader)) }

// FromConnect returns the problem that a Connect error carries, or else err itself. Interceptor applies it to unary
// calls; the reader of a stream applies it to the stream's Err.
func FromConnect(err error) error {
	if failure, ok := errors.AsType[*connect.Error](err); ok {
		if code := failure.Meta().Get(codeHeader); code != "" {
			carried := &Error{Code: Code(code), Detail: failure.Message()}
			_ = json.Unmarshal([]byte(failure.Meta().Get(quotaHeader)), &carried.Quota) // Most problems have none.
			return carried
		}
	}
	return err
}

func visible(ctx context.Context, err error) *Error {
	if shown, ok := As(err); ok {
		return shown
	}
	if ctx.Err() != nil {
		return New(Unavailable, "the request was cut short; try again")
	}
	slog.ErrorContext(ctx, "request failed", "error", err)
	return New(Internal, "an internal error occurred; the operator's log has the cause")
}

func toConnect(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	shown := visible(ctx, err)
	failure := connect.NewError(connect.CodeUnknown, errors.New(shown.Detail))
	failure.Meta().Set(codeHeader, string(shown.Code))
	if shown.Quota != nil {
		encoded, _ := json.Marshal(shown.Quota) // A string and numbers always encode.
		failure.Meta().Set(quotaHeader, string(encoded))
	}
	return failure
}

// Interceptor lets problems cross Connect calls as they are. Give it to both handlers and clients.
func Interceptor() connect.Option { return connect.WithInterceptors(interceptor{}) }

type interceptor struct{}

func (interceptor) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if request.Spec().IsClient {
			return response, FromConnect(err)
		}
		return response, toConnect(ctx, err)
	}
}

func (interceptor) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

func (interceptor) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return toConnect(ctx, next(ctx, conn))
	}
}
