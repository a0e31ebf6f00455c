package gateway_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSignInLinks(t *testing.T) {
	f := newFixture(t)
	user := f.addUser("a@example.com", f.tenantID, "viewer")
	newLink := func() string {
		made := f.admin.do("POST", "/v1/admin/users/"+user+"/sign-in-links", "").expect(201)
		assert.Equal(t, f.url+"/app/sign-in#link="+made.text("secret"), made.text("url"))
		return made.text("secret")
	}
	use := func(secret string, headers ...string) <-chan answer {
		return f.anonymous().start("POST", "/v1/sign-in/link", `{"secret": "`+secret+`"}`, headers...)
	}

	replaced, link := newLink(), newLink()
	digits := strings.TrimPrefix(link, "gbo_")
	assert.Zero(t, f.count(`sign_in_links l WHERE strpos(l::text, $1) > 0`, digits))
	(<-use(link, "Origin", "http://other.example.com")).problem(403, "forbidden")
	var signedIn int
	for _, tried := range []<-chan answer{use(link), use(link), use(link), use(link)} {
		if got := <-tried; got.status == 201 {
			signedIn++
			assert.Equal(t, f.tenantID, f.browser(got.cookie()).me("tenant", "id"))
		} else {
			got.problem(401, "unauthenticated")
		}
	}
	assert.Equal(t, 1, signedIn)
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'session.sign_in_link' AND actor = $1 AND tenant_id = $2`, "user:"+user, f.tenantID))
	assert.Zero(t, f.count(`audit_events e WHERE strpos(e::text, $1) > 0`, digits))

	expired := newLink()
	f.sql(`UPDATE sign_in_links SET expires_at = now()`)
	(<-use(expired)).problem(401, "unauthenticated")
	outdated := newLink()
	f.admin.do("PATCH", "/v1/admin/users/"+user, `{"password": "another long password"}`).expect(200)
	for _, secret := range []string{replaced, outdated, link[:20], ""} {
		(<-use(secret)).problem(401, "unauthenticated")
	}
	f.admin.do("POST", "/v1/admin/users/nobody/sign-in-links", "").problem(404, "not_found")
}

func TestAKeyThatExpiresMakesNoSignInLink(t *testing.T) {
	f := newFixture(t)
	user := f.addUser("a@example.com", f.tenantID, "owner")
	passing := f.holder(f.admin.do("POST", "/v1/admin/keys", `{"expires_at": "2999-01-01T00:00:00Z"}`))
	assert.Contains(t, passing.do("POST", "/v1/admin/users/"+user+"/sign-in-links", "").problem(403, "forbidden"), "outlive")
	assert.Zero(t, f.count("sign_in_links"))
}

func TestPagesAndTheAPIShareAListener(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, "/app/", f.anonymous().do("GET", "/", "").expect(302).header.Get("Location"))
	assert.Contains(t, f.anonymous().do("GET", "/app/sandboxes/x", "").expect(200).header.Get("Content-Security-Policy"), "script-src 'self';")
	f.do("POST", "/app/", "").problem(405, "method_not_allowed")
	for _, path := range []string{"/v1/nothing", "/application", "/app/assets/old.js"} {
		f.do("GET", path, "").problem(404, "not_found")
	}

	_, sandbox := f.sandbox("")
	f.do("PUT", sandbox+"/files?path=page.html", "<script>1</script>").expect(204)
	header := f.do("GET", sandbox+"/files?path=page.html", "").expect(200).header
	assert.Equal(t, "application/octet-stream", header.Get("Content-Type"))
	assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
	assert.Contains(t, header.Get("Content-Disposition"), "attachment")
	assert.Equal(t, "default-src 'none'; frame-ancestors 'none'; sandbox", header.Get("Content-Security-Policy"))
}
