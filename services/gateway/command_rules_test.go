package gateway_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The agent here is a fake, so no command is ever run.

// ruledSandbox makes a sandbox with a policy, which the fake scheduler would not store.
func (f *fixture) ruledSandbox(policy string) (path string) {
	id, path := f.sandbox("")
	f.sql(`UPDATE sandboxes SET policy = $2 WHERE id = $1`, id, policy)
	return path
}

func (c client) run(sandbox, command string, headers ...string) answer {
	c.t.Helper()
	return c.do("POST", sandbox+"/exec", fmt.Sprintf(`{"command": %q}`, command), headers...)
}

// needsApproval returns the id of the approval that a refused command waits for.
func (a answer) needsApproval() string {
	a.t.Helper()
	a.problem(403, "approval_required")
	return a.text("approval")
}

func TestCommandRulesHoldOnEveryWayToRun(t *testing.T) {
	f := newFixture(t)
	sandbox := f.ruledSandbox(`{"commands": {"deny": ["drop -f"], "ask": ["deploy"]}, "monitor": {"commands": {"deny": ["curl"]}}}`)
	f.agent.refuse(guest, "the request got through")
	for _, route := range []string{"/exec", "/processes", "/terminals"} {
		for _, body := range []string{`{"command": "a | sudo drop -vf"}`, `{"argv": ["/bin/drop", "-f"]}`} {
			assert.Contains(t, f.do("POST", sandbox+route, body).problem(403, "policy_denied"), `"drop -f"`)
		}
		f.do("POST", sandbox+route, `{"command": "deploy"}`).needsApproval()
		assert.Equal(t, guest, f.do("POST", sandbox+route, `{"command": "echo 'drop -f'"}`).text("code"))
	}
	assert.Subset(t, f.newest("/v1/approvals"), object{"asks": 3.0, "origin": "rule", "reason": `"deploy" matches the ask rule "deploy"`})
	f.agent.intercept(nil)
	f.do("POST", sandbox+"/exec", `{"command": "drop -f", "dry_run": true}`).problem(403, "policy_denied")
	f.do("POST", sandbox+"/exec", `{"command": "sh", "stdin": "drop -f"}`).needsApproval()
	f.do("POST", sandbox+"/approvals", `{"command": "drop -f", "reason": "a"}`).problem(403, "policy_denied")
	assert.Zero(t, f.agent.commandsRun())

	f.run(sandbox, "curl a").expect(200)
	assert.Subset(t, f.newest(auditEvents + "?action=command.would_block")["details"], object{"command": "curl a", "rule": "curl", "verdict": "deny"})
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'command.would_block'`))

	require.Eventually(t, func() bool {
		f.run(sandbox, "cat") // Renews what is cached, should that have expired.
		f.sql(`ALTER TABLE sandboxes RENAME TO hidden_sandboxes; ALTER TABLE approvals RENAME TO hidden_approvals`)
		defer f.sql(`ALTER TABLE hidden_sandboxes RENAME TO sandboxes; ALTER TABLE hidden_approvals RENAME TO approvals`)
		return f.run(sandbox, "cat").status == 200 && f.run(sandbox, "drop -f").status == 403
	}, patience, tick, "rules need the database")
}

func TestAChangeOfASecretLeavesCommandRulesCached(t *testing.T) {
	f := newFixture(t)
	sandbox, other := f.ruledSandbox(`{"commands": {"deny": ["drop"]}}`), f.newKey(f.newTenant(), nil)
	require.Eventually(t, func() bool {
		f.run(sandbox, "cat") // Renews what is cached, should that have expired.
		made := other.do("POST", "/v1/secrets", `{"name": "A", "value": "long enough", "hosts": ["example.com"]}`)
		other.do("DELETE", "/v1/secrets/"+made.expect(201).text("id"), "").expect(204)
		f.sql(`ALTER TABLE sandboxes RENAME TO hidden_sandboxes`)
		defer f.sql(`ALTER TABLE hidden_sandboxes RENAME TO sandboxes`)
		return f.run(sandbox, "drop").status == 403
	}, patience, tick)
}

func TestAGrantForOnceIsSpentOnce(t *testing.T) {
	f := newFixture(t)
	sandbox, approver := f.ruledSandbox(`{"commands": {"ask": ["deploy"]}}`), f.approver()
	gateways := []client{f.client, {t: t, url: f.startGateway(), key: f.key}}
	id := f.run(sandbox, "deploy").needsApproval()
	approver.decide(id, "once").expect(200)

	for _, another := range []string{`{"command": "deploy a"}`, `{"command": "deploy", "cwd": "/"}`, `{"command": "deploy", "user": "root"}`} {
		assert.NotEqual(t, id, f.do("POST", sandbox+"/exec", another).needsApproval())
	}
	f.run(f.ruledSandbox(`{"commands": {"ask": ["deploy"]}}`), "deploy").needsApproval()
	f.do("POST", sandbox+"/pause", "").expect(200)
	f.run(sandbox, "deploy").problem(409, "sandbox_paused")
	f.do("POST", sandbox+"/resume", "").expect(200)

	var pending []<-chan answer
	for i := range 10 {
		pending = append(pending, gateways[i%2].start("POST", sandbox+"/exec", `{"command": "deploy"}`))
	}
	assert.Equal(t, map[int]int{200: 1, 403: 9}, statuses(pending))
	assert.Equal(t, 1, f.agent.commandsRun())
	assert.Equal(t, "spent", f.stateOf(id))

	// The tries of one request share a grant, and a refusal does not use up their key.
	approver.decide(f.run(sandbox, "deploy", once, "k").needsApproval(), "once").expect(200)
	pending = nil
	for i := range 4 {
		pending = append(pending, gateways[i%2].start("POST", sandbox+"/exec", `{"command": "deploy"}`, once, "k"))
	}
	assert.Equal(t, map[int]int{200: 4}, statuses(pending))
	assert.Equal(t, 2, f.agent.commandsRun())
}

func TestGrantsOfCommands(t *testing.T) {
	f := newFixture(t)
	sandbox, approver := f.ruledSandbox(`{"commands": {"allow": ["cat"], "ask": ["deploy"], "default": "deny"}}`), f.approver()
	elsewhere := client{t: t, url: f.startGateway(), key: f.key}

	assert.Contains(t, elsewhere.run(sandbox, "make").problem(403, "policy_denied"), "no allow rule")
	id := f.ask(sandbox, `"command": "make"`)
	approver.decide(id, "always").expect(200)
	elsewhere.run(sandbox, "make").expect(200)
	elsewhere.run(sandbox, "make").expect(200)
	approver.do("POST", "/v1/approvals/"+id+"/withdraw", "").expect(200)
	elsewhere.run(sandbox, "make").problem(403, "policy_denied")

	id = f.run(sandbox, "deploy").needsApproval()
	approver.do("POST", "/v1/approvals/"+id+"/decision", `{"decision": "timed", "duration_seconds": 3600}`).expect(200)
	elsewhere.run(sandbox, "deploy").expect(200)
	f.sql(`UPDATE approvals SET expires_at = expires_at - interval '1 hour' WHERE id = $1`, id)
	assert.NotEqual(t, id, elsewhere.run(sandbox, "deploy").needsApproval())
	assert.Equal(t, "lapsed", f.stateOf(id))

	waitFor := func(command string) (id string, result <-chan answer) {
		result = elsewhere.start("POST", sandbox+"/exec", fmt.Sprintf(`{"command": %q, "approval_wait_seconds": 100}`, command))
		require.Eventually(t, func() bool { return f.newest("/v1/approvals")["command"] == command }, patience, tick)
		return f.newest("/v1/approvals")["id"].(string), result
	}
	id, result := waitFor("deploy a")
	approver.decide(id, "once").expect(200)
	(<-result).expect(200)
	id, result = waitFor("deploy b")
	approver.decide(id, "deny").expect(200)
	for _, refused := range []answer{<-result, f.run(sandbox, "deploy b")} {
		refused.problem(403, "policy_denied")
		assert.Equal(t, id, refused.text("approval"))
	}
	id, result = waitFor("deploy c")
	f.sql(`UPDATE approvals SET expires_at = now() WHERE id = $1`, id)
	assert.Contains(t, (<-result).problem(403, "policy_denied"), "expired")

	approver.decide(f.ask(sandbox, `"command": "make"`), "always").expect(200)
	pending := f.ask(sandbox, `"command": "make all"`)
	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/ceiling", `{"commands": {"deny": ["make"]}}`).expect(200)
	assert.Contains(t, f.run(sandbox, "make").problem(403, "policy_denied"), "ceiling")
	approver.decide(pending, "always").problem(403, "policy_denied")
}

func TestATerminalWithNoCommandIsJudgedAsItsShell(t *testing.T) {
	f := newFixture(t)
	closed, asking := f.ruledSandbox(`{"commands": {"allow": ["cat"], "default": "deny"}}`), f.ruledSandbox(`{"commands": {"default": "ask"}}`)
	allowing, denying := f.ruledSandbox(`{"commands": {"allow": ["bash"], "default": "deny"}}`), f.ruledSandbox(`{"commands": {"deny": ["@destructive"]}}`)
	f.agent.refuse(guest, "the request got through")
	f.do("POST", closed+"/terminals", "").problem(403, "policy_denied")
	f.approver().decide(f.do("POST", asking+"/terminals", "").needsApproval(), "once").expect(200)
	for _, sandbox := range []string{asking, allowing, denying} {
		assert.Equal(t, guest, f.do("POST", sandbox+"/terminals", "").text("code"))
	}
}
