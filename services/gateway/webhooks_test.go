package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No scheduler runs beside these tests, so nothing is ever sent to this URL.
const newWebhook = `{"url": "https://example.com/hidden", "events": ["sandbox.deleted"], "description": "ci"}`

func TestWebhookSecretIsShownOnce(t *testing.T) {
	f := newFixture(t)
	made := f.do("POST", "/v1/webhooks", newWebhook, "Idempotency-Key", "a").expect(201)
	hook, secret := "/v1/webhooks/"+made.text("id"), made.text("secret")
	require.Regexp(t, "^whsec_.{44}$", secret)
	assert.Equal(t, made.body, f.do("POST", "/v1/webhooks", newWebhook, "Idempotency-Key", "a").body)
	f.newKey(f.tenantID, nil).do("POST", "/v1/webhooks", newWebhook, "Idempotency-Key", "a").problem(422, "idempotency_mismatch")
	assert.NotContains(t, f.do("GET", hook, "").expect(200).body+f.do("GET", "/v1/webhooks", "").expect(200).body, "whsec_")

	rotated := f.do("POST", hook+"/rotate", "", "Idempotency-Key", "b").expect(200).text("secret")
	assert.NotEqual(t, secret, rotated)
	assert.Equal(t, rotated, f.do("POST", hook+"/rotate", "", "Idempotency-Key", "b").text("secret"))
	f.do("POST", "/v1/webhooks", newWebhook, "Idempotency-Key", "a").problem(409, "wrong_state")

	latest := f.do("POST", hook+"/rotate", "", "Idempotency-Key", "c").expect(200).text("secret")
	f.do("POST", hook+"/rotate", "", "Idempotency-Key", "b").problem(409, "wrong_state")
	assert.Equal(t, latest, f.do("POST", hook+"/rotate", "", "Idempotency-Key", "c").expect(200).text("secret"))
	assert.Zero(t, f.count(`idempotent_requests WHERE body IS NOT NULL`))
	assert.Zero(t, f.count(`audit_events e WHERE e::text ~ 'whsec_|hidden'`))
}

func TestWebhookRoutes(t *testing.T) {
	f := newFixture(t)
	hook := "/v1/webhooks/" + f.do("POST", "/v1/webhooks", newWebhook).expect(201).text("id")
	test := f.do("POST", hook+"/test", "").expect(202)
	again := f.do("POST", hook+"/deliveries/"+test.text("id")+"/redeliver", "").expect(202)
	assert.Equal(t, test.text("message_id"), again.text("message_id"))
	assert.Equal(t, []any{again.text("id"), test.text("id")}, f.do("GET", hook+"/deliveries?state=pending", "").column("id"))
	assert.Empty(t, f.do("GET", hook+"/deliveries?state=failed", "").column("id"))

	changed := f.do("PATCH", hook, `{"enabled": false, "description": ""}`).expect(200).object()
	assert.Subset(t, changed, object{"enabled": false, "description": "", "url": "https://example.com/hidden"})
	f.do("POST", hook+"/test", "").problem(409, "wrong_state")
	for _, body := range []string{`{"url": "http://127.0.0.1/"}`, `{"url": "a"}`, `{"events": []}`, `{"events": ["a.b"]}`} {
		f.do("PATCH", hook, body).problem(400, "invalid_request")
	}

	// A webhook is no way around the scopes of reading.
	narrow := f.newKey(f.tenantID, []string{"webhooks:write"})
	assert.Contains(t, narrow.do("POST", "/v1/webhooks", newWebhook).problem(403, "forbidden"), "sandboxes:read")
	assert.Contains(t, narrow.do("PATCH", hook, `{"events": ["audit.event"]}`).problem(403, "forbidden"), "audit:read")
	narrow.do("PATCH", hook, `{"url": "https://example.com/mine"}`).problem(403, "forbidden")

	for range 19 {
		f.do("POST", "/v1/webhooks", newWebhook).expect(201)
	}
	f.do("POST", "/v1/webhooks", newWebhook).problem(409, "tenant_limit")
	f.do("DELETE", hook, "").expect(204)
	f.do("GET", hook+"/deliveries", "").problem(404, "not_found")
}
