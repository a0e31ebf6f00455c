package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxJSONBytes is above any answer that the API bounds by itself.
const maxJSONBytes = 128 << 20

var errCutShort = problem.New(problem.Interrupted, "the answer was cut short; try again")

// client calls the API for one request of the protocol.
type client struct {
	api   http.Handler
	outer *http.Request
}

type clientKey struct{}

func clientOf(ctx context.Context) *client {
	found, _ := ctx.Value(clientKey{}).(*client)
	return found
}

// answer is the API's, of at most limit bytes.
type answer struct {
	header http.Header
	status int
	body   bytes.Buffer
	limit  int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = cmp.Or(a.status, status) }

func (a *answer) Write(data []byte) (int, error) {
	if a.body.Len()+len(data) > a.limit {
		return 0, errCutShort
	}
	return a.body.Write(data)
}

// send makes a request with the caller's key and address, and never with their cookies. It ends when they leave.
func (c *client) send(method, target string, header http.Header, body []byte, limit int) (got *answer, err error) {
	request, err := http.NewRequestWithContext(c.outer.Context(), method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host, request.RemoteAddr, request.Header = c.outer.Host, c.outer.RemoteAddr, header
	for _, name := range []string{"Authorization", "X-Forwarded-For", "X-Forwarded-Proto"} {
		header[name] = c.outer.Header[name]
	}
	defer func() {
		// The API breaks an answer off by a panic, and catches any other itself.
		if recover() != nil {
			err = errCutShort
		}
	}()
	got = &answer{header: http.Header{}, limit: limit}
	if c.api.ServeHTTP(got, request); got.status < http.StatusBadRequest {
		return got, nil
	}
	var refusal api.Problem
	if err := json.Unmarshal(got.body.Bytes(), &refusal); err != nil {
		return nil, errCutShort
	}
	return nil, &problem.Error{Code: problem.Code(refusal.Code), Detail: refusal.Detail, Approval: refusal.Approval}
}

// call sends JSON and decodes the answer. Either of body and into may be nil.
func (c *client) call(method, target string, body, into any) error {
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return err
		}
	}
	got, err := c.send(method, target, http.Header{}, encoded.Bytes(), maxJSONBytes)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(got.body.Bytes(), into)
}

func (c *client) identify() error { return c.call(http.MethodGet, "/v1/me", nil, nil) }

// checkID keeps an argument from leading to another route.
func checkID(kind, id string) error {
	if !ids.Valid(id) {
		return problem.New(problem.InvalidRequest, "%.60q is not the id of a %s; pass the id exactly as a tool gave it", id, kind)
	}
	return nil
}

// inSandbox is a part of the arguments of each tool that acts on a sandbox.
type inSandbox struct {
	Sandbox string `json:"sandbox" jsonschema:"The sandbox's id."`
}

func (in inSandbox) route(suffix string) (string, error) {
	return "/v1/sandboxes/" + in.Sandbox + suffix, checkID("sandbox", in.Sandbox)
}

// callSandbox is call for a route below the sandbox's.
func (c *client) callSandbox(in inSandbox, method, suffix string, body, into any) error {
	route, err := in.route(suffix)
	if err != nil {
		return err
	}
	return c.call(method, route, body, into)
}

// advise words a refusal for a model, which has tools where the API's detail names routes.
func advise(err error) error {
	refusal, ok := problem.As(err)
	if !ok {
		return err
	}
	text := fmt.Sprintf("%s: %s", refusal.Code, refusal.Detail)
	switch refusal.Code {
	case problem.ApprovalRequired:
		text, _, _ = strings.Cut(text, "; wait with GET")
		text += fmt.Sprintf(". Call wait_for_approval with the approval %s, and once it is granted repeat this call unchanged.", refusal.Approval)
	case problem.PolicyDenied:
		if cause, _, askable := strings.Cut(text, "; ask for it with POST"); askable {
			text = cause + ". Do without it, or ask for it with request_approval."
		}
	case problem.SandboxPaused:
		text += `. Call update_sandbox with the state "running".`
	case problem.RateLimited, problem.Unavailable, problem.NoCapacity:
		text += ". Wait a few seconds before you try again."
	default:
	}
	return errors.New(text)
}
