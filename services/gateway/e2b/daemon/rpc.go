package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxMessageBytes = 16 << 20
	// maxSilence is shorter than clients ask for, for the sake of proxies.
	maxSilence = 15 * time.Second

	timeoutHeader   = "Connect-Timeout-Ms"
	keepAliveHeader = "Keepalive-Ping-Interval"
)

var (
	errDeadline = errors.New("the request's timeout has passed")

	handlerOptions = connect.WithHandlerOptions(
		connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")), connect.WithCodec(jsonCodec("proto")),
		connect.WithCompression("gzip", nil, nil), connect.WithReadMaxBytes(maxMessageBytes),
	)
	errorWriter = connect.NewErrorWriter(handlerOptions)
)

// empty is a message with no fields.
type empty struct{}

// rpcOptions are what a call's headers say.
type rpcOptions struct {
	// timeout is zero if there is none.
	timeout, silence time.Duration
}

func parseRPCOptions(header http.Header) (rpcOptions, error) {
	options := rpcOptions{silence: maxSilence}
	if text := header.Get(timeoutHeader); text != "" {
		count, err := strconv.ParseUint(text, 10, 40)
		if err != nil {
			return options, invalid("%s must be a whole number of milliseconds, unlike %.40q", timeoutHeader, text)
		}
		options.timeout = time.Duration(count) * time.Millisecond
	}
	if seconds, err := strconv.ParseUint(header.Get(keepAliveHeader), 10, 31); err == nil && seconds > 0 {
		options.silence = min(time.Duration(seconds)*time.Second, maxSilence)
	}
	return options, nil
}

type requestKey struct{}

func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request, target edge.Target) {
	// An answer must not wait for the end of a stream of input.
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header().Set("X-Accel-Buffering", "no")
	caller, err := s.gate.Admit(r, target)
	q := request{Caller: caller, gate: s.gate}
	q.user, _, _ = r.BasicAuth()
	if err == nil {
		q.rpc, err = parseRPCOptions(r.Header)
	}
	if err == nil && !utf8.ValidString(q.user) {
		err = invalid("the user's name is not valid UTF-8")
	}
	handler := s.procedures[r.URL.Path]
	switch {
	case err != nil:
		_ = errorWriter.Write(w, r, connectError(edge.ExplainTraffic(r.Context(), err))) // The client is gone if this fails.
		return
	case handler == nil:
		_ = errorWriter.Write(w, r, connect.NewError(connect.CodeUnimplemented, unsupported(r.URL.Path)))
		return
	}
	// A timer, not a deadline, which would be passed on and expire in the agent first.
	r.Header.Del(timeoutHeader)
	ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), requestKey{}, q))
	defer cancel(nil)
	if q.rpc.timeout > 0 {
		defer time.AfterFunc(q.rpc.timeout, func() { cancel(errDeadline) }).Stop()
	}
	handler.ServeHTTP(flushable{w}, r.WithContext(ctx))
}

// flushable is for Connect, which does not look for a Flush behind a wrapper.
type flushable struct{ http.ResponseWriter }

func (w flushable) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() } // The next write fails too if this does.

// carryOut runs a procedure, and gives its error Connect's form.
func carryOut(ctx context.Context, procedure func(request) error) error {
	q, _ := ctx.Value(requestKey{}).(request)
	err := procedure(q)
	if _, ready := errors.AsType[*connect.Error](err); ready || err == nil {
		return err
	}
	if errors.Is(err, errDeadline) || errors.Is(context.Cause(ctx), errDeadline) {
		return connect.NewError(connect.CodeDeadlineExceeded, errDeadline)
	}
	return connectError(q.explain(ctx, err))
}

var codesByStatus = map[int]connect.Code{
	http.StatusBadRequest:            connect.CodeInvalidArgument,
	http.StatusUnauthorized:          connect.CodeUnauthenticated,
	http.StatusForbidden:             connect.CodePermissionDenied,
	http.StatusNotFound:              connect.CodeNotFound,
	http.StatusConflict:              connect.CodeFailedPrecondition,
	http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusTooManyRequests:       connect.CodeResourceExhausted,
	http.StatusBadGateway:            connect.CodeUnavailable,
	http.StatusServiceUnavailable:    connect.CodeUnavailable,
	// Clients take resource_exhausted for a rate limit.
	http.StatusInsufficientStorage: connect.CodeFailedPrecondition,
}

func connectError(failure edge.Failure) error {
	code, known := codesByStatus[failure.Status]
	if failure.Code == problem.Interrupted {
		code = connect.CodeUnavailable
	} else if !known {
		code = connect.CodeInternal
	}
	return connect.NewError(code, errors.New(failure.Message))
}

func unary[In, Out any](procedure func(request, context.Context, *In) (Out, error)) http.Handler {
	return connect.NewUnaryHandlerSimple("", func(ctx context.Context, in *In) (*Out, error) {
		var out Out
		return &out, carryOut(ctx, func(q request) (err error) {
			out, err = procedure(q, ctx, in)
			return err
		})
	}, handlerOptions)
}

func clientStream[In any](procedure func(request, context.Context, *connect.ClientStream[In]) error) http.Handler {
	return connect.NewClientStreamHandlerSimple("", func(ctx context.Context, in *connect.ClientStream[In]) (*empty, error) {
		return &empty{}, carryOut(ctx, func(q request) error { return procedure(q, ctx, in) })
	}, handlerOptions)
}

// event is a message of a stream, which has one that only breaks a silence.
type event[Self any] interface{ keepAlive() Self }

// serverStream keeps a stream from falling silent, from its first message on.
func serverStream[In any, Out event[Out]](procedure func(request, context.Context, *In, func(Out) error) error) http.Handler {
	return connect.NewServerStreamHandlerSimple("", func(ctx context.Context, in *In, stream *connect.ServerStream[Out]) error {
		return carryOut(ctx, func(q request) error {
			var mutex sync.Mutex
			var timer *time.Timer
			ended := false
			send := func(out Out) error {
				mutex.Lock()
				defer mutex.Unlock()
				if ended {
					return nil
				}
				defer timer.Reset(q.rpc.silence)
				return stream.Send(&out)
			}
			var none Out
			timer = time.AfterFunc(math.MaxInt64, func() { _ = send(none.keepAlive()) }) // A failed write ends ctx.
			defer func() {
				mutex.Lock()
				defer mutex.Unlock()
				ended = true
				timer.Stop()
			}()
			return procedure(q, ctx, in, send)
		})
	}, handlerOptions)
}

// jsonCodec carries plain structs. It refuses an unknown field, which would be an option that is silently ignored.
type jsonCodec string

func (c jsonCodec) Name() string { return string(c) }

func (jsonCodec) Marshal(message any) ([]byte, error) { return json.Marshal(message) }

func (c jsonCodec) Unmarshal(data []byte, message any) error {
	if c == "proto" {
		return errors.New("binary Protobuf is not supported; send JSON")
	}
	if len(data) == 0 {
		return nil
	}
	if !utf8.Valid(data) {
		return errors.New("the message is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(message); err != nil {
		return fmt.Errorf("%.300s", err.Error())
	}
	if len(bytes.Trim(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("the message goes on after its JSON value")
	}
	return nil
}
