package gateway_test

import (
	"bufio"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	auditEvents    = "/v1/audit-events"
	anyAuditEvents = "/v1/admin/audit-events"
)

// newest returns the first event of a list.
func (c client) newest(path string) object {
	c.t.Helper()
	items := c.do("GET", path, "").expect(200).object()["items"].([]any)
	require.NotEmpty(c.t, items, path)
	return items[0].(object)
}

// firstLine reads no further than the start of a stream.
func (c client) firstLine(path string, headers ...string) answer {
	response, err := c.open("GET", path, nil, headers...)
	require.NoError(c.t, err)
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(c.t, err)
	return answer{t: c.t, status: response.StatusCode, header: response.Header, body: line}
}

func TestEventsHoldWhatWasDoneAndNoData(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) {
		config.REST.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	id, sandbox := f.sandbox(`{"env": {"A": "hidden"}}`)
	f.do("POST", sandbox+"/exec", `{"command": "cat", "user": "root", "stdin": "hidden", "env": {"A": "hidden"}}`,
		"traceparent", "00-"+traceID+"-00f067aa0ba902b7-01", "X-Forwarded-For", "192.0.2.1, 192.0.2.2").expect(200)
	event := f.newest(auditEvents + "?trace_id=" + traceID)
	assert.Subset(t, event, object{"action": "command.exec", "outcome": "succeeded", "sandbox": id, "source_address": "192.0.2.2"})
	assert.Subset(t, event["details"], object{"command": "cat", "user": "root", "exit_code": 0.0})
	assert.Equal(t, id, f.newest(auditEvents + "?action=sandbox.create")["sandbox"])

	below := f.token("").token(`{"actor": "planner"}`)
	below.do("POST", sandbox+"/exec", `{"argv": ["cat", "-"]}`).expect(200)
	delegated := f.newest(auditEvents + "?action=command.exec&actor=" + event["actor"].(string))
	assert.Regexp(t, "^token:.*:planner$", delegated["actor"])
	assert.Len(t, delegated["delegators"], 2)
	assert.Equal(t, []any{"cat", "-"}, delegated["details"].(object)["argv"])

	f.do("PUT", sandbox+"/files?path=a%FF", "hidden").expect(204)
	f.do("GET", sandbox+"/files?path=a%FF", "").expect(200)
	for _, action := range []string{"file.upload", "file.download"} {
		query := auditEvents + "?outcome=succeeded&action=" + action
		require.Eventually(t, func() bool { return len(f.do("GET", query, "").column("id")) > 0 }, patience, tick)
		assert.Subset(t, f.newest(query)["details"], object{"path": "a\uFFFD", "path_base64": "Yf8=", "bytes": 6.0})
	}
	f.do("GET", sandbox+"/files?path=%00", "").problem(400, "invalid_request")
	f.newKey(f.tenantID, []string{"files:read"}).do("GET", sandbox, "").problem(403, "forbidden")
	assert.Equal(t, []any{"forbidden", "invalid_request"}, f.do("GET", auditEvents+"?outcome=refused&sandbox="+id, "").column("code"))

	for query, count := range map[string]int{
		"action=file.*": 3, "actor=key:nobody": 0, "action=file.*&actor=" + event["actor"].(string): 3,
		"trace_id=" + traceID + "&since=" + event["time"].(string): 1, "trace_id=" + traceID + "&until=" + event["time"].(string): 0,
	} {
		assert.Len(t, f.do("GET", auditEvents+"?"+query, "").expect(200).column("id"), count, query)
	}
	for _, query := range []string{"since=2026-01-01", "since=2026-02-30T00:00:00Z", "since=2026-01-01T23:59:60Z", "since=", "action=%25"} {
		f.do("GET", auditEvents+"?"+query, "").problem(400, "invalid_request")
	}
	assert.Empty(t, f.newKey(f.newTenant(), nil).do("GET", auditEvents+"?sandbox="+id, "").column("id"))
	assert.Zero(t, f.count(`audit_events e WHERE e::text LIKE '%hidden%'`))

	var paged []any
	whole := f.do("GET", auditEvents, "").column("id")
	for query := "?limit=3"; query != "?limit=3&cursor="; {
		page := f.do("GET", auditEvents+query, "")
		paged, query = append(paged, page.column("id")...), "?limit=3&cursor="+page.text("next_cursor")
	}
	assert.Equal(t, whole, paged)
}

func TestAdminsAndStrangersInTheLogs(t *testing.T) {
	f := newFixture(t)
	tenant := "/v1/admin/tenants/" + f.tenantID
	made := f.admin.do("POST", tenant+"/keys", "").expect(201)
	for _, event := range []object{f.newest(auditEvents), f.admin.newest(anyAuditEvents + "?action=key.*")} {
		assert.Subset(t, event["details"], object{"key": made.text("id"), "tenant": f.tenantID})
	}
	assert.Zero(t, f.count(`audit_events e WHERE strpos(e::text, $1) > 0`, made.text("key")[3:]))

	assert.JSONEq(t, `{"retention_days": null}`, f.do("GET", "/v1/audit-retention", "").body)
	f.admin.do("PUT", tenant+"/audit-retention", `{"retention_days": 0}`).problem(400, "invalid_request")
	for _, setting := range []string{`{"retention_days": 7}`, `{"retention_days": null}`} {
		f.admin.do("PUT", tenant+"/audit-retention", setting).expect(200)
		assert.JSONEq(t, setting, f.do("GET", "/v1/audit-retention", "").body)
	}
	f.admin.do("GET", anyAuditEvents+"?tenant="+f.tenantID, "").expect(200)
	f.admin.do("GET", anyAuditEvents+"?tenant=nobody", "").problem(404, "not_found")

	f.newKey(f.newTenant(), nil).do("POST", tenant+"/keys", "").problem(403, "forbidden")
	for range 100 {
		client{t: t, url: f.url}.do("POST", tenant+"/keys", "", "X-Forwarded-For", "192.0.2.1").problem(401, "unauthenticated")
	}
	assert.Equal(t, "audit.list", f.newest(auditEvents + "?reads=true")["action"], "the admin's read is the last that the tenant's log saw")
	sources := f.admin.do("GET", anyAuditEvents+"?actor=anonymous", "").column("source_address")
	assert.Less(t, len(sources), 100)
	assert.Equal(t, "127.0.0.1", sources[0])
}

func TestSecretGivenInPlaceOfAnIDIsNotRecorded(t *testing.T) {
	f := newFixture(t)
	for route, secret := range map[string]string{"/v1/keys/": f.key, "/v1/tokens/": f.token("").key} {
		f.do("DELETE", route+secret, "").problem(404, "not_found")
		assert.Zero(t, f.count(`audit_events e WHERE strpos(e::text, $1) > 0`, secret), route)
	}
	assert.Equal(t, 2, f.count(`audit_events WHERE outcome = 'refused'`))
}

func TestNoAnswerWithoutItsEvent(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.do("PUT", sandbox+"/files?path=a", "contents").expect(204)
	f.sql(`ALTER TABLE audit_events ADD CONSTRAINT broken CHECK (false) NOT VALID`)
	assert.Contains(t, f.do("POST", sandbox+"/exec", `{"command": "cat"}`).problem(503, "unavailable"), "may have taken effect")
	assert.Contains(t, f.do("PUT", sandbox+"/files?path=a", "other").problem(503, "unavailable"), "not carried out")
	f.do("GET", sandbox+"/files?path=a", "").problem(503, "unavailable")
	f.do("GET", sandbox, "").problem(503, "unavailable")
	f.sql(`ALTER TABLE audit_events DROP CONSTRAINT broken`)
	assert.Equal(t, "contents", f.do("GET", sandbox+"/files?path=a", "").expect(200).body)
}

func TestFloodHidesNoArchiveThatWasPartlyUnpacked(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	for range 25 {
		f.do("PUT", sandbox+"/files/archive", "").problem(400, "invalid_request")
	}
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		problem.Write(w, r, problem.New(problem.InvalidRequest, "the last entry is damaged"))
	})
	f.do("PUT", sandbox+"/files/archive?path=/etc", "entries").problem(400, "invalid_request")
	assert.Equal(t, 1, f.count(`audit_events WHERE details->>'path' = '/etc' AND details->>'bytes' = '7'`))
}

func TestAbandonedCommandLeavesATrace(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	ctx, abandon := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url+sandbox+"/exec", strings.NewReader(`{"command": "sleep 99"}`))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+f.key)
	go httpClient.Do(request) //nolint:errcheck // It is abandoned.
	for _, outcome := range []string{"started", "interrupted"} {
		require.Eventually(t, func() bool {
			return f.count(`audit_events WHERE details->>'command' = 'sleep 99' AND outcome = $1`, outcome) == 1
		}, patience, tick)
		abandon()
	}
	abandon()
}

func TestAbandonedSignUpIsInTheTenantsLog(t *testing.T) {
	f := newFixture(t)
	body := fmt.Sprintf(`{"invitation": %q, "password": %q}`, f.invite("new@example.com", "owner"), password)
	blocker, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	defer blocker.Rollback(t.Context()) //nolint:errcheck // Only its lock matters.
	_, err = blocker.Exec(t.Context(), `SELECT FROM invitations FOR UPDATE`)
	require.NoError(t, err)

	connection, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	_, err = fmt.Fprintf(connection, "POST /v1/sign-up HTTP/1.1\r\nHost: example.com\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		return f.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%CloseInvitation%'`) > 0
	}, patience, tick)
	require.NoError(t, connection.Close())
	require.NoError(t, blocker.Rollback(t.Context()))

	require.Eventually(t, func() bool { return f.count(`audit_events WHERE action = 'session.sign_up'`) > 0 }, patience, tick)
	member := f.do("GET", "/v1/members", "").column("email")
	assert.Equal(t, []any{"new@example.com"}, member)
	assert.Regexp(t, "^user:", f.newest(auditEvents + "?action=session.sign_up")["actor"])
}

func TestCommandCutByRevocationIsNoRefusal(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	arrived := make(chan struct{})
	f.agent.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
	})
	made := f.do("POST", "/v1/keys", "")
	result := f.holder(made).start("POST", sandbox+"/exec", `{"command": "sleep 99"}`)
	<-arrived
	f.do("DELETE", "/v1/keys/"+made.text("id"), "").expect(204)
	<-result
	assert.Equal(t, "interrupted", f.newest(auditEvents + "?action=command.exec")["outcome"])
}

func TestFollowExportAndVerify(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	run := func(command string) {
		f.do("POST", sandbox+"/exec", fmt.Sprintf(`{"command": %q}`, command)).expect(200)
		require.NoError(t, audit.Seal(t.Context(), f.pool, f.tenantID))
	}
	follow := func(query string) (next func() object, stop func() error) {
		response, err := f.open("GET", auditEvents+"/follow?action=command.exec&outcome=succeeded"+query, nil)
		require.NoError(t, err)
		lines := bufio.NewScanner(response.Body)
		next = func() (line object) {
			for line == nil || line["type"] == "keepalive" {
				require.True(t, lines.Scan())
				line = answer{t: t, body: lines.Text()}.object()
			}
			return line
		}
		require.Equal(t, "ready", next()["type"])
		return next, response.Body.Close
	}
	commandOf := func(line object) any { return line["event"].(object)["details"].(object)["command"] }

	run("before")
	next, stop := follow("")
	assert.Equal(t, "started", f.newest(auditEvents + "?action=audit.follow")["outcome"], "a stream is recorded before its first byte")
	run("=1+1")
	line := next()
	assert.Equal(t, "=1+1", commandOf(line))
	require.NoError(t, stop())
	run("missed")
	next, stop = follow("&cursor=" + line["cursor"].(string))
	assert.Equal(t, "missed", commandOf(next()))
	require.NoError(t, stop())
	f.do("GET", auditEvents+"/follow?cursor=9999", "").problem(400, "invalid_request")

	f.sql(`SELECT record_system_event($1, '', 'a.b', 'succeeded', '', '{}') FROM generate_series(1, 600)`, f.tenantID)
	exported := f.do("GET", auditEvents+"/export", "").events()
	require.Greater(t, len(exported), 600)
	for i, event := range exported {
		require.EqualValues(t, i+1, event["sequence"])
		require.NoError(t, spec().Components.Schemas["AuditEvent"].Value.VisitJSON(event))
	}
	rows, err := csv.NewReader(strings.NewReader(f.do("GET", auditEvents+"/export?format=csv&action=command.*&outcome=succeeded", "").body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 4)
	assert.Regexp(t, `^\{"command":"=1\+1"`, rows[2][11])

	anchor := f.do("GET", auditEvents+"/verify", "").expect(200).text("anchor")
	assert.Equal(t, true, f.do("GET", auditEvents+"/verify?anchor="+anchor, "").object()["intact"])
	f.sql(`UPDATE audit_events SET actor = 'nobody' WHERE sequence = 2`)
	fault := f.admin.do("GET", anyAuditEvents+"/verify?tenant="+f.tenantID, "").object()["fault"]
	assert.Subset(t, fault, object{"kind": "changed", "sequence": 2.0, "event": exported[1]["id"]})

	f.sql(`UPDATE audit_logs SET pruned_sequence = 500 WHERE tenant_id = $1`, f.tenantID)
	next, stop = follow("&cursor=100")
	assert.Equal(t, object{"type": "lost", "lost_events": 400.0, "cursor": "500"}, next())
	require.NoError(t, stop())
}
