package gateway_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/gateway"
)

// statuses waits for answers, and counts them by status.
func statuses(pending []<-chan answer) map[int]int {
	counts := map[int]int{}
	for _, result := range pending {
		counts[(<-result).status]++
	}
	return counts
}

func TestTokensAreLimitedInNumber(t *testing.T) {
	f := newFixture(t)
	first := f.do("POST", "/v1/tokens", "").expect(201)
	holder := client{t: t, url: f.url, key: first.text("token")}
	multiply := func(count int, below bool) {
		f.sql(`INSERT INTO tokens (id, tenant_id, hash, key_id, chain, actor, delegators, scopes, expires_at)
			SELECT new, tenant_id, new::bytea, key_id, CASE WHEN $3 THEN chain END || new, actor, delegators, scopes, expires_at
			FROM tokens, (SELECT md5(random()::text) AS new FROM generate_series(1, $2)) made WHERE id = $1`, first.text("id"), count, below)
	}
	race := func(maker client) map[int]int {
		var pending []<-chan answer
		for range 6 {
			pending = append(pending, maker.start("POST", "/v1/tokens", ""))
		}
		return statuses(pending)
	}

	multiply(497, true)
	assert.Equal(t, map[int]int{201: 2, 409: 4}, race(holder))
	multiply(9497, false)
	assert.Equal(t, map[int]int{201: 3, 409: 3}, race(f.client))
	assert.Contains(t, f.do("POST", "/v1/tokens", "").problem(409, "tenant_limit"), "10000")
	f.newKey(f.newTenant(), nil).do("POST", "/v1/tokens", "").expect(201)
	f.do("DELETE", "/v1/tokens/"+first.text("id"), "").expect(204)
	assert.Equal(t, map[int]int{201: 6}, race(f.client))
}

func TestWrongPasswordsLockOutOnlyStrangers(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) {
		config.REST.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	f.addUser("a@example.com", f.tenantID, "viewer")
	try := func(source, password string) int {
		body := fmt.Sprintf(`{"email": "a@example.com", "password": %q}`, password)
		return client{t: t, url: f.url}.do("POST", "/v1/sign-in", body, "X-Forwarded-For", source).status
	}

	assert.Equal(t, 401, try("2001:db8::1", "wrong"))
	f.sql(`UPDATE password_attempts SET attempts = 10`)
	assert.Equal(t, 429, try("2001:db8::2", password), "a /64 is one source")
	assert.Equal(t, 201, try("192.0.2.1", password))

	f.sql(`UPDATE password_attempts SET attempts = 99 WHERE source = ''`)
	assert.Equal(t, 401, try("192.0.2.2", "wrong"))
	assert.Equal(t, 429, try("192.0.2.3", password), "guessing from many sources is bounded")
	assert.Equal(t, 201, try("192.0.2.1", password))
	assert.Equal(t, 429, try("192.0.2.4", "wrong"), "the user's sign-in gives strangers no new tries")
}
