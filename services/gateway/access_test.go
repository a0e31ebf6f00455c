package gateway_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/rest"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// requiredBodies are the least that the operations which need a body accept.
var requiredBodies = map[string]string{
	"exec":            `{"command": "cat"}`,
	"startProcess":    `{"command": "cat"}`,
	"rollbackSandbox": `{"snapshot": "a"}`,
	"makeDirectory":   `{"path": "a"}`,
	"moveFile":        `{"source": "a", "destination": "b"}`,
	"createTenant":    `{"name": "a"}`,
}

func TestEveryRouteIsDescribedAndGuarded(t *testing.T) {
	f := newFixture(t)
	stranger := f.newKey(f.newTenant(), nil)
	router, err := rest.NewRouter(f.config.REST, nil)
	require.NoError(t, err)

	var public []string
	walked := 0
	require.NoError(t, chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		walked++
		item := spec().Paths.Value(route)
		require.NotNil(t, item, route)
		operation := item.GetOperation(method)
		require.NotNil(t, operation, "%s %s", method, route)
		scope, _ := operation.Extensions["x-scope"].(string)
		if scope == "" {
			public = append(public, method+" "+route)
			client{t: t, url: f.url}.do(method, route, "").expect(200)
			return nil
		}
		t.Log(operation.OperationID)

		sandboxID, sandbox := f.sandbox("")
		snapshotID := f.do("POST", sandbox+"/snapshots", "").expect(201).text("id")
		keyID := f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/keys", "").expect(201).text("id")
		path := strings.NewReplacer(
			"{sandbox}", sandboxID, "{snapshot}", snapshotID, "{process}", "p", "{tenant}", f.tenantID, "{key}", keyID,
		).Replace(route)
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, "path") != nil {
			path += "?path=a"
		}
		try := func(caller client) answer { return caller.do(method, path, requiredBodies[operation.OperationID]) }

		try(client{t: t, url: f.url}).problem(401, "unauthenticated")
		try(client{t: t, url: f.url, key: auth.Secret{}.Key()}).problem(401, "unauthenticated")
		if scope == string(auth.Admin) {
			try(f.client).problem(403, "forbidden")
			require.Less(t, try(f.admin).status, 300)
			return nil
		}
		try(f.admin).problem(403, "forbidden")

		var others []string
		for _, other := range auth.TenantScopes {
			if string(other) != scope {
				others = append(others, string(other))
			}
		}
		require.Contains(t, try(f.newKey(f.tenantID, others)).problem(403, "forbidden"), scope)

		if strings.Contains(route, "{") {
			try(stranger).problem(404, "not_found")
		} else {
			theirs := try(stranger)
			require.Less(t, theirs.status, 300)
			require.NotContains(t, theirs.body, sandboxID)
		}

		// The declared scope alone is enough: whatever the fakes answer, it is no refusal of the caller or the request.
		f.agent.refuse("disk_full", "the request got through")
		defer f.agent.intercept(nil)
		if own := try(f.newKey(f.tenantID, []string{scope})); own.status >= 300 {
			own.problem(413, "disk_full")
		}
		return nil
	}))

	assert.ElementsMatch(t, []string{"GET /healthz", "GET /readyz", "GET /openapi.json"}, public)
	for _, item := range spec().Paths.Map() {
		walked -= len(item.Operations())
	}
	assert.Zero(t, walked, "the router and the spec have different operations")
}

func TestSpecListsTheScopes(t *testing.T) {
	var scopes []any
	for _, scope := range slices.Concat(auth.TenantScopes, []auth.Scope{auth.All}) {
		scopes = append(scopes, string(scope))
	}
	assert.ElementsMatch(t, scopes, spec().Components.Schemas["Scope"].Value.Enum)
}

func TestKeys(t *testing.T) {
	f := newFixture(t)
	tenantID := f.admin.do("POST", "/v1/admin/tenants", `{"name": "acme"}`).expect(201).text("id")
	f.admin.do("POST", "/v1/admin/tenants", `{"name": "acme"}`).problem(409, "already_exists")
	assert.Equal(t, []any{tenantID, f.tenantID}, f.admin.do("GET", "/v1/admin/tenants", "").column("id"))
	f.admin.do("POST", "/v1/admin/tenants/nobody/keys", "").problem(404, "not_found")

	keys := "/v1/admin/tenants/" + tenantID + "/keys"
	f.admin.do("POST", keys, `{"scopes": ["admin"]}`).problem(400, "invalid_request")
	made := f.admin.do("POST", keys, `{"name": "ci"}`).expect(201)
	key := made.text("key")
	require.Regexp(t, "^gb_[0-9a-f]{40}$", key)
	assert.NotContains(t, f.admin.do("GET", keys, "").expect(200).body, key[3:])

	holder := client{t: t, url: f.url, key: "e2b_" + key[3:]}
	holder.do("GET", "/v1/sandboxes", "").expect(200)
	f.admin.do("DELETE", "/v1/admin/tenants/"+f.tenantID+"/keys/"+made.text("id"), "").problem(404, "not_found")
	f.admin.do("DELETE", keys+"/"+made.text("id"), "").expect(204)
	holder.do("GET", "/v1/sandboxes", "").problem(401, "unauthenticated")
	assert.NotNil(t, f.admin.do("GET", keys, "").column("revoked_at")[0])
}

const listeners = `pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN api_key_changed' AND state = 'idle'`

func TestRevocationReachesAGatewayBeforeItsCacheExpires(t *testing.T) {
	f := newFixture(t)
	const wellBeforeExpiry = 25 * time.Second
	for _, listenerCut := range []bool{false, true} {
		require.Eventually(t, func() bool { return f.count(listeners) == 1 }, patience, tick)
		holder := f.newKey(f.tenantID, nil)
		holder.do("GET", "/v1/sandboxes", "").expect(200)
		if listenerCut {
			f.sql(`SELECT pg_terminate_backend(pid, 60000) FROM ` + listeners)
		}
		f.sql(`UPDATE api_keys SET revoked_at = now()`)
		require.Eventually(t, func() bool { return holder.do("GET", "/v1/sandboxes", "").status == 401 }, wellBeforeExpiry, tick)
	}
}

func TestCommandsNeedNoDatabase(t *testing.T) {
	f := newFixture(t)
	require.Eventually(t, func() bool { return f.count(listeners) == 1 }, patience, tick)
	_, sandbox := f.sandbox("")
	require.Eventually(t, func() bool {
		f.do("GET", sandbox, "") // Renews the cached key, should it have expired.
		f.sql(`ALTER TABLE api_keys RENAME TO hidden_keys; ALTER TABLE sandboxes RENAME TO hidden_sandboxes`)
		defer f.sql(`ALTER TABLE hidden_keys RENAME TO api_keys; ALTER TABLE hidden_sandboxes RENAME TO sandboxes`)
		return f.do("POST", sandbox+"/exec", `{"command": "cat"}`).status == 200 &&
			f.do("PUT", sandbox+"/files?path=a", "a").status == 204
	}, patience, tick)

	f.pool.Close()
	f.do("GET", sandbox, "").problem(503, "unavailable")
	f.do("GET", "/readyz", "").problem(503, "unavailable")
	f.do("GET", "/healthz", "").expect(200)
}
