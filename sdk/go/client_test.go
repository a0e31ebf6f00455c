package glovebox

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// script is a server that gives its answers in order, and notes the requests.
type script struct {
	answers  []answer
	requests []*http.Request
	bodies   []string
}

type answer func() (*http.Response, error)

func reply(status int, body string, headers ...string) answer {
	return replyFrom(status, func() io.ReadCloser { return io.NopCloser(strings.NewReader(body)) }, headers...)
}

func replyFrom(status int, body func() io.ReadCloser, headers ...string) answer {
	return func() (*http.Response, error) {
		response := &http.Response{StatusCode: status, Status: http.StatusText(status), Header: http.Header{}, Body: body()}
		for i := 0; i < len(headers); i += 2 {
			response.Header.Set(headers[i], headers[i+1])
		}
		return response, nil
	}
}

func refuse(status int, code string, headers ...string) answer {
	return reply(status, `{"code": "`+code+`", "detail": "no", "trace_id": "abc"}`, headers...)
}

func dropped() (*http.Response, error) { return nil, io.EOF }
func undialled() (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
}

func scripted(t *testing.T, answers ...answer) (*Client, *script) {
	s := &script{answers: answers}
	client, err := NewClient(WithURL("https://glovebox.example.com/prefix/"), WithAPIKey("key"), WithHTTPClient(&http.Client{
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			var body []byte
			if request.Body != nil {
				body, _ = io.ReadAll(request.Body)
			}
			s.requests, s.bodies = append(s.requests, request), append(s.bodies, string(body))
			return s.answers[min(len(s.requests), len(s.answers))-1]()
		}),
	}))
	is(t, err, nil)
	return client, s
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestSettingsComeFromTheEnvironment(t *testing.T) {
	for _, c := range []struct{ url, key, fault string }{
		{"", "key", "GLOVEBOX_URL is not set"},
		{"glovebox.example.com:8080", "key", "GLOVEBOX_URL is malformed"},
		{"https://glovebox.example.com", "", "GLOVEBOX_API_KEY is not set"},
		{"https://glovebox.example.com", "Bearer key", "holds a space"},
	} {
		t.Setenv("GLOVEBOX_URL", c.url)
		t.Setenv("GLOVEBOX_API_KEY", c.key)
		_, err := NewClient()
		says(t, err, c.fault)
	}
	t.Setenv("GLOVEBOX_URL", "https://glovebox.example.com/\r")
	t.Setenv("GLOVEBOX_API_KEY", "key\r")
	client, err := NewClient()
	is(t, err, nil)
	equal(t, []string{client.URL(), client.API.key}, []string{"https://glovebox.example.com", "key"})

	client, err = NewClient(WithAPIKey(""))
	is(t, err, nil)
	equal(t, client.API.key, "") // An empty token must not fall back to a wider key.
}

func TestARequestIsRepeatedOnlyWhereThatIsSafe(t *testing.T) {
	run := func(t *testing.T, s *Sandbox) error { _, err := s.Run(t.Context(), "true"); return err }
	read := func(t *testing.T, s *Sandbox) error { return s.Refresh(t.Context()) }
	pause := func(t *testing.T, s *Sandbox) error { return s.Pause(t.Context()) }
	signal := func(t *testing.T, s *Sandbox) error { return s.Process("p").Signal(t.Context(), "SIGINT") }
	feed := func(t *testing.T, s *Sandbox) error { return s.Process("p").Stdin(t.Context()).Close() }
	write := func(t *testing.T, s *Sandbox) error { return s.Files.Write(t.Context(), "a", []byte("data")) }
	pipe := func(t *testing.T, s *Sandbox) error {
		return s.Files.Upload(t.Context(), "a", io.MultiReader(strings.NewReader("data")), 0)
	}
	for name, c := range map[string]struct {
		do      func(*testing.T, *Sandbox) error
		failure answer
		want    error
	}{
		"a command whose answer is lost":   {run, dropped, nil},
		"a command behind a failing proxy": {run, reply(502, "<html>"), nil},
		"a command that finds no service":  {run, refuse(503, "unavailable"), nil},
		"an interrupted command":           {run, refuse(409, "interrupted"), ErrInterrupted},
		"a command past a quota":           {run, refuse(429, "quota_exceeded"), ErrQuotaExceeded},
		"a command that breaks the server": {run, refuse(500, "internal"), ErrInternal},
		"an interrupted read":              {read, refuse(409, "interrupted"), nil},
		"a pause whose answer is lost":     {pause, dropped, nil},
		"a signal whose answer is lost":    {signal, dropped, ErrConnection},
		"a signal that was never sent":     {signal, undialled, nil},
		"input that may have arrived":      {feed, refuse(503, "unavailable"), ErrUnavailable},
		"input past the rate limit":        {feed, refuse(429, "rate_limited"), nil},
		"an upload that can be read again": {write, dropped, nil},
		"an upload that cannot":            {pipe, dropped, ErrConnection},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, server := scripted(t, c.failure, reply(200, "{}"))
				is(t, c.do(t, client.Sandbox("s")), c.want)
				if c.want != nil {
					equal(t, len(server.requests), 1)
					return
				}
				equal(t, len(server.requests), 2)
				equal(t, server.bodies[1], server.bodies[0])
				equal(t, server.requests[1].Header, server.requests[0].Header)
			})
		})
	}
}

func TestRetriesHeedRetryAfterAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, refuse(503, "no_capacity", "Retry-After", "7"))
		began := time.Now()
		_, err := client.Create(t.Context(), CreateSandboxRequest{})
		is(t, err, ErrNoCapacity)
		equal(t, len(server.requests), 1+defaultRetries)
		equal(t, time.Since(began) >= defaultRetries*7*time.Second, true)

		client, server = scripted(t, refuse(429, "rate_limited", "Retry-After", "3600"))
		_, err = client.Create(t.Context(), CreateSandboxRequest{}, IdempotencyKey("mine"))
		refusal, _ := errors.AsType[*Error](err)
		equal(t, refusal.RetryAfter, time.Hour)
		equal(t, len(server.requests), 1)
		equal(t, server.requests[0].Header.Get("Idempotency-Key"), "mine")
	})
}

func TestARepeatedDeleteThatFindsNothingHasWorked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := scripted(t, dropped, refuse(404, "file_not_found"))
		is(t, client.Sandbox("s").Files.Remove(t.Context(), "a"), nil)
		err := client.Sandbox("s").Files.Remove(t.Context(), "a")
		for _, kind := range []error{ErrFileNotFound, ErrNotFound, fs.ErrNotExist} {
			is(t, err, kind)
		}
	})
}

func TestWhatANewerServerAddsIsNoError(t *testing.T) {
	client, _ := scripted(t,
		reply(200, `{"id": "s", "state": "hibernating", "gpus": [{}], "network": {"allow": ["a", {"host": "b", "ports": [1]}], "new": 1}}`),
		reply(200, `{"type": "colour", "cursor": "1", "data": "not base64!", "hue": 3}`+"\n"+
			`{"type": "stdout", "cursor": "2", "data": "aGk=", "at": 1}`+"\n"+`{"type": "exit", "cursor": "3", "exit": {"exit_code": 4, "cpu_ms": 1}}`+"\n"),
		refuse(418, "too_hot"))
	sandbox, err := client.Get(t.Context(), "s")
	is(t, err, nil)
	equal(t, sandbox.Info().State, "hibernating")
	equal(t, sandbox.Info().Network.Allow, Hosts("a", "b"))
	var output strings.Builder
	exit, err := sandbox.Process("p").Attach(t.Context(), nil, &output, nil)
	is(t, err, nil)
	equal(t, output.String(), "hi")
	equal(t, exit.ExitCode, 4)
	is(t, sandbox.Pause(t.Context()), ErrorCode("too_hot"))
}

func TestARequestSaysJustWhatWasGiven(t *testing.T) {
	client, server := scripted(t, reply(200, `{"items": []}`))
	is(t, client.Sandbox("s").Update(t.Context(), UpdateSandboxRequest{Labels: Labels{}, Profiles: []string{}, Network: &Network{}}), nil)
	equal(t, server.bodies[0], `{"labels":{},"network":{},"profiles":[]}`+"\n")
	_, err := client.API.PauseSandbox(t.Context(), "s", PauseRequest{Memory: new(false)})
	is(t, err, nil)
	equal(t, server.bodies[1], `{"memory":false}`+"\n")
	_, err = Collect(client.List(t.Context(), ListSandboxesParams{Label: []string{"a=b&c", "d=e"}}))
	is(t, err, nil)
	equal(t, server.requests[2].URL.String(), "https://glovebox.example.com/prefix/v1/sandboxes?label=a%3Db%26c&label=d%3De")
	_, err = client.Sandbox("s").Run(t.Context(), "echo \ufffd \\ufffd")
	is(t, err, nil)

	_, err = client.Sandbox("s").Run(t.Context(), "rm caf\xe9")
	is(t, err, ErrInvalidRequest)
	for _, id := range []string{"", "..", "s/files"} {
		is(t, client.Sandbox(id).Delete(t.Context()), ErrInvalidRequest)
	}
	equal(t, len(server.requests), 4)
}

func TestTheCredentialGoesNowhereElse(t *testing.T) {
	client, server := scripted(t, reply(302, "", "Location", "https://other.example.com/"))
	_, err := client.Create(t.Context(), CreateSandboxRequest{})
	says(t, err, "redirected")
	_, err = client.HTTPClient().Get("https://other.example.com/")
	says(t, err, "alone")
	equal(t, len(server.requests), 1)
}

func TestTheSpanOrElseTheEnvironmentGivesTheTrace(t *testing.T) {
	const inherited = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	t.Setenv("TRACEPARENT", inherited)
	client, server := scripted(t, reply(200, "{}"))
	is(t, client.Sandbox("s").Refresh(t.Context()), nil)
	state, err := trace.ParseTraceState("a=b")
	is(t, err, nil)
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceState: state})
	is(t, client.Sandbox("s").Refresh(trace.ContextWithSpanContext(t.Context(), span)), nil)
	equal(t, server.requests[0].Header.Get("Traceparent"), inherited)
	equal(t, server.requests[1].Header.Get("Traceparent"), "00-01000000000000000000000000000000-0200000000000000-00")
	equal(t, server.requests[1].Header.Get("Tracestate"), "a=b")
}
