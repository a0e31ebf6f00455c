package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/go-chi/chi/v5"
	"github.com/tidwall/gjson"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var errPanicked = errors.New("the handler panicked")

// recording is a request on its way into the audit log. It is also the request's answer, which it holds back until the
// event is written, unless that is a stream whose start has been.
type recording struct {
	http.ResponseWriter
	rule   *auditRule
	action audit.Action
	stop   context.CancelFunc

	header http.Header
	status int
	passed bool
	held   bytes.Buffer
	bytes  atomic.Int64
}

// audited records a routed request as its operation's x-audit says.
func (s *server) audited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := chi.RouteContext(r.Context())
		operation := s.spec.operations[r.Method+" "+route.RoutePattern()]
		if operation == nil || operation.audit == nil {
			next.ServeHTTP(w, r)
			return
		}
		ctx, stop := context.WithCancel(r.Context())
		defer stop()
		r = r.WithContext(ctx)
		rec := &recording{ResponseWriter: w, rule: operation.audit, stop: stop, header: w.Header().Clone()}
		rec.action = audit.Action{Name: rec.rule.Action, Read: rec.rule.Read, SourceAddress: s.config.SourceAddress(r), Details: audit.Details{}}
		exchangeOf(ctx).recording = rec
		for i, name := range route.URLParams.Keys {
			// What is no id may be the very key, token or invitation that the caller meant to revoke.
			if id := route.URLParams.Values[i]; ids.Valid(id) {
				rec.concern(name, id)
			}
		}
		query := r.URL.Query()
		for _, name := range rec.rule.Request {
			if query.Has(name) {
				rec.action.Details[name] = query.Get(name)
			}
		}
		if rec.rule.transfers && !rec.rule.streams {
			r.Body = countedBody{r.Body, &rec.bytes}
		}

		returned := false
		defer func() {
			if !returned {
				_ = s.finishRecording(ctx, cmp.Or(exchangeOf(ctx).failure, errPanicked)) // The answer is an error already.
			}
		}()
		next.ServeHTTP(rec, r)
		returned = true
		switch err := s.finishRecording(ctx, exchangeOf(ctx).failure); {
		case err != nil:
			fail(w, r, err)
		case !rec.passed:
			rec.pass()
			_, _ = rec.held.WriteTo(w) // The client is gone if this fails.
		}
	})
}

// beginRecording notes the start of a request that has been admitted. An unknown caller's is recorded only at its
// end, so that a flood of them costs no write, and so is a plain read, which leaves nothing behind if it is cut short.
func (s *server) beginRecording(ctx context.Context, body []byte) error {
	rec := exchangeOf(ctx).recording
	if rec == nil {
		return nil
	}
	rec.note(body, rec.rule.Request)
	rec.action.Who = who(ctx)
	switch {
	case rec.rule.Read && !rec.rule.streams || rec.action.Who.Actor == "":
		return nil
	case rec.rule.streams:
		return s.ops.Audit().Begin(ctx, &rec.action, nil)
	default:
		return s.ops.Audit().Begin(ctx, &rec.action, rec.stop)
	}
}

func (s *server) finishRecording(ctx context.Context, failure error) error {
	rec := exchangeOf(ctx).recording
	_, revoked := problem.As(context.Cause(exchangeOf(ctx).request.Context()))
	switch {
	case rec.passed && !rec.rule.transfers:
		failure = nil // A stream that was opened ends when either side likes.
	case failure == nil:
		rec.note(rec.held.Bytes(), rec.rule.Answer)
		if rec.rule.Creates != "" {
			rec.concern(rec.rule.Creates, gjson.GetBytes(rec.held.Bytes(), "id").Str)
		}
	case rec.passed, revoked, ctx.Err() != nil:
		failure = context.Canceled
	}
	if rec.rule.transfers {
		moved := rec.bytes.Load()
		rec.action.Details["bytes"], rec.action.InPart = moved, moved > 0
	}
	if rec.header.Get(replayedHeader) != "" {
		rec.action.Details["replayed"] = true
	}
	rec.action.Who = who(ctx)
	// A stranger cannot write to a tenant's log by naming it. A deletion belongs in the log that outlives the tenant.
	tenantID, named := rec.action.Details["tenant"].(string)
	if named && rec.action.Who.Require(auth.Admin) == nil && rec.rule.Action != "tenant.delete" {
		rec.action.TenantID = tenantID
	}
	return s.ops.Audit().Finish(ctx, &rec.action, failure)
}

// concern notes the id of an object that the request is about.
func (rec *recording) concern(kind, id string) {
	if kind == "sandbox" {
		rec.action.SandboxID = id
	} else {
		rec.action.Details[kind] = id
	}
}

func (rec *recording) note(document []byte, paths []string) {
	for _, path := range paths {
		if value := gjson.GetBytes(document, path); path == "sandbox" && ids.Valid(value.Str) {
			rec.action.SandboxID = value.Str
		} else if value.Exists() {
			rec.action.Details[detailName(path)] = withoutHeaderValues(value.Value())
		}
	}
}

// withoutHeaderValues leaves only the names of what a policy's header rules set, since the values may be credentials.
func withoutHeaderValues(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutHeaderValues(item)
		}
	case map[string]any:
		if set, found := value["set"].(map[string]any); found && value["host"] != nil {
			value["set"] = slices.Sorted(maps.Keys(set))
		}
		for _, field := range value {
			withoutHeaderValues(field)
		}
	}
	return value
}

func (rec *recording) Unwrap() http.ResponseWriter { return rec.ResponseWriter }
func (rec *recording) Header() http.Header         { return rec.header }

func (rec *recording) WriteHeader(status int) {
	rec.status = status
	if status < http.StatusBadRequest && rec.rule.streams {
		rec.pass()
	}
}

func (rec *recording) pass() {
	rec.passed = true
	maps.Copy(rec.ResponseWriter.Header(), rec.header)
	rec.ResponseWriter.WriteHeader(cmp.Or(rec.status, http.StatusOK))
}

func (rec *recording) Write(data []byte) (int, error) {
	if !rec.passed {
		return rec.held.Write(data)
	}
	n, err := rec.ResponseWriter.Write(data)
	rec.bytes.Add(int64(n))
	return n, err
}

type countedBody struct {
	io.ReadCloser
	count *atomic.Int64
}

func (b countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.count.Add(int64(n))
	return n, err
}
