// Package localapi calls the REST API within the gateway. An adapter of another protocol thereby gets the API's checks,
// idempotency and audit.
package localapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// MaxJSONBytes is above any answer that the API bounds by itself.
const MaxJSONBytes = 128 << 20

var errCutShort = problem.New(problem.Interrupted, "the answer was cut short; try again")

type passKey struct{}

// WithPass returns a context whose calls are made with a pass that has been accepted, and counted against the rate.
func WithPass(ctx context.Context, pass ops.Pass) context.Context {
	return context.WithValue(ctx, passKey{}, pass)
}

// PassOf returns the pass of WithPass.
func PassOf(ctx context.Context) (pass ops.Pass, found bool) {
	pass, found = ctx.Value(passKey{}).(ops.Pass)
	return pass, found
}

// Client makes calls on behalf of the Outer request: with its key and address, and never with its cookies. They end
// when it does.
type Client struct {
	API   http.Handler
	Outer *http.Request
	// Header is added to each call.
	Header http.Header
}

// Answer is the API's.
type Answer struct {
	Body bytes.Buffer

	header http.Header
	status int
	limit  int
}

// Header returns the answer's headers.
func (a *Answer) Header() http.Header { return a.header }

// WriteHeader is for the API.
func (a *Answer) WriteHeader(status int) { a.status = cmp.Or(a.status, status) }

// Write is for the API.
func (a *Answer) Write(data []byte) (int, error) {
	if a.Body.Len()+len(data) > a.limit {
		return 0, errCutShort
	}
	return a.Body.Write(data)
}

// Decode reads the answer as JSON.
func (a *Answer) Decode(into any) error { return json.Unmarshal(a.Body.Bytes(), into) }

// With returns a client whose calls have one more header, unless its value is empty.
func (c Client) With(name, value string) Client {
	if value != "" {
		header := http.Header{}
		maps.Copy(header, c.Header)
		header.Set(name, value)
		c.Header = header
	}
	return c
}

// Send makes a call whose answer has at most limit bytes. A refusal is returned as a problem.
func (c Client) Send(method, target string, body io.Reader, limit int) (got *Answer, err error) {
	request, err := http.NewRequestWithContext(c.Outer.Context(), method, target, cmp.Or[io.Reader](body, http.NoBody))
	if err != nil {
		return nil, err
	}
	if request.ContentLength == 0 && request.Body != http.NoBody {
		request.ContentLength = -1
	}
	request.Host, request.RemoteAddr = c.Outer.Host, c.Outer.RemoteAddr
	maps.Copy(request.Header, c.Header)
	for _, name := range []string{"Authorization", "X-Forwarded-For", "X-Forwarded-Proto"} {
		request.Header[name] = c.Outer.Header[name]
	}
	defer func() {
		// The API breaks an answer off by a panic, and catches any other itself.
		if recover() != nil {
			err = errCutShort
		}
	}()
	got = &Answer{header: http.Header{}, limit: limit}
	if c.API.ServeHTTP(got, request); got.status < http.StatusBadRequest {
		return got, nil
	}
	var refusal api.Problem
	if err := json.Unmarshal(got.Body.Bytes(), &refusal); err != nil {
		return nil, errCutShort
	}
	failure := &problem.Error{Code: problem.Code(refusal.Code), Detail: refusal.Detail, Approval: refusal.Approval}
	if q := refusal.Quota; q.Name != "" {
		failure.Quota = &problem.Quota{Name: q.Name, Limit: q.Limit, Used: q.Used, Requested: q.Requested}
	}
	return nil, failure
}

// Call sends JSON and decodes the answer. Either of body and into may be nil.
func (c Client) Call(method, target string, body, into any) error {
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return err
		}
	}
	got, err := c.Send(method, target, &encoded, MaxJSONBytes)
	if err != nil || into == nil {
		return err
	}
	return got.Decode(into)
}
