package gateway_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// invite returns a new invitation's secret.
func (c client) invite(email, role string) string {
	c.t.Helper()
	return c.do("POST", "/v1/invitations", `{"email": "`+email+`", "role": "`+role+`"}`).expect(201).text("secret")
}

func (c client) signUp(invitation string) answer {
	c.t.Helper()
	return c.anonymous().do("POST", "/v1/sign-up", `{"invitation": "`+invitation+`", "password": "`+password+`"}`)
}

func (c client) accept(invitation string) answer {
	c.t.Helper()
	return c.do("POST", "/v1/me/memberships", `{"invitation": "`+invitation+`"}`)
}

func TestRolesMapToScopes(t *testing.T) {
	f := newFixture(t)
	for role, want := range map[string][3]bool{
		"owner": {true, true, true}, "member": {true, false, false}, "approver": {false, true, false}, "viewer": {},
	} {
		held := map[any]bool{}
		for _, scope := range f.newSession(f.tenantID, role).me("scopes").([]any) {
			held[scope] = true
		}
		assert.Equal(t, want, [3]bool{held["commands:write"], held["approvals:decide"], held["members:write"]}, role)
		assert.Equal(t, role == "owner", held["keys:write"], role)
		assert.True(t, held["sandboxes:read"], role)
	}
}

func TestInvitations(t *testing.T) {
	f := newFixture(t)
	invitation := f.invite("New@example.com", "approver")
	newcomer := f.browser(f.signUp(invitation).expect(201).cookie())
	assert.Equal(t, f.tenantID, newcomer.me("tenant", "id"))
	assert.Equal(t, []any{"new@example.com"}, f.do("GET", "/v1/members", "").column("email"))
	f.signUp(invitation).problem(404, "not_found")
	newcomer.accept(f.invite("new@example.com", "owner")).problem(409, "already_exists")
	f.signUp(f.invite("new@example.com", "owner")).problem(409, "already_exists")

	otherID := f.newTenant()
	other := f.newKey(otherID, nil)
	newcomer.accept(other.invite("else@example.com", "owner")).problem(403, "forbidden")
	newcomer.accept(other.invite("new@example.com", "viewer")).expect(200)
	assert.Len(t, newcomer.me("session", "memberships"), 2)
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'invitation.accept' AND tenant_id = $1`, otherID))

	withdrawn := f.do("POST", "/v1/invitations", `{"email": "b@example.com", "role": "viewer"}`).expect(201)
	f.do("DELETE", "/v1/invitations/"+withdrawn.text("id"), "").expect(204)
	f.signUp(withdrawn.text("secret")).problem(404, "not_found")

	key := f.do("POST", "/v1/keys", "")
	orphaned := f.holder(key).invite("c@example.com", "owner")
	f.do("DELETE", "/v1/keys/"+key.text("id"), "").expect(204)
	f.signUp(orphaned).problem(404, "not_found")

	late := f.invite("d@example.com", "viewer")
	f.sql(`UPDATE invitations SET expires_at = now()`)
	f.signUp(late).problem(404, "not_found")
	assert.Empty(t, f.do("GET", "/v1/invitations", "").column("id"))
}

func TestNobodyGrantsARoleWiderOrLongerThanTheirOwn(t *testing.T) {
	f := newFixture(t)
	owner, viewer := f.addUser("o@example.com", f.tenantID, "owner"), f.addUser("v@example.com", f.tenantID, "viewer")
	narrow := f.newKey(f.tenantID, append([]string{"members:write"}, viewerScopes...))
	passing := f.holder(f.do("POST", "/v1/keys", `{"expires_at": "`+in(time.Hour)+`"}`))
	for _, caller := range []client{narrow, passing, f.token("")} {
		caller.do("POST", "/v1/invitations", `{"email": "a@example.com", "role": "member"}`).problem(403, "forbidden")
		caller.do("PUT", "/v1/members/"+viewer, `{"role": "member"}`).problem(403, "forbidden")
	}
	narrow.do("DELETE", "/v1/members/"+owner, "").problem(403, "forbidden")
	f.holder(f.admin.do("POST", "/v1/admin/keys", `{"expires_at": "`+in(time.Hour)+`"}`)).
		do("POST", "/v1/admin/users", `{"email": "a@example.com", "admin": true}`).problem(403, "forbidden")
}

func TestAnOwnerCannotTakeOverAnotherTenantsUser(t *testing.T) {
	f := newFixture(t)
	owner, otherID := f.newSession(f.tenantID, "owner"), f.newTenant()

	// Not one who exists.
	theirs := f.addUser("theirs@example.com", otherID, "owner")
	owner.do("PUT", "/v1/members/"+theirs, `{"role": "viewer"}`).problem(404, "not_found")
	f.anonymous().do("POST", "/v1/sign-up",
		`{"invitation": "`+owner.invite("theirs@example.com", "viewer")+`", "password": "the owner's choice"}`).problem(409, "already_exists")
	f.trySignIn("theirs@example.com", "the owner's choice").expect(401)

	// Nor one to come, by making their account first.
	squatter := f.browser(f.signUp(owner.invite("later@example.com", "viewer")).expect(201).cookie())
	f.newKey(otherID, nil).invite("later@example.com", "owner")
	assert.Len(t, squatter.me("session", "memberships"), 1)
	membership, user := "/v1/admin/tenants/"+otherID+"/members/"+squatter.userID(), "/v1/admin/users/"+squatter.userID()
	f.admin.do("PUT", membership, `{"role": "owner"}`).problem(409, "wrong_state")
	f.admin.do("PATCH", user, `{"admin": true}`).problem(409, "wrong_state")
	f.admin.do("PATCH", user, `{"verified": true}`).expect(200)
	f.admin.do("PUT", membership, `{"role": "owner"}`).expect(200)
}

func TestATenantKeepsAnOwner(t *testing.T) {
	f := newFixture(t)
	var pending []<-chan answer
	owners := []string{f.addUser("a@example.com", f.tenantID, "owner"), f.addUser("b@example.com", f.tenantID, "owner"),
		f.addUser("c@example.com", f.tenantID, "owner")}
	pending = append(pending, f.start("DELETE", "/v1/members/"+owners[0], ""),
		f.start("PUT", "/v1/members/"+owners[1], `{"role": "member"}`), f.admin.start("DELETE", "/v1/admin/users/"+owners[2], ""))
	refused := 0
	for _, result := range pending {
		if got := <-result; got.status >= 300 {
			assert.Contains(t, got.problem(409, "wrong_state"), "last owner")
			refused++
		}
	}
	assert.Equal(t, []int{1, 1}, []int{refused, f.count(`memberships WHERE role = 'owner'`)})
}

func TestAChangeOfMembershipRevokesWhatIsBelowIt(t *testing.T) {
	f := newFixture(t)
	f.addUser("last@example.com", f.tenantID, "owner")
	for method, body := range map[string]string{"PUT": `{"role": "viewer"}`, "DELETE": ""} {
		member := f.newSession(f.tenantID, "owner")
		user := member.userID()
		token, invitation := member.token(`{"scopes": ["files:read"]}`).token(""), member.invite("a@example.com", "owner")
		assert.True(t, token.works())
		assert.Less(t, member.do(method, "/v1/members/"+user, body).status, 300)
		member.browser(member.headers[1]).do("POST", "/v1/sandboxes", "").problem(403, "forbidden")

		f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/members/"+user, `{"role": "owner"}`).expect(200)
		assert.False(t, token.works())
		f.signUp(invitation).problem(404, "not_found")
	}
}
