package gateway_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/secrets"
)

// requireNowhereInTheDatabase looks through every row of every table, for the text and for its bytes.
func (f *fixture) requireNowhereInTheDatabase(text string) {
	rows, _ := f.pool.Query(f.t.Context(), `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f.t, err)
	require.Contains(f.t, tables, "secrets")
	for _, table := range tables {
		require.Zero(f.t, f.count(table+` r WHERE strpos(r::text, $1) + strpos(r::text, $2) > 0`, text, hex.EncodeToString([]byte(text))), table)
	}
}

func TestASecretIsWriteOnly(t *testing.T) {
	f := newFixture(t)
	const value = "never-to-be-seen"
	body := `{"name": "TOKEN", "value": "\ufeff` + value + ` \r\n", "hosts": ["*.Example.com"]}`
	assert.Contains(t, f.do("POST", "/v1/secrets", strings.Replace(body, value, "short   ", 1)).expect(400).body, "fewer than 8 bytes")
	made := f.do("POST", "/v1/secrets", body, "Idempotency-Key", "k").expect(201)
	path := "/v1/secrets/" + made.text("id")
	assert.Equal(t, []any{"*.example.com"}, made.object()["hosts"])
	stored := func() string {
		values, err := secrets.Store{Pool: f.pool, Keys: f.config.Ops.Keys}.Open(t.Context(), f.tenantID, []string{made.text("id")})
		require.NoError(t, err)
		return string(values[0].Bytes)
	}
	assert.Equal(t, value, stored())

	again := f.do("POST", "/v1/secrets", body, "Idempotency-Key", "k").expect(201)
	assert.Equal(t, made.body, again.body)
	answers := []answer{made, f.do("GET", path, "").expect(200), f.do("GET", "/v1/secrets?name=TOKEN", "").expect(200)}
	assert.Empty(t, f.do("GET", "/v1/secrets?name=OTHER", "").column("id"))
	for _, bad := range []struct{ method, path, body, mention string }{
		{"POST", "/v1/secrets", body, "a secret named TOKEN exists"},
		{"POST", "/v1/secrets", `{"name": "` + value + `", "value": "` + value + `", "hosts": ["example.com"]}`, `"name" is malformed`},
		{"POST", "/v1/secrets", `{"name": "A", "value": "` + value + `", "hosts": ["example.com", "*"]}`, "hosts[1] is not valid"},
		{"POST", "/v1/secrets", `{"name": "A", "value": "` + value + `", "hosts": []}`, "hosts"},
		{"PATCH", path, `{"value": "` + value + `\nsecond line"}`, "line break"},
		{"POST", "/v1/secrets", `{"name": "A", "value": "` + value + `", "hosts": ["example.com"], "unbound": true}`, "give either hosts"},
		{"PATCH", path, `{"hosts": []}`, "only a new secret can have none"},
		{"PATCH", path, `{"value": "short"}`, "fewer than 8 bytes"},
		{"PATCH", path, `{"value": "` + strings.Repeat(value, 1000) + `"}`, `"value" is not valid`},
		{"PATCH", path, `{"value": ["` + value + `"]}`, `"value" is not valid`},
		{"PATCH", path, `{"value": "` + value, "not valid JSON"},
		{"PATCH", path, `{"hosts": ["a.example.com", "example.org"]}`, "hosts[1] (example.org) is outside the secret's present hosts"},
	} {
		refusal := f.do(bad.method, bad.path, bad.body)
		assert.Contains(t, refusal.text("detail"), bad.mention)
		answers = append(answers, refusal)
	}
	assert.Equal(t, made.body, f.do("GET", path, "").body, "a refused change changes nothing")

	narrowed := f.do("PATCH", path, `{"hosts": ["a.example.com:443"], "description": "CI"}`).expect(200)
	assert.Equal(t, []any{1.0, "CI", value}, []any{narrowed.object()["version"], narrowed.text("description"), stored()})
	f.do("PATCH", path, `{"hosts": ["a.example.com"]}`).problem(403, "forbidden")
	moved := f.do("PATCH", path, `{"hosts": ["example.org"], "value": "`+value+`2"}`).expect(200)
	assert.Equal(t, []any{2.0, made.text("placeholder"), value + "2"}, []any{moved.object()["version"], moved.text("placeholder"), stored()})

	for _, shown := range append(answers, narrowed, moved) {
		assert.NotContains(t, shown.body, value)
	}
	require.NotZero(t, f.count(`audit_events WHERE action = 'secret.update'`))
	f.requireNowhereInTheDatabase(value)

	f.scheduler.refuse(problem.Unavailable, "a host is down")
	assert.Contains(t, f.do("DELETE", path, "").problem(503, "unavailable"), "the change is recorded")
	f.do("GET", path, "").problem(404, "not_found")
}

func TestProfilesAndTheCeilingThroughTheAPI(t *testing.T) {
	f := newFixture(t)
	create := func(caller client, base, name, policy string) answer {
		return caller.do("POST", base, `{"name": "`+name+`", "policy": `+policy+`}`)
	}
	const own, shared = "/v1/profiles", "/v1/admin/profiles"
	ceiling := "/v1/admin/tenants/" + f.tenantID + "/ceiling"
	f.do("POST", "/v1/secrets", `{"name": "TOKEN", "value": "long enough", "hosts": ["example.com"]}`).expect(201)

	packages := create(f.admin, shared, "packages", `{"network": {"allow": ["Mirror.example.com"]}}`).expect(201).text("id")
	assert.Contains(t, create(f.admin, shared, "keyed", `{"secrets": ["TOKEN"]}`).problem(400, "invalid_request"), "a shared profile has none")
	assert.Equal(t, true, f.do("GET", own+"/"+packages, "").expect(200).object()["shared"])
	f.do("PATCH", own+"/"+packages, `{"policy": {}}`).problem(403, "forbidden")
	f.do("DELETE", own+"/"+packages, "").problem(403, "forbidden")

	base := own + "/" + create(f.client, own, "base", `{"profiles": ["packages"], "secrets": ["TOKEN"]}`).expect(201).text("id")
	top := own + "/" + create(f.client, own, "top", `{"profiles": ["base"]}`).expect(201).text("id")
	assert.Equal(t, []any{"top", "base", "packages"}, f.do("GET", own, "").column("name"))
	assert.Equal(t, []any{"packages"}, f.admin.do("GET", shared, "").column("name"))
	f.admin.do("GET", strings.Replace(base, own, shared, 1), "").problem(404, "not_found")
	create(f.client, own, "base", `{}`).problem(409, "already_exists")
	assert.Contains(t, create(f.admin, shared, "s", `{"profiles": ["base"]}`).problem(400, "invalid_request"), "no such profile")
	assert.Contains(t, create(f.newKey(f.tenantID, []string{"policies:write"}), own, "p", `{"profiles": ["top"]}`).problem(403, "forbidden"), "secrets:use")

	before := f.do("GET", base, "").body
	for policy, mention := range map[string]string{
		`{"profiles": ["top"]}`:                                                  "base > top > base",
		`{"network": {"allow": ["example.com", "*"]}}`:                           `network.allow[1] ("*") opens a whole part`,
		`{"network": {"allow": ["example.com", "exa mple"]}}`:                    `network.allow[1] ("exa mple") is not valid`,
		`{"network": {"allow": ["example.com", 7]}}`:                             "network.allow[1] must be a string or an object",
		`{"network": {"deny": [{"host": "example.com", "method": "GET"}]}}`:      `unknown field "policy.network.deny[0].method"`,
		`{"network": {"ask": [{"host": "example.com", "paths": ["/", false]}]}}`: "network.ask[0].paths[1] is not valid",
		`{"network": {"ask": [{"paths": ["/"]}]}}`:                               "network.ask[0].host is not valid",
		`{"secrets": ["TOKEN", "9"]}`:                                            "secrets[1] is not valid",
	} {
		assert.Contains(t, f.do("PATCH", base, `{"policy": `+policy+`}`).text("detail"), mention)
	}
	assert.Equal(t, before, f.do("GET", base, "").body, "the old policy stays")

	assert.JSONEq(t, `{}`, f.do("GET", "/v1/ceiling", "").expect(200).body)
	f.admin.do("PUT", ceiling, `{"network": {"ask": ["*"]}}`).problem(400, "invalid_request")
	assert.Contains(t, f.admin.do("PUT", ceiling, `{"network": {"deny": ["a b"]}}`).problem(400, "invalid_request"), "network.deny[0]")
	f.admin.do("PUT", "/v1/admin/tenants/absent/ceiling", `{}`).problem(404, "not_found")
	const tight = `{"network": {"allow": [], "max_connections": 4}, "min_isolation": "microvm", "public_ports": false}`
	assert.JSONEq(t, tight, f.admin.do("PUT", ceiling, tight).expect(200).body)
	assert.JSONEq(t, tight, f.do("GET", "/v1/ceiling", "").body)
	create(f.client, own, "p", `{"network": {"allow": ["example.com"]}}`).problem(403, "policy_denied")

	id, path := f.sandbox("")
	f.sql(`UPDATE sandboxes SET policy = '{"profiles": ["top"]}' WHERE id = $1`, id)
	effective := f.do("GET", path+"/policy", "").expect(200).object()
	assert.Equal(t, []any{"packages", "base", "top"}, effective["profiles"])
	assert.Equal(t, object{"allow": []any{"mirror.example.com"}, "max_connections": 4.0}, effective["network"])
	assert.Equal(t, "TOKEN", effective["secrets"].([]any)[0].(object)["env"])
	f.admin.do("PATCH", shared+"/"+packages, `{"policy": {}}`).expect(200)
	changed := f.do("GET", path+"/policy", "").object()
	assert.Empty(t, changed["network"].(object)["allow"])
	assert.Greater(t, changed["version"], effective["version"])

	assert.Contains(t, f.do("DELETE", top, "").problem(409, "wrong_state"), id)
	f.do("DELETE", base, "").problem(409, "wrong_state")
	f.admin.do("DELETE", shared+"/"+packages, "").problem(409, "wrong_state")
	f.do("DELETE", path, "").expect(204)
	f.do("DELETE", top, "").expect(204)
	f.do("DELETE", base, "").expect(204)
	f.admin.do("DELETE", shared+"/"+packages, "").expect(204)
}

func TestTheSchedulerLearnsWhatACallerMayGive(t *testing.T) {
	f := newFixture(t)
	id, path := f.sandbox("")
	requests := make(chan *schedulerv1.UpdateRequest, 1)
	f.scheduler.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		body, err := io.ReadAll(r.Body)
		request := &schedulerv1.UpdateRequest{}
		assert.NoError(t, err)
		assert.NoError(t, proto.Unmarshal(body, request))
		requests <- request
		r.Body = io.NopCloser(bytes.NewReader(body))
		fake.ServeHTTP(w, r)
	})
	const change = `{"network": {}, "secrets": [], "commands": {"deny": ["rm"]}}`
	for name, test := range map[string]struct {
		caller        client
		widen, secret bool
	}{
		"a key":                 {f.client, true, true},
		"a member":              {f.newSession(f.tenantID, "member"), true, true},
		"a narrow key":          {f.newKey(f.tenantID, []string{"sandboxes:write", "secrets:use"}), false, true},
		"a narrow token":        {f.token(`{"scopes": ["sandboxes:write"]}`), false, false},
		"a sandbox's own token": {f.token(`{"sandboxes": ["` + id + `"]}`), false, false},
		"the same, with a star": {f.token(`{"sandboxes": ["` + id + `"], "scopes": ["*"]}`), false, false},
	} {
		test.caller.do("PATCH", path, change).expect(200)
		request := <-requests
		assert.Equal(t, []bool{test.widen, test.secret}, []bool{request.GetCaller().GetMayWiden(), request.GetCaller().GetMayUseSecrets()}, name)
		assert.JSONEq(t, change, string(request.GetPolicy()))
	}
	f.do("POST", "/v1/tokens", `{"sandboxes": ["`+id+`"], "scopes": ["sandboxes:widen"]}`).problem(403, "forbidden")
}
