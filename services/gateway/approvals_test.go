package gateway_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/approvals"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

const anyAsk = `{"host": "example.com", "reason": "a"}`

func init() {
	maps.Copy(walked, map[string]trial{
		"askForApproval": {body: anyAsk}, "listApprovals": {}, "followApprovals": {endless: true}, "getApproval": {},
		"decideApproval": {body: `{"decision": "always"}`}, "withdrawApproval": {refusal: "wrong_state"},
	})
	objects["approval"] = func(s *scene) string { return s.make(s.owner, "/v1/sandboxes/{sandbox}/approvals", anyAsk) }
}

// ask returns the id of the approval that it opens or joins.
func (c client) ask(sandbox, subject string) string {
	c.t.Helper()
	return c.do("POST", sandbox+"/approvals", `{"reason": "a", `+subject+`}`).expect(201).text("id")
}

func (c client) decide(id, decision string) answer {
	c.t.Helper()
	return c.do("POST", "/v1/approvals/"+id+"/decision", `{"decision": "`+decision+`"}`)
}

func (c client) stateOf(id string) string {
	c.t.Helper()
	return c.do("GET", "/v1/approvals/"+id, "").expect(200).text("state")
}

func (f *fixture) approver() client { return f.newKey(f.tenantID, []string{"approvals:decide"}) }

func (f *fixture) isGranted(id string) bool {
	return f.count(`sandboxes WHERE policy_grants @> jsonb_build_array(jsonb_build_object('approval', $1::text))`, id) == 1
}

// trip stands for code in the sandbox that meets a network rule to ask, and returns the newest approval's id.
func (f *fixture) trip(sandboxID, host string) string {
	rule, err := netrules.Parse(host, nil, nil)
	require.NoError(f.t, err)
	require.NoError(f.t, approvals.AskForConnection(f.t.Context(), f.pool, sandboxID, rule))
	return f.newest("/v1/approvals?sandbox=" + sandboxID)["id"].(string)
}

func TestTheLifeOfAnApproval(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	approver := f.approver()
	f.do("POST", "/v1/webhooks", `{"url": "https://example.com/", "events": ["approval.requested", "approval.decided", "approval.ended"]}`).expect(201)

	const reason = "=1+1 <script>'); DROP TABLE approvals; --\n\u001b[2J é"
	body, _ := json.Marshal(object{"host": "API.example.com:443", "methods": []string{"get"}, "reason": reason})
	asked := f.do("POST", sandbox+"/approvals", string(body)).expect(201)
	assert.Subset(t, asked.object(), object{
		"state": "pending", "kind": "network", "host": "api.example.com:443", "methods": []any{"GET"}, "reason": reason, "origin": "request",
	})
	host := asked.text("id")
	repeat := f.do("POST", sandbox+"/approvals", `{"host": "api.example.com:443", "methods": ["GET"], "reason": "b"}`).expect(201)
	assert.Subset(t, repeat.object(), object{"id": host, "asks": 2.0, "reason": reason, "expires_at": asked.text("expires_at")})
	assert.Equal(t, "pending", f.do("GET", "/v1/approvals/"+host+"?wait_seconds=1", "").text("state"))

	// A decision is answered only once the host has it, and can be repeated until then.
	f.scheduler.refuse(problem.Unavailable, "the host does not answer")
	approver.decide(host, "always").problem(503, "unavailable")
	f.do("GET", "/v1/approvals/"+host+"?wait_seconds=1", "").problem(503, "unavailable")
	f.scheduler.intercept(nil)
	assert.Subset(t, approver.decide(host, "always").expect(200).object(), object{"state": "granted", "decision": "always"})
	assert.True(t, f.isGranted(host))
	approver.decide(host, "deny").problem(409, "wrong_state")
	for range 2 {
		assert.Equal(t, "withdrawn", approver.do("POST", "/v1/approvals/"+host+"/withdraw", "").expect(200).text("state"))
	}
	assert.False(t, f.isGranted(host))

	f.do("POST", "/v1/secrets", `{"name": "TOKEN", "value": "a long enough value", "hosts": ["example.com"]}`).expect(201)
	secret := f.ask(sandbox, `"secret": "TOKEN"`)
	waiting := f.start("GET", "/v1/approvals/"+secret+"?wait_seconds=100", "")
	approver.decide(secret, "once").expect(200)
	assert.NotEmpty(t, (<-waiting).expect(200).text("placeholder"))
	other, _ := f.sandbox("")
	require.NoError(t, approvals.NoteSpent(t.Context(), f.pool, other, secret))
	assert.Equal(t, "granted", f.stateOf(secret))
	require.NoError(t, approvals.NoteSpent(t.Context(), f.pool, id, secret))
	assert.Equal(t, "spent", f.stateOf(secret))
	assert.True(t, f.isGranted(secret), "the request that spent it was cut short")
	assert.Equal(t, "spent", approver.do("POST", "/v1/approvals/"+secret+"/withdraw", "").expect(200).text("state"))
	assert.False(t, f.isGranted(secret))

	silent := f.ask(sandbox, `"host": "silent.example.com", "timeout_seconds": 1`)
	assert.Equal(t, "expired", f.do("GET", "/v1/approvals/"+silent+"?wait_seconds=100", "").text("state"))
	approver.decide(silent, "always").problem(409, "wrong_state")
	_, err := approvals.Sweep(t.Context(), f.pool)
	require.NoError(t, err)

	denied := f.trip(id, "denied.example.com:443")
	approver.decide(denied, "deny").expect(200)
	assert.Equal(t, denied, f.trip(id, "denied.example.com:443"), "a rule asks again at once after a denial")
	again, lasting := f.ask(sandbox, `"host": "denied.example.com:443"`), f.ask(sandbox, `"command": "a"`)
	approver.decide(lasting, "always").expect(200)
	f.do("DELETE", sandbox, "").expect(204)
	assert.Equal(t, []string{"cancelled", "lapsed"}, []string{f.stateOf(again), f.stateOf(lasting)})
	f.do("POST", sandbox+"/approvals", anyAsk).problem(409, "wrong_state")
	assert.Equal(t, []any{silent}, f.do("GET", "/v1/approvals?state=expired", "").column("id"))

	require.NoError(t, audit.Seal(t.Context(), f.pool, f.tenantID))
	_, err = webhooks.NewQueue(f.pool).Dispatch(t.Context())
	require.NoError(t, err)
	for eventType, count := range map[string]int{"requested": 6, "decided": 6, "ended": 3} {
		assert.Equal(t, count, f.count(`webhook_deliveries WHERE type = 'approval.' || $1`, eventType), eventType)
	}
	assert.Equal(t, 3, f.count(`audit_events WHERE actor = 'system' AND details->>'reason' = $1`, reason))
	assert.Regexp(t, "^key:", f.newest(auditEvents + "?action=approval.decide&outcome=succeeded&sandbox=" + id)["actor"])

	f.sql(`UPDATE approvals SET created_at = now() - interval '31 days'`)
	_, err = approvals.Sweep(t.Context(), f.pool)
	require.NoError(t, err)
	assert.Zero(t, f.count(`approvals`))
}

func TestSpentGrantsDoNotFillASandbox(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	approver := f.approver()
	for range 70 {
		asked := f.trip(id, "example.com:443")
		approver.decide(asked, "once").expect(200)
		require.NoError(t, approvals.NoteSpent(t.Context(), f.pool, id, asked))
	}
	assert.Equal(t, 65, f.count(`sandboxes, jsonb_array_elements(policy_grants)`))
}

func TestApprovalsThatExpireAtOnceAreBounded(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	f.sql(`INSERT INTO approvals (id, tenant_id, sandbox_id, kind, subject, fingerprint, origin, reason, asked_by, askers, expires_at)
		SELECT 'n' || n, $1, $2, 'command', '{}', '', 'request', '', '', '{}', now() FROM generate_series(1, 100) n`, f.tenantID, id)
	assert.Contains(t, f.do("POST", sandbox+"/approvals", anyAsk).problem(409, "sandbox_limit"), "unanswered")
	f.sql(`UPDATE approvals SET created_at = now() - interval '61 minutes' WHERE id = 'n1'`)
	f.do("POST", sandbox+"/approvals", anyAsk).expect(201)
}

func TestBadAsksAndDecisions(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	for _, subject := range []string{
		`"timeout_seconds": 1`, `"host": "a b"`, `"host": "example.com", "command": "a"`, `"methods": ["GET"]`, `"cwd": "/"`,
		`"command": "a", "argv": ["a"]`, `"secret": "MISSING"`, `"command": "\u0000"`, `"host": "example.com", "paths": ["/\u0000"]`,
	} {
		f.do("POST", sandbox+"/approvals", `{"reason": "a", `+subject+`}`).problem(400, "invalid_request")
	}
	long := strings.Repeat("a", 100_000)
	f.do("POST", sandbox+"/approvals", fmt.Sprintf(`{"reason": "a", "argv": [%q, %[1]q, %[1]q]}`, long)).problem(413, "too_large")

	id, approver := f.ask(sandbox, `"host": "api.example.com"`), f.approver()
	for _, body := range []string{`{}`, `{"decision": "timed"}`, `{"decision": "always", "duration_seconds": 5}`} {
		approver.do("POST", "/v1/approvals/"+id+"/decision", body).problem(400, "invalid_request")
	}

	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/ceiling", `{"network": {"allow": ["example.org"]}}`).expect(200)
	assert.Contains(t, approver.decide(id, "always").problem(403, "policy_denied"), "ceiling")
	assert.Equal(t, "pending", f.stateOf(id))
	assert.False(t, f.isGranted(id))
	f.do("POST", sandbox+"/approvals", anyAsk).problem(403, "policy_denied")
}

func TestTheAskerCannotApprove(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	key := func(maker client) (client, string) {
		made := maker.do("POST", "/v1/keys", "")
		return f.holder(made), "/v1/keys/" + made.text("id") + "/rotate"
	}
	check := func(id string, barred []client, allowed client) {
		t.Helper()
		for i, decider := range barred {
			assert.Contains(t, decider.decide(id, "always").body, "the asker cannot approve", i)
		}
		allowed.decide(id, "always").expect(200)
	}

	asker, rotation := key(f.client)
	sibling, _ := key(f.client)
	minted, _ := key(asker)
	mintedAgain, _ := key(minted)
	invited := f.browser(f.signUp(asker.invite("new@example.com", "approver")).expect(201).cookie())
	id := asker.ask(sandbox, `"command": "by a key"`)
	successor := f.holder(f.do("POST", rotation, ""))
	check(id, []client{asker, asker.token(""), asker.token("").token(""), minted, mintedAgain.token(""), successor, invited}, sibling)
	check(successor.ask(sandbox, `"command": "by a new key"`), []client{asker, minted}, f.client)

	// Whoever gave an agent its token can grant it more, but nothing that the token can make.
	agent := f.token(`{"actor": "agent"}`)
	check(agent.token("").ask(sandbox, `"command": "by a token"`), []client{agent, agent.token("")}, f.client)
	check(agent.ask(sandbox, `"command": "by a token again"`), nil, f.token(""))

	owner := f.newSession(f.tenantID, "owner")
	theirs, _ := key(owner)
	colleague := f.browser(f.signUp(owner.invite("colleague@example.com", "approver")).expect(201).cookie())
	id = owner.ask(sandbox, `"command": "by a user"`)
	require.Equal(t, id, sibling.ask(sandbox, `"command": "by a user"`))
	check(id, []client{owner, owner.token(""), theirs, sibling}, colleague)
	asker.decide(asker.ask(sandbox, `"command": "taken back"`), "deny").expect(200)

	// Code that trips a network rule asks for whoever started something last, and for every token that ever did.
	fresh, path := f.sandbox("")
	run := func(c client) { c.do("POST", path+"/exec", `{"command": "cat"}`).expect(200) }
	check(f.trip(fresh, "a.example.com"), []client{f.client}, f.approver())
	run(f.client) // The owner sets the sandbox up, and hands it over.
	run(agent.token(""))
	id = f.trip(fresh, "b.example.com")
	run(f.client) // An approver may look first, while the code tries again.
	require.Equal(t, id, f.trip(fresh, "b.example.com"))
	check(id, []client{agent}, f.client)
	run(sibling)
	check(f.trip(fresh, "c.example.com"), []client{agent, sibling, sibling.token("")}, owner)

	fresh = agent.do("POST", "/v1/sandboxes", "").expect(201).text("id")
	path = "/v1/sandboxes/" + fresh
	run(sibling)
	check(f.trip(fresh, "a.example.com"), []client{agent, sibling}, owner)
}

func TestApprovalsUnderConcurrency(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	gateways := []string{f.url, f.startGateway()}
	race := func(count int, request func(c client, i int) <-chan answer) map[int]int {
		var pending []<-chan answer
		for i := range count {
			pending = append(pending, request(client{t: t, url: gateways[i%2], key: f.key}, i))
		}
		return statuses(pending)
	}

	assert.Equal(t, map[int]int{201: 8}, race(8, func(c client, _ int) <-chan answer { return c.start("POST", sandbox+"/approvals", anyAsk) }))
	only := f.newest("/v1/approvals")
	assert.Equal(t, 8.0, only["asks"])

	assert.Equal(t, map[int]int{200: 1, 409: 5}, race(6, func(c client, i int) <-chan answer {
		c.key = f.approver().key
		return c.start("POST", fmt.Sprintf("/v1/approvals/%s/decision", only["id"]), `{"decision": "`+[]string{"once", "deny"}[i%2]+`"}`)
	}))

	distinct := func(c client, path string, i int) <-chan answer {
		return c.start("POST", path+"/approvals", fmt.Sprintf(`{"host": "h%d.example.com", "reason": "a"}`, i))
	}
	assert.Equal(t, map[int]int{201: 20, 409: 4}, race(24, func(c client, i int) <-chan answer { return distinct(c, sandbox, i) }))
	f.trip(id, "more.example.com")
	assert.Equal(t, 20, f.count(`approvals WHERE state = 'pending'`))

	f.sql(`INSERT INTO approvals (id, tenant_id, sandbox_id, kind, subject, fingerprint, origin, reason, asked_by, askers, expires_at)
		SELECT 'n' || n, $1, $2, 'command', '{}', '', 'request', '', '', '{}', now() + '1 hour' FROM generate_series(1, 478) n`, f.tenantID, id)
	assert.Equal(t, map[int]int{201: 2, 409: 4}, race(6, func(c client, i int) <-chan answer {
		_, another := f.sandbox("")
		return distinct(c, another, i)
	}))
}

func TestFollowingApprovals(t *testing.T) {
	f := newFixture(t)
	mine, sandbox := f.sandbox("")
	_, other := f.sandbox("")
	limited := f.token(`{"sandboxes": ["` + mine + `"]}`)
	hidden, early := f.ask(other, `"command": "a"`), limited.ask(sandbox, `"command": "a"`)
	assert.Equal(t, []any{early}, limited.do(http.MethodGet, "/v1/approvals", "").column("id"))

	next := limited.lines("/v1/approvals/follow")
	expect := func(id, state string) {
		t.Helper()
		require.NoError(t, audit.Seal(t.Context(), f.pool, f.tenantID))
		assert.Subset(t, next()["approval"], object{"id": id, "state": state})
	}
	expect(early, "pending")
	assert.Equal(t, object{"type": "ready"}, next())
	f.decide(hidden, "deny").expect(200)
	f.decide(early, "once").expect(200)
	expect(early, "granted")
	expect(f.ask(sandbox, `"command": "b"`), "pending")

	f.do("DELETE", limited.tokenPath(), "").expect(204)
	assert.Equal(t, "error", next()["type"])
}
