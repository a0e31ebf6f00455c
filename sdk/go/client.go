package glovebox

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	"go.opentelemetry.io/otel/trace"
)

const defaultRetries = 4

// Client reaches one installation with one credential. It is safe for concurrent use.
type Client struct {
	// API has every route.
	API *API
}

// API has a method for each operation of the REST API, with the client's retries, paging and errors.
type API struct {
	url     *url.URL
	key     string
	http    http.Client
	retries int
}

// Option changes a client from what the environment says.
type Option func(*settings)

type settings struct {
	url     string
	key     *string
	http    http.Client
	retries int
}

// WithURL replaces GLOVEBOX_URL.
func WithURL(address string) Option { return func(s *settings) { s.url = address } }

// WithAPIKey replaces GLOVEBOX_API_KEY with a key or a token. An empty one sends no credential.
func WithAPIKey(key string) Option { return func(s *settings) { s.key = &key } }

// WithHTTPClient sends requests with a copy of client. Its Timeout applies to each try of a request, but to no stream
// or transfer. Redirects are never followed.
func WithHTTPClient(client *http.Client) Option { return func(s *settings) { s.http = *client } }

// WithRetries sets how often a request is repeated, which is 4 by default. With 0, no broken stream is picked up either.
func WithRetries(count int) Option { return func(s *settings) { s.retries = count } }

// NewClient returns a client for GLOVEBOX_URL and GLOVEBOX_API_KEY. It sends nothing yet.
func NewClient(options ...Option) (*Client, error) {
	s := settings{url: os.Getenv("GLOVEBOX_URL"), retries: defaultRetries}
	for _, option := range options {
		option(&s)
	}
	if s.url = strings.TrimSpace(s.url); s.url == "" {
		return nil, errors.New("GLOVEBOX_URL is not set; set it to the installation's address, such as https://glovebox.example.com")
	}
	address, err := url.Parse(strings.TrimRight(s.url, "/"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" ||
		address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return nil, errors.New("GLOVEBOX_URL is malformed; write it like https://glovebox.example.com")
	}
	if s.key == nil {
		if s.key = new(os.Getenv("GLOVEBOX_API_KEY")); *s.key == "" {
			return nil, errors.New("GLOVEBOX_API_KEY is not set; set it to an API key or a token")
		}
	}
	key := strings.TrimSpace(*s.key)
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, errors.New("the API key holds a space or another character that no key has; copy it again")
	}
	// A redirected POST would go on as a GET, and pass for a success.
	s.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{API: &API{url: address, key: key, http: s.http, retries: s.retries}}, nil
}

// URL returns the installation's address, with no final slash.
func (c *Client) URL() string { return c.API.url.String() }

// HTTPClient returns a plain client for what lies beside the REST API, such as /mcp. It adds the credential and the
// trace context, and refuses any host but the installation's.
func (c *Client) HTTPClient() *http.Client {
	lasting := c.API.httpFor(true)
	return &http.Client{CheckRedirect: lasting.CheckRedirect, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.URL.Scheme != c.API.url.Scheme || request.URL.Host != c.API.url.Host {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, fmt.Errorf("this client carries a credential for %s alone", c.URL())
		}
		request = request.Clone(request.Context())
		c.API.identify(request)
		return lasting.Do(request)
	})}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return send(request)
}

func (a *API) httpFor(lasting bool) *http.Client {
	client := a.http
	if lasting {
		client.Timeout = 0
	}
	return &client
}

// identify says who asks, and in which trace: that of the context's span, or else the one that started this program.
func (a *API) identify(request *http.Request) {
	header := request.Header
	header.Set("User-Agent", "glovebox-go")
	if a.key != "" {
		header.Set("Authorization", "Bearer "+a.key)
	}
	parent, state := os.Getenv("TRACEPARENT"), os.Getenv("TRACESTATE")
	if span := trace.SpanContextFromContext(request.Context()); span.IsValid() {
		parent, state = fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags()), span.TraceState().String()
	}
	for name, value := range map[string]string{"Traceparent": parent, "Tracestate": state} {
		if value = strings.TrimSpace(value); value != "" && !strings.ContainsFunc(value, unicode.IsControl) {
			header.Set(name, value)
		}
	}
}
