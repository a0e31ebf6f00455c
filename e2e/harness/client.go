package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// Object is a JSON object.
type Object = map[string]any

// Client calls the API with one key. An empty key sends no Authorization header.
type Client struct {
	URL string
	Key string
	// TenantID is set by Stack.NewTenant.
	TenantID string
	// deleted means that the tenant is gone, and has left nothing to clean up.
	deleted bool
}

// HTTP is the client behind every call. It uses no proxy.
var HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

// Response is an answer that has been read in full.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Problem is the API's error form.
type Problem struct {
	Status  int    `json:"status"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	TraceID string `json:"trace_id"`
}

// Open sends a request and leaves the answer unread, for streams. A body that is an io.Reader or []byte goes as raw
// bytes, a string as JSON text just as it is, and anything else is encoded as JSON. headers are pairs of name and value.
func (c *Client) Open(ctx context.Context, method, path string, body any, headers ...string) (*http.Response, error) {
	var payload io.Reader
	contentType := "application/json"
	switch body := body.(type) {
	case nil:
	case io.Reader:
		payload, contentType = body, "application/octet-stream"
	case []byte:
		payload, contentType = bytes.NewReader(body), "application/octet-stream"
	case string:
		payload = bytes.NewBufferString(body)
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		payload = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, payload)
	if err != nil {
		return nil, err
	}
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	if payload != nil {
		request.Header.Set("Content-Type", contentType)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return HTTP.Do(request)
}

// Do is Open with the answer read. Any status is a success. It suits goroutines, which may not fail a test.
func (c *Client) Do(ctx context.Context, method, path string, body any, headers ...string) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	response, err := c.Open(ctx, method, path, body, headers...)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	contents, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return &Response{Status: response.StatusCode, Header: response.Header, Body: contents}, nil
}

// JSON is Do for a request that should succeed. It decodes the answer into answer, unless that is nil.
func (c *Client) JSON(ctx context.Context, method, path string, body, answer any, headers ...string) error {
	response, err := c.Do(ctx, method, path, body, headers...)
	if err != nil {
		return err
	}
	if response.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %d %s", method, path, response.Status, response.Body)
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(response.Body, answer)
}

// Call is Do that fails the test if no answer comes.
func (c *Client) Call(t testing.TB, method, path string, body any, headers ...string) *Response {
	t.Helper()
	response, err := c.Do(context.Background(), method, path, body, headers...)
	require.NoError(t, err)
	return response
}

// Expect fails the test unless the answer has that status.
func (r *Response) Expect(t testing.TB, status int) *Response {
	t.Helper()
	require.Equal(t, status, r.Status, "%.2000s", r.Body)
	return r
}

// Decode reads the answer's JSON.
func (r *Response) Decode(t testing.TB, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.Body, into), "%.2000s", r.Body)
}

// Problem fails the test unless the answer is a whole error of that status and code.
func (r *Response) Problem(t testing.TB, status int, code string) Problem {
	t.Helper()
	var problem Problem
	r.Expect(t, status).Decode(t, &problem)
	require.Equal(t, "application/problem+json", r.Header.Get("Content-Type"))
	require.Equal(t, code, problem.Code, problem.Detail)
	require.NotEmpty(t, problem.Detail)
	require.NotEmpty(t, problem.TraceID)
	return problem
}

// deleteSandboxes deletes all of the tenant's sandboxes.
func (c *Client) deleteSandboxes(ctx context.Context) error {
	sandboxes, problems := c.ListSandboxes(ctx, "")
	for _, sandbox := range sandboxes {
		problems = errors.Join(problems, c.JSON(ctx, http.MethodDelete, sandbox.Path(""), nil, nil))
	}
	return problems
}
