package gateway_test

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/auth"
)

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

// holder returns a client with the key or token that an answer holds.
func (c client) holder(made answer) client {
	c.t.Helper()
	return client{t: c.t, url: c.url, key: made.expect(201).text("key") + made.text("token")}
}

func in(wait time.Duration) string { return time.Now().Add(wait).UTC().Format(time.RFC3339) }

func TestNobodyMakesAKeyWiderOrLongerThanTheirOwn(t *testing.T) {
	f := newFixture(t)
	end := in(time.Hour)
	narrow := f.holder(f.do("POST", "/v1/keys", `{"scopes": ["keys:write", "files:read"], "expires_at": "`+end+`"}`))
	for _, wider := range []string{`{"scopes": ["*"]}`, `{"scopes": ["files:write"]}`, `{"expires_at": "` + in(2*time.Hour) + `"}`} {
		narrow.do("POST", "/v1/keys", wider).problem(403, "forbidden")
	}
	narrow.do("POST", "/v1/keys", `{"expires_at": "`+in(-time.Hour)+`"}`).problem(400, "invalid_request")
	narrow.do("POST", "/v1/keys", `{"expires_at": "tomorrow"}`).problem(400, "invalid_request")
	inherited := narrow.do("POST", "/v1/keys", "").expect(201)
	assert.Equal(t, end, inherited.text("expires_at"))
	assert.Equal(t, []any{"keys:write", "files:read"}, inherited.object()["scopes"])

	wide := "/v1/keys/" + f.do("POST", "/v1/keys", "").expect(201).text("id")
	narrow.do("POST", wide+"/rotate", "").problem(403, "forbidden")
	narrow.do("DELETE", wide, "").problem(403, "forbidden")
	lasting := "/v1/keys/" + f.do("POST", "/v1/keys", `{"scopes": ["files:read"]}`).expect(201).text("id")
	assert.Equal(t, end, narrow.do("POST", lasting+"/rotate", "").expect(201).text("expires_at"))

	f.token("").do("POST", "/v1/keys", "").problem(403, "forbidden")
	passing := f.holder(f.admin.do("POST", "/v1/admin/keys", `{"expires_at": "`+end+`"}`))
	assert.Equal(t, end, passing.do("POST", "/v1/admin/tenants/"+f.tenantID+"/keys", "").expect(201).text("expires_at"))
}

func TestKeyRotation(t *testing.T) {
	f := newFixture(t)
	made := f.do("POST", "/v1/keys", `{"name": "ci"}`)
	old, rotate := f.holder(made), "/v1/keys/"+made.text("id")+"/rotate"
	next := old.do("POST", rotate, "", once, "k").expect(201)
	assert.Equal(t, "ci", next.text("name"))
	assert.Nil(t, next.object()["expires_at"])
	assert.Equal(t, next.text("key"), old.do("POST", rotate, "", once, "k").expect(201).text("key"))
	old.do("POST", rotate, "").problem(409, "wrong_state")
	old.do("GET", "/v1/sandboxes", "").expect(200)
	assert.Equal(t, 1, f.count(`api_keys WHERE replaced_by = $1 AND expires_at <= now() + '1 hour'`, next.text("id")))

	current := f.holder(next)
	below := current.token("")
	below.do("GET", "/v1/sandboxes", "").expect(200)
	last := f.holder(current.do("POST", "/v1/keys/"+next.text("id")+"/rotate", `{"overlap_seconds": 0}`))
	assert.Contains(t, current.do("GET", "/v1/sandboxes", "").problem(401, "unauthenticated"), "expired")
	below.do("GET", "/v1/sandboxes", "").problem(401, "unauthenticated")
	last.do("GET", "/v1/sandboxes", "").expect(200)
}

func TestLastUseIsWritten(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.KeyUseInterval = 20 * time.Millisecond })
	made := f.do("POST", "/v1/keys", "")
	lastUse := func() any { return f.do("GET", "/v1/keys", "").column("last_used_at")[0] }
	assert.Nil(t, lastUse())
	f.holder(made).do("GET", "/v1/sandboxes", "").expect(200)
	require.Eventually(t, func() bool { return lastUse() != nil }, patience, tick)
}

const listeners = `pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN access_changed' AND state = 'idle'`

// cutOffDatabase ends every connection to the fixture's database, and lets no other be made.
func (f *fixture) cutOffDatabase() {
	ctx, config := f.t.Context(), f.pool.Config().ConnConfig
	name := config.Database
	config.Database = "postgres"
	outside, err := pgx.ConnectConfig(ctx, config)
	require.NoError(f.t, err)
	defer outside.Close(ctx)
	_, err = outside.Exec(ctx, `ALTER DATABASE `+pgx.Identifier{name}.Sanitize()+` ALLOW_CONNECTIONS false`)
	require.NoError(f.t, err)
	_, err = outside.Exec(ctx, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = $1`, name)
	require.NoError(f.t, err)
}

func TestCommandsNeedNoDatabase(t *testing.T) {
	f := newFixture(t)
	require.Eventually(t, func() bool { return f.count(listeners) == 1 }, patience, tick)
	_, sandbox := f.sandbox("")
	token := f.token("")
	require.Eventually(t, func() bool {
		f.do("GET", sandbox, "") // Renews the cached credentials, should they have expired.
		token.run(sandbox, "cat")
		f.sql(`ALTER TABLE api_keys RENAME TO hidden_keys; ALTER TABLE tokens RENAME TO hidden_tokens;
			 ALTER TABLE sandboxes RENAME TO hidden_sandboxes`)
		defer f.sql(`ALTER TABLE hidden_keys RENAME TO api_keys; ALTER TABLE hidden_tokens RENAME TO tokens;
			 ALTER TABLE hidden_sandboxes RENAME TO sandboxes`)
		return f.do("POST", sandbox+"/exec", `{"command": "cat"}`).status == 200 &&
			token.do("PUT", sandbox+"/files?path=a", "a").status == 204
	}, patience, tick)

	f.cutOffDatabase()
	f.do("GET", sandbox, "").problem(503, "unavailable")
	f.do("GET", "/readyz", "").problem(503, "unavailable")
	f.do("GET", "/healthz", "").expect(200)
}
