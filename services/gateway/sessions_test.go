package gateway_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const password = "correct horse battery"

var passwordHash = sync.OnceValues(func() (string, error) { return auth.NewPasswords().Hash(context.Background(), password) })

// addUser makes a user with the usual password, and no tenant if tenantID is empty.
func (f *fixture) addUser(email, tenantID, role string) (id string) {
	hash, err := passwordHash()
	require.NoError(f.t, err)
	id = ids.New()
	f.sql(`INSERT INTO users (id, email, name, verified, password_hash) VALUES ($1, $2, '', true, $3)`, id, email, hash)
	f.sql(`INSERT INTO memberships (tenant_id, user_id, role) SELECT $1, $2, $3 WHERE $1 <> ''`, tenantID, id, role)
	return id
}

// newSession makes a user who is signed in, without the cost of checking a password.
func (f *fixture) newSession(tenantID, role string) client {
	secret := auth.NewSecret()
	f.sql(`INSERT INTO sessions (id, user_id, tenant_id, hash, expires_at) VALUES ($1, $2, nullif($3, ''), $4, now() + '1 hour')`,
		ids.New(), f.addUser(ids.New()+"@example.com", tenantID, role), tenantID, secret.Hash())
	return f.browser("glovebox_session=" + secret.Text("gbs_"))
}

// browser returns a client that sends a session's cookie, and its CSRF token of the moment.
func (c client) browser(cookie string) client {
	c.t.Helper()
	browser := client{t: c.t, url: c.url, headers: []string{"Cookie", cookie}}
	browser.headers = append(browser.headers, "X-CSRF-Token", browser.me("session", "csrf_token").(string))
	return browser
}

func (c client) withoutCSRF() client { return client{t: c.t, url: c.url, headers: c.headers[:2]} }

func (c client) anonymous() client { return client{t: c.t, url: c.url} }

// me returns a field of GET /v1/me.
func (c client) me(path ...string) any {
	c.t.Helper()
	var value any = c.do("GET", "/v1/me", "").expect(200).object()
	for _, name := range path {
		value = value.(object)[name]
	}
	return value
}

func (c client) userID() string { return c.me("session", "user", "id").(string) }

func (c client) turnTo(body string) client {
	c.t.Helper()
	c.do("PUT", "/v1/session/tenant", body).expect(200)
	return c.browser(c.headers[1])
}

// cookie returns the last cookie that the answer sets, as a browser would send it.
func (a answer) cookie() string {
	a.t.Helper()
	all := a.header.Values("Set-Cookie")
	require.NotEmpty(a.t, all, a.body)
	pair, _, _ := strings.Cut(all[len(all)-1], ";")
	return pair
}

func (c client) trySignIn(email, password string, headers ...string) answer {
	c.t.Helper()
	return c.anonymous().do("POST", "/v1/sign-in", `{"email": "`+email+`", "password": "`+password+`"}`, headers...)
}

func (c client) signIn(email string) client {
	c.t.Helper()
	return c.browser(c.trySignIn(email, password).expect(201).cookie())
}

func TestSigningInAndOut(t *testing.T) {
	f := newFixture(t)
	user := f.admin.do("POST", "/v1/admin/users", `{"email": "A@example.com", "password": "`+password+`"}`, once, "k").expect(201).text("id")
	f.admin.do("POST", "/v1/admin/users", `{"email": "a@Example.com"}`).problem(409, "already_exists")
	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/members/"+user, `{"role": "member"}`).expect(200)

	signedIn := f.trySignIn("a@EXAMPLE.com", password).expect(201)
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.Equal(t, []any{true, http.SameSiteStrictMode}, []any{cookie.HttpOnly, cookie.SameSite})
	assert.NotContains(t, signedIn.body, cookie.Value)
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'session.sign_in' AND actor = $1 AND tenant_id = $2`, "user:"+user, f.tenantID))
	assert.Zero(t, f.count(`audit_events WHERE details::text LIKE '%horse%'`))

	browser := f.browser(signedIn.cookie())
	browser.do("POST", "/v1/sandboxes", "").expect(201)
	token := browser.token("")
	assert.Equal(t, []any{"user:" + user}, token.me("delegators"))
	assert.Nil(t, token.me("session"))

	assert.Contains(t, browser.do("DELETE", "/v1/session", "").expect(204).header.Get("Set-Cookie"), "Max-Age=0")
	browser.do("GET", "/v1/me", "").problem(401, "unauthenticated")
	assert.False(t, token.works())
}

func TestASessionCountsAgainstItsTenantsRate(t *testing.T) {
	f := newFixture(t)
	browser := f.newSession(f.tenantID, "viewer")
	f.addUser("a@example.com", f.tenantID, "viewer")
	f.sql(`UPDATE quotas SET requests_per_second = 1`)
	require.Eventually(t, func() bool { return browser.do("GET", "/v1/me", "").status == 429 }, patience, tick)
	f.trySignIn("a@example.com", password).expect(201)
}

func TestCookiesOverHTTPS(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.REST.PublicURL = "https://example.com/" })
	f.addUser("a@example.com", "", "")
	signedIn := f.trySignIn("a@example.com", password, "Origin", "https://example.com").expect(201)
	assert.Regexp(t, `^__Host-glovebox_session=.*; Secure`, signedIn.header.Get("Set-Cookie"))
	f.anonymous().do("GET", "/v1/me", "", "Cookie", signedIn.cookie()).expect(200)
	f.anonymous().do("GET", "/v1/me", "", "Cookie", strings.TrimPrefix(signedIn.cookie(), "__Host-")).expect(401)
}

func TestOnlyASessionsOwnPageCanUseIt(t *testing.T) {
	f := newFixture(t)
	browser := f.newSession(f.tenantID, "owner")
	browser.withoutCSRF().do("POST", "/v1/sandboxes", "").problem(403, "forbidden")
	browser.do("POST", "/v1/sandboxes", "", f.newSession(f.tenantID, "owner").headers[2:]...).problem(403, "forbidden")
	for _, foreign := range [][]string{{"Origin", "https://example.org"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		browser.do("POST", "/v1/sandboxes", "", foreign...).problem(403, "forbidden")
		browser.do("GET", "/v1/me", "", foreign...).problem(403, "forbidden")
		f.trySignIn("a@example.com", password, foreign...).problem(403, "forbidden")
		f.do("GET", "/v1/me", "", foreign...).expect(200)
	}
	browser.do("POST", "/v1/sandboxes", "", "Origin", f.url, "Sec-Fetch-Site", "same-origin").expect(201)
}

func TestWrongPasswordsAreBoundedAndRevealNothing(t *testing.T) {
	f := newFixture(t)
	f.addUser("known@example.com", "", "")
	f.admin.do("POST", "/v1/admin/users", `{"email": "passwordless@example.com"}`).expect(201)
	var details []string
	for _, email := range []string{"known@example.com", "passwordless@example.com", "unknown@example.com"} {
		details = append(details, f.trySignIn(email, "wrong").problem(401, "unauthenticated"))
	}
	assert.Equal(t, []string{details[0], details[0], details[0]}, details)

	f.sql(`UPDATE password_attempts SET attempts = 8`)
	elsewhere := client{t: t, url: f.startGateway()}
	for _, email := range []string{"known@example.com", "unknown@example.com"} {
		statuses := make([]int, 6)
		var group sync.WaitGroup
		for i := range statuses {
			group.Go(func() { statuses[i] = []client{f.client, elsewhere}[i%2].trySignIn(email, "wrong").status })
		}
		group.Wait()
		assert.ElementsMatch(t, []int{401, 401, 429, 429, 429, 429}, statuses)
	}
	assert.Equal(t, "900", f.trySignIn("known@example.com", password).expect(429).header.Get("Retry-After"))
	f.sql(`UPDATE password_attempts SET expires_at = expires_at - $1::interval`, ops.PasswordWindow)
	f.signIn("known@example.com")
}

func TestANewPasswordEndsOtherSessions(t *testing.T) {
	f := newFixture(t)
	user := f.addUser("a@example.com", f.tenantID, "viewer")
	here, there := f.signIn("a@example.com"), f.signIn("a@example.com")
	here.do("PUT", "/v1/me/password", `{"current_password": "wrong", "new_password": "a new long password"}`).problem(403, "forbidden")
	here.do("PUT", "/v1/me/password", `{"current_password": "`+password+`", "new_password": "short"}`).problem(400, "invalid_request")
	here.do("PUT", "/v1/me/password", `{"current_password": "`+password+`", "new_password": "a new long password"}`).expect(204)
	assert.Equal(t, []bool{true, false}, []bool{here.works(), there.works()})
	f.trySignIn("a@example.com", password).expect(401)
	f.trySignIn("a@example.com", "a new long password").expect(201)

	f.admin.do("PATCH", "/v1/admin/users/"+user, `{"password": "`+password+`"}`).expect(200)
	assert.False(t, here.works())
	f.signIn("a@example.com")
}

func TestASessionActsInOneTenantOrAsAnAdmin(t *testing.T) {
	f := newFixture(t)
	second := f.newTenant()
	first := f.newSession(f.tenantID, "owner")
	user := first.userID()
	first.do("PUT", "/v1/session/tenant", `{"tenant": "`+second+`"}`).problem(404, "not_found")
	f.admin.do("PUT", "/v1/admin/tenants/"+second+"/members/"+user, `{"role": "member"}`).expect(200)
	token := first.token("")

	f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/suspend", "").expect(200)
	first.do("GET", "/v1/sandboxes", "").problem(403, "tenant_suspended")
	assert.Equal(t, "suspended", first.me("tenant", "state"))
	turned := first.turnTo(`{"tenant": "` + second + `"}`)
	turned.do("POST", "/v1/sandboxes", "").expect(201)
	first.do("POST", "/v1/sandboxes", "").problem(403, "forbidden") // A page that still shows the first tenant.
	f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/reinstate", "").expect(200)
	assert.Equal(t, f.tenantID, token.me("tenant", "id"))

	f.admin.do("PATCH", "/v1/admin/users/"+user, `{"admin": true}`).expect(200)
	turned.do("GET", "/v1/admin/tenants", "").problem(403, "forbidden")
	admin := turned.turnTo("")
	assert.Equal(t, true, admin.me("admin"))
	assert.Nil(t, admin.do("POST", "/v1/admin/keys", "").expect(201).object()["expires_at"])
	admin.do("PATCH", "/v1/admin/users/"+user, `{"admin": false}`).expect(200)
	admin.do("GET", "/v1/admin/tenants", "").problem(403, "forbidden")
}
