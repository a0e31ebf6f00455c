package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/ids"
)

func overHTTPS(config *gateway.Config) {
	config.REST.PublicURL = "https://api.example.com"
	_ = config.REST.Services.Set("https://*.example.net")
}

func TestAPortIsPrivateUntilItIsShared(t *testing.T) {
	f := newFixture(t)
	s := f.service("")
	require.Equal(t, fmt.Sprintf("http://%s-%s.localhost%s", s.port, s.id, f.url[strings.LastIndex(f.url, ":"):]), s.origin)
	s.get("/", f.bearer()...).expect(200)

	// The connection that the owner left idle serves nobody else.
	private := s.get("/").problem(401, "unauthenticated")
	s.get("/", f.newKey(f.newTenant(), nil).bearer()...).problem(404, "not_found")
	s.get("/", f.newKey(f.tenantID, []string{"commands:write"}).bearer()...).problem(403, "forbidden")
	other, _ := f.sandbox("")
	s.get("/", f.token(`{"sandboxes": ["`+other+`"]}`).bearer()...).problem(404, "not_found")
	s.get("/", f.token(`{"sandboxes": ["`+s.id+`"], "scopes": ["ports:connect"]}`).bearer()...).expect(200)
	s.get("/", f.newSession(f.tenantID, "owner").headers...).problem(401, "unauthenticated")
	unknown := s
	unknown.origin = strings.Replace(s.origin, s.id, ids.New(), 1)
	assert.Equal(t, private, unknown.get("/").problem(401, "unauthenticated"))

	assert.Equal(t, true, f.do("PUT", s.path+"/share", "").expect(200).object()["public"])
	s.get("/").expect(200)
	s.get("/", "Cookie", "glovebox_link=stale").expect(200)
	assert.Equal(t, []any{s.origin}, f.do("GET", "/v1/sandboxes/"+s.id+"/ports", "").column("url"))
	f.port(s.id, closedPort).get("/").problem(401, "unauthenticated")
	fork := f.do("POST", "/v1/sandboxes/"+s.id+"/forks", "").expect(201).column("id")[0].(string)
	f.port(fork, s.port).get("/").problem(401, "unauthenticated")

	f.do("DELETE", s.path+"/share", "").expect(204)
	s.get("/").problem(401, "unauthenticated")
}

func TestBadPortsAndHosts(t *testing.T) {
	f := newFixture(t)
	s := f.service("")
	f.port(s.id, closedPort).get("/", f.bearer()...).problem(502, "port_closed")
	s.get("/crash", f.bearer()...).problem(502, "runtime_failed")
	for _, port := range []string{"0", "1023", "65536", "080", "x"} {
		wrong := s
		wrong.origin = strings.Replace(s.origin, s.port, port, 1)
		wrong.get("/", f.bearer()...).problem(400, "invalid_request")
		f.do("GET", "/", "", "Glovebox-Sandbox", s.id, "Glovebox-Port", port).problem(400, "invalid_request")
	}
	for _, route := range []string{"PUT share", "POST links", "GET tunnel"} {
		method, suffix, _ := strings.Cut(route, " ")
		assert.Contains(t, f.do(method, "/v1/sandboxes/"+s.id+"/ports/1023/"+suffix, "").problem(400, "invalid_request"), "daemon")
	}
	service{f: f, origin: "http://api.localhost"}.get("/v1/sandboxes", f.bearer()...).problem(404, "not_found")
	assert.Equal(t, "/v1/sandboxes", s.get("/v1/sandboxes", f.bearer()...).seen().URI, "a port's host never serves the API")

	f.sql(`INSERT INTO public_ports (sandbox_id, port, shared_by) SELECT $1, generate_series(2, 65), ''`, s.id)
	f.do("PUT", s.path+"/share", "").problem(409, "sandbox_limit")
	f.do("DELETE", "/v1/sandboxes/"+s.id, "").expect(204)
	f.do("POST", s.path+"/links", "").problem(409, "wrong_state")
}

func TestASandboxSeesNoCredentialOfThePlatform(t *testing.T) {
	f := newFixture(t, overHTTPS)
	s := f.service("")
	_, link := s.link(f.client, "")
	token := f.token("")
	for name, got := range map[string]seen{
		"key":   s.get("/", f.bearer()...).seen(),
		"token": s.get("/", token.bearer()...).seen(),
		"link":  s.get("/"+link, "Referer", s.origin+"/"+link).seen(),
		"cookies": s.get("/", "Cookie", "__Host-"+link[1:]+"; glovebox_session=gb_s", "Cookie", "__Host-glovebox_session=gb_s",
			"Glovebox-Actor", "gb_", "X-API-Key", f.key).seen(),
		"headers": f.do("GET", "/", "", "Glovebox-Sandbox", s.id, "Glovebox-Port", s.port, "Glovebox-Authorization", "Bearer "+token.key).seen(),
	} {
		assert.NotRegexp(t, `(?i)glovebox|gbl?_|authorization|cookie|(?-i:eyJ)`, fmt.Sprint(got), name)
	}

	got := s.get("/a%2Fb//c?x=%zz;y&"+link[1:]+"&z", "Authorization", "Bearer a.b.c", "Glovebox-Authorization", "Bearer "+f.key,
		"Cookie", "a=1; glovebox_link=2; b=3", "X-Forwarded-For", "203.0.113.9", "Connection", "Upgrade", "Upgrade", "h2c").seen()
	assert.Equal(t, "/a%2Fb//c?x=%zz;y&z", got.URI)
	assert.Equal(t, s.host(), got.Host)
	assert.Subset(t, got.Header, http.Header{
		"Authorization": {"Bearer a.b.c"}, "Cookie": {"a=1; b=3"}, "X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Proto": {"https"},
	})
	assert.NotContains(t, got.Header, "Upgrade")
}

func TestAnAnswerActsOnlyOnItsOwnHost(t *testing.T) {
	f := newFixture(t, overHTTPS)
	s := f.service("")
	target := "/headers?" + url.Values{
		"Set-Cookie":      {"domain=1; dOmain =example.net; Path=/;Domain=.example.net", "__Host-glovebox_link=x; Secure", "=glovebox_session=x"},
		"Clear-Site-Data": {`"*"`}, "Cache-Control": {"max-age=60"}, "Content-Type": {"text/html"},
		"Content-Security-Policy": {"default-src *"}, "Access-Control-Allow-Origin": {"*"}, "Service-Worker-Allowed": {"/"},
	}.Encode()

	own := s.get(target, f.bearer()...).expect(200).header
	assert.Subset(t, own, http.Header{
		"Set-Cookie": {"domain=1; Path=/"}, "Cache-Control": {"max-age=60"}, "Content-Security-Policy": {"default-src *"},
		"Access-Control-Allow-Origin": {"*"},
	})
	assert.NotContains(t, own, "Clear-Site-Data")

	routed := f.do("GET", target, "", "Glovebox-Sandbox", s.id, "Glovebox-Port", s.port).expect(200).header
	assert.Subset(t, routed, http.Header{
		"Glovebox-Set-Cookie": {"domain=1; Path=/"}, "Cache-Control": {"no-store"}, "X-Content-Type-Options": {"nosniff"},
		"Content-Security-Policy": {"sandbox; default-src 'none'"},
	})
	for _, name := range []string{"Set-Cookie", "Clear-Site-Data", "Access-Control-Allow-Origin", "Service-Worker-Allowed"} {
		assert.NotContains(t, routed, name)
	}

	request := s.request("GET", "/hints", nil, f.bearer()...)
	response, err := httpClient.Do(request.WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { return fmt.Errorf("an early hint came: %v", header) },
	})))
	require.NoError(t, err)
	assert.Equal(t, "early=1", response.Header.Get("Set-Cookie"))
	require.NoError(t, response.Body.Close())
}

func TestALinkWorksInABrowser(t *testing.T) {
	f := newFixture(t, overHTTPS)
	s := f.service("")
	path, link := s.link(f.client, `{"ttl_seconds": 3600}`)
	opened := s.get("//example.com/page"+link+"&tab=2", "Sec-Fetch-Mode", "navigate").expect(303)
	assert.Equal(t, s.origin+"//example.com/page?tab=2", opened.header.Get("Location"))
	cookie := "__Host-" + link[1:]
	assert.Equal(t, cookie+"; Path=/; HttpOnly; Secure; SameSite=None; Partitioned", opened.header.Get("Set-Cookie"))

	s.get("/", "Cookie", cookie, "Sec-Fetch-Site", "same-origin").expect(200)
	s.get("/", "Cookie", cookie, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate").expect(200)
	s.get("/", "Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "cors").problem(403, "forbidden")
	s.get("/", "Cookie", cookie, "Origin", "https://80-other.example.net").problem(403, "forbidden")
	assert.Equal(t, 403, s.open("POST", "/", nil, "Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "navigate").StatusCode)

	// It fits this port alone.
	f.port(s.id, closedPort).get("/"+link).problem(401, "unauthenticated")
	other, _ := f.sandbox("")
	f.port(other, s.port).get("/"+link).problem(401, "unauthenticated")
	client{t: t, url: f.url, key: link[strings.Index(link, "=")+1:]}.do("GET", "/v1/me", "").problem(401, "unauthenticated")
	f.do("DELETE", strings.Replace(path, "/ports/"+s.port, "/ports/"+closedPort, 1), "").problem(404, "not_found")

	listed := f.do("GET", s.path+"/links", "")
	assert.Len(t, listed.column("id"), 1)
	assert.NotContains(t, listed.body, "gbl_")
	f.token(`{"ttl_seconds": 600}`).do("POST", s.path+"/links", `{"ttl_seconds": 3600}`).problem(403, "forbidden")
	repeat := func() string { return f.do("POST", s.path+"/links", "", "Idempotency-Key", "once").expect(201).body }
	assert.Equal(t, repeat(), repeat())
	f.do("DELETE", path, "").expect(204)
	assert.Contains(t, s.get("/", "Cookie", cookie).problem(401, "unauthenticated"), "revoked")
}

func TestStreamsFlowUntilAccessEnds(t *testing.T) {
	f := newFixture(t, onlyNotified)
	elsewhere := f.client
	elsewhere.url = f.startGateway()
	f.awaitListeners(2)
	ceiling := "/v1/admin/tenants/" + f.tenantID + "/ceiling"
	// Each gives access, and returns its query and how to end it at another gateway. The suspension comes last.
	for _, tc := range []struct {
		name string
		give func(s service) (query string, end func())
	}{
		{"a revoked link", func(s service) (string, func()) {
			path, link := s.link(f.client, "")
			return link, func() { elsewhere.do("DELETE", path, "").expect(204) }
		}},
		{"an expired link", func(s service) (string, func()) {
			path, link := s.link(f.client, "")
			return link, func() {
				f.sql(`UPDATE tokens SET expires_at = now() WHERE id = $1`, path[strings.LastIndex(path, "/")+1:])
			}
		}},
		{"a revoked maker", func(s service) (string, func()) {
			maker := f.token("")
			_, link := s.link(maker, "")
			return link, func() { elsewhere.do("DELETE", maker.tokenPath(), "").expect(204) }
		}},
		{"a port made private", func(s service) (string, func()) {
			s.get("/").expect(401)
			elsewhere.do("PUT", s.path+"/share", "").expect(200)
			require.Eventually(t, func() bool { return s.get("/").status == 200 }, patience, tick)
			return "", func() { elsewhere.do("DELETE", s.path+"/share", "").expect(204) }
		}},
		{"a lowered ceiling", func(s service) (string, func()) {
			f.do("PUT", s.path+"/share", "").expect(200)
			return "", func() {
				f.admin.do("PUT", ceiling, `{"public_ports": false}`).expect(200)
				f.do("PUT", s.path+"/share", "").problem(403, "policy_denied")
				assert.Equal(t, false, f.do("GET", s.path, "").object()["public"])
			}
		}},
		{"a suspended tenant", func(s service) (string, func()) {
			f.admin.do("PUT", ceiling, `{}`).expect(200)
			f.do("PUT", s.path+"/share", "").expect(200)
			return "", func() { f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/suspend", "").expect(200) }
		}},
	} {
		s := f.service("")
		query, end := tc.give(s)
		events := bufio.NewReader(s.open("GET", "/events"+query, nil).Body)
		first, _ := events.ReadString('\n')
		require.Equal(t, "data: first\n", first, tc.name)
		socket := s.socket("/socket" + query)
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte("echo")))
		_, echo, _ := socket.Read(t.Context())
		require.Equal(t, "echo", string(echo), tc.name)

		end()
		_, err := io.ReadAll(events)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, tc.name)
		_, _, err = socket.Read(t.Context())
		require.Error(t, err, tc.name)
		assert.Contains(t, []int{401, 403}, s.get("/"+query).status, tc.name)
	}
}

func TestBodiesStreamBothWaysAtOnce(t *testing.T) {
	f := newFixture(t)
	body, send := io.Pipe()
	go func() { _, _ = io.WriteString(send, "one\n") }()
	lines := bufio.NewScanner(f.service("").open("POST", "/lines", body, f.bearer()...).Body)
	require.True(t, lines.Scan())
	assert.Equal(t, "ONE", lines.Text())
	_, _ = io.WriteString(send, "two\n")
	require.True(t, lines.Scan())
	assert.Equal(t, "TWO", lines.Text())
	require.NoError(t, send.Close())
	assert.False(t, lines.Scan())
	assert.NoError(t, lines.Err())
}

func TestARequestWakesASandboxThatAllowsIt(t *testing.T) {
	f := newFixture(t)
	for sandbox, status := range map[string]int{`{"auto_resume": true}`: 200, "": 409} {
		s := f.service(sandbox)
		f.do("PUT", s.path+"/share", "").expect(200)
		f.do("POST", "/v1/sandboxes/"+s.id+"/pause", "").expect(200)
		f.port(s.id, closedPort).get("/").expect(401)
		assert.Equal(t, "paused", f.do("GET", "/v1/sandboxes/"+s.id, "").text("state"), "a stranger woke it")
		s.get("/").expect(status)
	}
}

func TestVisitorsAreLimitedApartFromTheTenant(t *testing.T) {
	f := newFixture(t)
	s := f.service("")
	f.do("PUT", s.path+"/share", "").expect(200)
	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/quota", `{"requests_per_second": 1}`).expect(200)
	require.Eventually(t, func() bool { return s.get("/").status == 429 }, patience, tick)
	f.do("DELETE", s.path+"/share", "").expect(204)
	require.Eventually(t, func() bool { return s.get("/", f.bearer()...).status == 429 }, patience, tick)
}

func TestServiceURLsNeedNoDatabaseAndAreAuditedInSummary(t *testing.T) {
	f := newFixture(t, onlyNotified)
	f.awaitListeners(1)
	public, private := f.service(""), f.service("")
	f.do("PUT", public.path+"/share", "").expect(200)
	_, link := private.link(f.client, "")
	visit := func() bool {
		return public.get("/hidden").status == 200 && private.get("/"+link).status == 200 && private.get("/", f.bearer()...).status == 200
	}
	rename := func(from, to string) {
		for _, table := range []string{"api_keys", "tokens", "sandboxes", "public_ports"} {
			f.sql("ALTER TABLE " + from + table + " RENAME TO " + to + table)
		}
	}
	require.Eventually(t, func() bool {
		visit() // The notice of the share may still be on its way.
		rename("", "hidden_")
		defer rename("hidden_", "")
		return visit()
	}, patience, tick)

	const flood = 60
	const events = `audit_events WHERE action = 'port.request' AND sandbox_id = $1 AND actor = 'anonymous' AND outcome = 'succeeded'`
	for range flood {
		public.get("/hidden").expect(200)
	}
	assert.Less(t, f.count(events, public.id), flood)
	assert.NotZero(t, f.count(events, public.id))
	assert.Zero(t, f.count(`audit_events WHERE details::text ~ 'hidden|gbl_'`))
}
