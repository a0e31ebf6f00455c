package gateway_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/auth"
)

// token returns a client with a new token of c's.
func (c client) token(body string) client {
	c.t.Helper()
	return c.holder(c.do("POST", "/v1/tokens", body))
}

func (c client) jwt() (*jwt.Token, jwt.MapClaims) {
	claims := jwt.MapClaims{}
	parsed, _, err := jwt.NewParser().ParseUnverified(c.key, claims)
	require.NoError(c.t, err)
	return parsed, claims
}

func (c client) tokenPath() string {
	_, claims := c.jwt()
	return "/v1/tokens/" + claims["jti"].(string)
}

func (c client) works() bool { return c.do("GET", "/v1/tokens", "").status == 200 }

func TestATokenIsOnlyEverNarrowerAndShorter(t *testing.T) {
	f := newFixture(t)
	mine, _ := f.sandbox("")
	other, _ := f.sandbox("")
	made := f.do("POST", "/v1/tokens", `{"scopes": ["files:read", "sandboxes:read"], "sandboxes": ["`+mine+`"], "ttl_seconds": 600}`)
	parent := f.holder(made)
	for _, wider := range []string{
		`{"scopes": ["*"]}`, `{"scopes": ["files:write"]}`, `{"ttl_seconds": 600}`, `{"sandboxes": ["` + mine + `", "` + other + `"]}`,
	} {
		parent.do("POST", "/v1/tokens", wider).problem(403, "forbidden")
	}
	child := parent.do("POST", "/v1/tokens", "").expect(201).object()
	for _, field := range []string{"scopes", "sandboxes", "expires_at"} {
		assert.Equal(t, made.object()[field], child[field])
	}

	f.do("POST", "/v1/tokens", `{"scopes": ["keys:write"]}`).problem(403, "forbidden")
	f.do("POST", "/v1/tokens", `{"scopes": ["keys:read"], "sandboxes": ["`+mine+`"]}`).problem(403, "forbidden")
	f.newKey(f.newTenant(), nil).do("POST", "/v1/tokens", `{"sandboxes": ["`+mine+`"]}`).problem(404, "not_found")
	for _, bad := range []string{`{"sandboxes": []}`, `{"scopes": []}`, `{"ttl_seconds": 86401}`, `{"actor": "a\nb"}`} {
		f.do("POST", "/v1/tokens", bad).problem(400, "invalid_request")
	}

	last := f.client
	for range auth.MaxDepth {
		last = last.token("")
	}
	last.do("POST", "/v1/tokens", "").problem(403, "forbidden")
}

func TestALimitedTokenStaysWithItsSandboxes(t *testing.T) {
	f := newFixture(t)
	id, mine := f.sandbox("")
	_, other := f.sandbox("")
	foreign := f.do("POST", other+"/snapshots", "").expect(201).text("id")
	limited := f.token(`{"sandboxes": ["` + id + `"], "actor": "Zoë's coder "}`)

	limited.do("POST", mine+"/exec", `{"command": "cat"}`).expect(200)
	own := limited.do("POST", mine+"/snapshots", "").expect(201).text("id")
	assert.Equal(t, []any{id}, limited.do("GET", "/v1/sandboxes", "").column("id"))
	assert.Equal(t, []any{own}, limited.do("GET", "/v1/snapshots", "").column("id"))
	limited.do("POST", mine+"/rollback", `{"snapshot": "`+own+`"}`).expect(200)
	limited.do("POST", mine+"/rollback", `{"snapshot": "`+foreign+`"}`).problem(404, "not_found")
	limited.do("POST", mine+"/forks", "").problem(403, "forbidden")
	limited.do("POST", "/v1/sandboxes", `{"snapshot": "`+own+`"}`).problem(403, "forbidden")

	// What a wider caller was answered is not replayed to it.
	for path, status := range map[string]int{"/v1/sandboxes": 422, mine + "/forks": 422, other + "/snapshots": 404} {
		f.do("POST", path, "", once, path).expect(201)
		limited.do("POST", path, "", once, path).expect(status)
	}
}

func TestTheChainOfActorsIsAudited(t *testing.T) {
	f := newFixture(t)
	planner := f.do("POST", "/v1/tokens", `{"actor": "planner"}`)
	coder := f.holder(planner).do("POST", "/v1/tokens", `{"actor": "coder"}`)
	f.holder(coder).do("POST", "/v1/sandboxes", "").expect(201)
	assert.Equal(t, "token:"+coder.text("id")+":coder", coder.text("actor"))
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'sandbox.create' AND outcome = 'succeeded' AND actor = $1
		AND delegators = ARRAY['key:' || (SELECT id FROM api_keys WHERE tenant_id = $2), $3]`,
		coder.text("actor"), f.tenantID, planner.text("actor")))
}

func TestRevokingALinkRevokesAllBelow(t *testing.T) {
	f := newFixture(t)
	key := f.do("POST", "/v1/keys", `{"scopes": ["files:read"]}`)
	root := f.holder(key)
	first, sibling := root.token(""), root.token("")
	second := first.token("")
	third := second.token("")
	require.True(t, third.works())
	assert.Len(t, first.do("GET", "/v1/tokens", "").column("id"), 2)

	for _, outsider := range []client{third, sibling, f.newKey(f.tenantID, []string{"files:read"})} {
		outsider.do("DELETE", second.tokenPath(), "").problem(404, "not_found")
	}
	first.do("DELETE", second.tokenPath(), "").expect(204)
	assert.Equal(t, []bool{true, false, false}, []bool{first.works(), second.works(), third.works()})
	assert.Len(t, f.do("GET", "/v1/tokens", "").column("id"), 2)

	sibling.do("DELETE", sibling.tokenPath(), "").expect(204)
	assert.False(t, sibling.works())
	f.do("DELETE", "/v1/keys/"+key.text("id"), "").expect(204)
	assert.False(t, first.works())
}

func TestRepeatedTokenCreationStoresNoSecret(t *testing.T) {
	f := newFixture(t)
	first := f.do("POST", "/v1/tokens", "", once, "k")
	assert.Equal(t, first.body, f.do("POST", "/v1/tokens", "", once, "k").expect(201).body)
	assert.Equal(t, 1, f.count("idempotent_requests WHERE body IS NULL"))
	f.newKey(f.tenantID, nil).do("POST", "/v1/tokens", "", once, "k").problem(422, "idempotency_mismatch")

	f.do("DELETE", "/v1/tokens/"+first.text("id"), "").expect(204)
	assert.False(t, f.holder(f.do("POST", "/v1/tokens", "", once, "k")).works())
}

func TestBadTokens(t *testing.T) {
	f := newFixture(t)
	good := f.token(`{"scopes": ["files:read"]}`)
	require.True(t, good.works())
	parsed, claims := good.jwt()
	var public, private []byte
	var signingKeyID string
	require.NoError(t, f.pool.QueryRow(t.Context(), `SELECT id, public_key, private_key FROM signing_keys`).Scan(&signingKeyID, &public, &private))
	private, sealErr := f.config.Ops.Keys.Open(private, "signing_keys", signingKeyID)
	require.NoError(t, sealErr, "the private key is not stored encrypted")
	ours := ed25519.PrivateKey(private)
	_, foreign, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	sign := func(method jwt.SigningMethod, key, kid any, changes object) string {
		changed := maps.Clone(claims)
		maps.Copy(changed, changes)
		token := jwt.NewWithClaims(method, changed)
		token.Header["kid"] = kid
		signed, err := token.SignedString(key)
		require.NoError(t, err)
		return signed
	}
	kid, parts, eddsa := parsed.Header["kid"], strings.Split(good.key, "."), jwt.SigningMethodEdDSA
	require.True(t, client{t: t, url: f.url, key: sign(eddsa, ours, kid, nil)}.works())
	widened := strings.Split(sign(eddsa, ours, kid, object{"scopes": []string{"*"}}), ".")[1]

	for name, bad := range map[string]string{
		"dots":              "..",
		"not JSON":          base64.RawURLEncoding.EncodeToString([]byte("{")) + "." + parts[1] + "." + parts[2],
		"no signature":      parts[0] + "." + parts[1] + ".",
		"tampered":          parts[0] + "." + widened + "." + parts[2],
		"alg none":          sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, kid, nil),
		"HMAC by public":    sign(jwt.SigningMethodHS256, public, kid, nil),
		"another signer":    sign(eddsa, foreign, kid, nil),
		"unknown kid":       sign(eddsa, ours, "nobody", nil),
		"kid with NUL":      sign(eddsa, ours, "a\x00", nil),
		"kid of other type": sign(eddsa, ours, 7, nil),
		"expired":           sign(eddsa, ours, kid, object{"exp": time.Now().Add(-time.Minute).Unix()}),
		"another issuer":    sign(eddsa, ours, kid, object{"iss": "other"}),
		"no version":        sign(eddsa, ours, kid, object{"ver": 0}),
		"from a stolen key": sign(eddsa, ours, kid, object{"secret": auth.NewSecret().Text("")}),
	} {
		t.Run(name, func(t *testing.T) {
			client{t: t, url: f.url, key: bad}.do("GET", "/v1/tokens", "").problem(401, "unauthenticated")
		})
	}
	later := client{t: t, url: f.url, key: sign(eddsa, ours, kid, object{"ver": 2})}
	assert.Contains(t, later.do("GET", "/v1/tokens", "").problem(503, "unavailable"), "newer Glovebox")
}

func TestSigningKeysRotate(t *testing.T) {
	f := newFixture(t)
	signer := func(c client) any { parsed, _ := c.jwt(); return parsed.Header["kid"] }
	before := f.token("")
	rotated := f.admin.do("POST", "/v1/admin/signing-keys", "").expect(201).text("id")
	after := f.token("")
	assert.Equal(t, rotated, signer(after))

	f.sql(`UPDATE signing_keys SET created_at = created_at - $1::interval`, gateway.DefaultConfig().Ops.SigningKeyLifetime)
	latest := f.token("")
	assert.Equal(t, []any{signer(latest), rotated, signer(before)}, f.admin.do("GET", "/v1/admin/signing-keys", "").column("id"))
	assert.True(t, before.works() && after.works() && latest.works())
	assert.Equal(t, 1, f.count("signing_keys WHERE private_key IS NOT NULL"))

	// Of the two retired keys, only the later one still has a live token that is older than its retirement.
	f.sql(`UPDATE signing_keys SET retired_at = now() - CASE id WHEN $1 THEN interval '2h' ELSE '9h' END WHERE retired_at IS NOT NULL`, rotated)
	f.sql(`UPDATE tokens SET created_at = now() - interval '3h'`)
	f.startGateway()
	require.Eventually(t, func() bool { return f.count("signing_keys") == 2 }, patience, tick)
	assert.True(t, after.works())
}
