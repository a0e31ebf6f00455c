package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/openapi"
	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

const (
	hostID = "host1"
	// patience is for what must happen, however loaded the machine.
	patience = 2 * time.Minute
	tick     = 5 * time.Millisecond
)

type object = map[string]any

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, testenv.IgnoreServers()...) }

// fixture is a real gateway and database, with a fake scheduler and agent. It is also a client of one tenant.
type fixture struct {
	client
	admin     client
	tenantID  string
	pool      *pgxpool.Pool
	authority *rpc.Authority
	config    gateway.Config
	scheduler *fakeScheduler
	agent     *fakeAgent
}

func newFixture(t *testing.T, adjust ...func(*gateway.Config)) *fixture {
	t.Parallel()
	authority, err := rpc.NewAuthority()
	require.NoError(t, err)
	f := &fixture{pool: testenv.Postgres(t), authority: authority, config: gateway.DefaultConfig()}
	f.t = t
	f.agent = newFakeAgent(f)
	f.scheduler = newFakeScheduler(f)
	f.sql(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib)
		VALUES ($1, $2, 1, 1, 1, 1, 1)`, hostID, f.agent.address)

	f.config.Ops.Schedulers, f.config.ShutdownGrace = []string{f.scheduler.address}, 2*time.Second
	f.config.Ops.RestartPatience = patience
	f.config.Ops.Images.Store.Dir, f.config.Builds.Workers = t.TempDir(), 0
	f.config.Ops.Keys = keyring.Random()
	for _, change := range adjust {
		change(&f.config)
	}
	f.url = f.startGateway()
	f.tenantID = f.newTenant()
	f.client, f.admin = f.newKey(f.tenantID, nil), f.newKey("", nil)
	return f
}

// impatient suits a test in which the gateway has to give up.
func impatient(config *gateway.Config) {
	config.Ops.RestartPatience, config.Ops.SettlePatience = 100*time.Millisecond, 300*time.Millisecond
}

func (f *fixture) startGateway() (url string) {
	identity := f.identity(rpc.Peer{Role: rpc.Gateway})
	address, _ := f.serve(func(ctx context.Context, listener net.Listener) error {
		return gateway.Serve(ctx, listener, f.pool, identity, f.config)
	})
	return "http://" + address
}

func (f *fixture) identity(peer rpc.Peer) *rpc.Identity {
	return f.authority.Identity(peer, rpc.CertificateLifetime)
}

func (f *fixture) serve(run func(context.Context, net.Listener) error) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- run(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(f.t, <-ended)
	})
	f.t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func (f *fixture) serveRPC(peer rpc.Peer, handler http.Handler) (address string, stop func()) {
	identity := f.identity(peer)
	return f.serve(func(ctx context.Context, listener net.Listener) error {
		return rpc.Serve(ctx, listener, identity, rpc.Only(rpc.Gateway, handler))
	})
}

func (f *fixture) newTenant() string {
	id := ids.New()
	_, err := f.pool.Exec(f.t.Context(), `INSERT INTO tenants (id, name) VALUES ($1, $2)`, id, ids.New())
	require.NoError(f.t, err)
	return id
}

func (f *fixture) newKey(tenantID string, scopes []string) client {
	_, key, err := auth.CreateKey(f.t.Context(), f.pool, tenantID, "test", scopes)
	require.NoError(f.t, err)
	return client{t: f.t, url: f.url, key: key}
}

func (f *fixture) sql(statement string, args ...any) {
	_, err := f.pool.Exec(context.Background(), statement, args...)
	assert.NoError(f.t, err)
}

func (f *fixture) count(from string, args ...any) (count int) {
	assert.NoError(f.t, f.pool.QueryRow(context.Background(), "SELECT count(*) FROM "+from, args...).Scan(&count))
	return count
}

// sandbox makes a sandbox, and returns its id and its path.
func (f *fixture) sandbox(body string) (id, path string) {
	id = f.do("POST", "/v1/sandboxes", body).expect(201).text("id")
	return id, "/v1/sandboxes/" + id
}

type client struct {
	t        *testing.T
	url, key string
	// headers go with every request, as pairs of name and value.
	headers []string
}

var httpClient = &http.Client{
	Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// open sends a request as curl does by default. headers are pairs of name and value.
func (c client) open(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequest(method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	headers = slices.Concat(c.headers, headers)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return httpClient.Do(request)
}

// do reads an answer in full, and checks that it is as the spec describes.
func (c client) do(method, path, body string, headers ...string) answer {
	c.t.Helper()
	response, err := c.open(method, path, strings.NewReader(body), headers...)
	if !assert.NoError(c.t, err) {
		return answer{t: c.t}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	assert.NoError(c.t, err)
	if route, params, err := specRouter().FindRoute(response.Request); err == nil {
		assert.NoError(c.t, openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: response.Request, Route: route, PathParams: params},
			Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(data)),
			Options: &openapi3filter.Options{
				IncludeResponseStatus: true, ExcludeResponseBody: !strings.HasSuffix(response.Header.Get("Content-Type"), "json") ||
					response.Header.Get("Content-Type") == "application/x-ndjson",
			},
		}))
	}
	return answer{t: c.t, status: response.StatusCode, header: response.Header, body: string(data)}
}

// start sends a request without waiting for its answer.
func (c client) start(method, path, body string, headers ...string) <-chan answer {
	result := make(chan answer, 1)
	go func() { result <- c.do(method, path, body, headers...) }()
	return result
}

var spec = sync.OnceValue(func() *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromData(openapi.YAML)
	if err != nil {
		panic(err)
	}
	document.Servers = nil
	return document
})

// specRouter also proves that the spec is valid OpenAPI.
var specRouter = sync.OnceValue(func() routers.Router {
	router, err := legacy.NewRouter(spec())
	if err != nil {
		panic(err)
	}
	return router
})

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (a answer) expect(status int) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.status, "%.500s", a.body)
	return a
}

func (a answer) object() (decoded object) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.body), &decoded))
	return decoded
}

func (a answer) text(field string) string {
	text, _ := a.object()[field].(string)
	return text
}

// column returns a field of each item of a list.
func (a answer) column(field string) (values []any) {
	for _, item := range a.object()["items"].([]any) {
		values = append(values, item.(object)[field])
	}
	return values
}

func (a answer) events() (events []object) {
	for line := range strings.Lines(a.expect(200).body) {
		events = append(events, answer{t: a.t, body: line}.object())
	}
	return events
}

// problem checks that the answer is a whole error, and returns its detail.
func (a answer) problem(status int, code string) string {
	a.t.Helper()
	a.expect(status)
	require.Equal(a.t, "application/problem+json", a.header.Get("Content-Type"))
	require.Equal(a.t, code, a.text("code"), a.body)
	require.Len(a.t, a.text("trace_id"), 32)
	require.NotEmpty(a.t, a.text("detail"))
	require.Equal(a.t, status == 503 || code == "rate_limited", a.header.Get("Retry-After") != "")
	return a.text("detail")
}
