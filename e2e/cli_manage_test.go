package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestCLIPolicies(t *testing.T) {
	t.Parallel()
	user := newCLIUser(t)
	tenant := user.tenant.TenantID

	require.Zero(t, user.feed(t, "first-value\r\n", "secrets", "set", "TOKEN", "--host", "api.example.com").code)
	user.write(t, ".env", "TOKEN='second-value'\r\nSHORT=x\r\nOTHER=other-value\r\n")
	user.fails(t, 1, ".env:2: ", "secrets", "import", ".env", "--host", "api.example.com")
	assert.Regexp(t, `\nOTHER +1 .*\nTOKEN +2 .*api.example.com`, user.ok(t, "secrets", "ls"))
	user.ok(t, "secrets", "rm", "OTHER")

	user.write(t, "ceiling.json", `{"network": {"deny": ["*.example.net"]}}`)
	user.ok(t, "admin", "tenants", "ceiling", tenant, "ceiling.json")
	assert.Contains(t, user.ok(t, "policies", "ceiling"), "*.example.net")
	for text, message := range map[string]string{
		"network:\r\n  allow:\r\n    - a.example.com\r\n    - https://b.example.com/x\r\n": "bad.yaml:4: network.allow[1]",
		"# Comment\nnetwork:\n  allow: [a.example.net]\n":                                  "bad.yaml:3: network.allow[0]",
		"network: {}\nmin_isolation: strong\n":                                             "bad.yaml:2: ",
		"network: {}\nprofiles:\n  - nosuch\n":                                             "bad.yaml:3: ",
		"network: {}\nsecrets:\n  - TOKEN\n  - NOSUCH\n":                                   "bad.yaml:4: ",
		"commands:\n  deny:\n    - rm\n    - '@nosuch'\n":                                  "bad.yaml:4: ",
	} {
		user.write(t, "bad.yaml", text)
		user.fails(t, 1, message, "create", "--policy", "bad.yaml")
	}
	user.fails(t, 1, "bad.yaml:", "policies", "set", "careful", "bad.yaml")
	user.write(t, "long.env", "A=1\nLONG="+strings.Repeat("x", 40_000))
	user.fails(t, 1, "long.env:2: ", "create", "--env-file", "long.env")

	user.write(t, "policy.yaml", "network: {allow: [old.example.com]}")
	user.ok(t, "policies", "set", "careful", "policy.yaml")
	user.write(t, "policy.yaml", "\ufeffcommands:\r\n  ask: [whoami] # first\r\n")
	user.ok(t, "policies", "set", "careful", "policy.yaml")
	assert.JSONEq(t, `{"commands": {"ask": ["whoami"]}}`, user.ok(t, "policies", "show", "careful"))
	id := user.ok(t, "create", "--runtime", "gvisor", "--profile", "careful", "--secret", "TOKEN")
	user.ok(t, "update", id, "--allow", "api.example.com:443")
	assert.Regexp(t, `(?s)whoami.*api.example.com:443.*TOKEN`, user.ok(t, "policies", "effective", id))

	token := user.ok(t, "tokens", "create", "--sandbox", id, "--scope", "commands:write,commands:read,approvals:ask,approvals:read", "--actor", "agent")
	agent := user.with(token)
	_, followed := user.start(t, "approvals", "follow", id)
	agent.fails(t, 125, "(approval_required)", "exec", id, "whoami")
	readThrough(t, followed, `["whoami"]`)
	user.ok(t, "approvals", "grant", user.ok(t, "approvals", "ls", "-q", "--state", "pending"))
	assert.Equal(t, "user", agent.ok(t, "exec", id, "whoami"))
	asked := agent.ok(t, "approvals", "ask", id, "--host", "b.example.com", "--reason", "please\r\x1b[2K")
	assert.Contains(t, user.ok(t, "approvals", "deny", asked, "--note", "not today"), `please\r\x1b[2K`)
	agent.fails(t, 1, "denied: not today", "approvals", "wait", asked)
	asked = agent.ok(t, "approvals", "ask", id, "--host", "c.example.com", "--reason", "please")
	user.ok(t, "approvals", "grant", asked, "--for", "1h")
	agent.ok(t, "approvals", "wait", asked)
	assert.Contains(t, user.ok(t, "approvals", "withdraw", asked), "withdrawn")
	user.ok(t, "tokens", "revoke", user.ok(t, "tokens", "ls", "-q"))
	agent.fails(t, 1, "(unauthenticated)", "approvals", "ls")

	assert.Regexp(t, `process.start +refused +approval_required +`+id+` +token:\w+:agent`, user.ok(t, "audit", "ls", "--sandbox", id, "--outcome", "refused", "--since", "1h"))
	assert.Len(t, strings.Fields(user.ok(t, "admin", "audit", "ls", "-q", "--tenant", tenant, "--limit", "2")), 2)
	_, followed = user.start(t, "audit", "follow", "--after", "0", "--action", "token.*")
	readThrough(t, followed, "token.revoke")
	assert.Contains(t, user.ok(t, "audit", "export", "--format", "csv"), `,"secret.create",`)
	assert.Contains(t, user.ok(t, "audit", "verify"), "intact")
	user.ok(t, "rm", id)
	user.ok(t, "policies", "rm", "careful")
}

func TestCLITemplates(t *testing.T) {
	t.Parallel()
	user := newCLIUser(t)
	user.write(t, "app/root.tar", busyboxLayer(t))
	user.write(t, "app/Dockerfile", "FROM scratch\nADD root.tar /\nARG WORD\nENV WORD=$WORD\n")
	user.write(t, "app/.dockerignore", "\ufeffhuge\r\nDockerfile\r\n")
	user.shell(t, "truncate -s 1T app/huge") // The build ends only if this is never sent.
	assert.Equal(t, "app@1", user.ok(t, "templates", "build", "app", "app", "--runtime", "gvisor", "--build-arg", "WORD=built"))
	user.ok(t, "templates", "tag", "app", "1", "stable")
	id := user.ok(t, "create", "--runtime", "gvisor", "-t", "app:stable")
	user.fails(t, 0, "created /built", "exec", "--dry-run", "-u", "root", id, "sh", "-c", ": > /$WORD") // A small root is quick to compare.
	assert.Regexp(t, `\napp .*latest=1,stable=1`, user.ok(t, "templates", "ls"))
	user.ok(t, "templates", "rm", "app:stable")
	assert.Regexp(t, `\n1 .* latest$`, user.ok(t, "templates", "versions", "app"))
	user.ok(t, "templates", "logs", user.ok(t, "templates", "builds", "-q", "app"))

	pool := user.ok(t, "admin", "pools", "create", "app", "-q", "--tenant", user.tenant.TenantID, "--runtime", "gvisor", "--minimum", "0")
	assert.Contains(t, user.ok(t, "admin", "pools", "ls"), pool)
	user.ok(t, "admin", "pools", "rm", pool)

	user.write(t, "app/Dockerfile", "FROM scratch\nCOPY nosuch /\n")
	user.fails(t, 1, "line 2", "templates", "build", "app", "app", "--runtime", "gvisor")
	user.ok(t, "templates", "rm", "app")
	assert.NotContains(t, strings.Fields(user.ok(t, "templates", "ls", "-q")), "app")
}

// A change to a shared profile waits for every tenant's sandboxes, so it is not parallel.
func TestCLIAdmin(t *testing.T) {
	user := newCLIUser(t)
	tenant := user.ok(t, "admin", "tenants", "create", "cli-"+user.tenant.TenantID, "--limit", "sandboxes=2", "--limit", "vcpus=4")
	assert.Contains(t, user.ok(t, "admin", "tenants", "ls"), "cli-"+user.tenant.TenantID)
	user.ok(t, "admin", "tenants", "quota", tenant, "--limit", "vcpus=none", "--limit", "builds=0")
	user.fails(t, 1, `no limit "gpus"`, "admin", "tenants", "quota", tenant, "--limit", "gpus=1")

	user.fails(t, 2, "tenant platform", "admin", "keys", "create")
	old := user.with(user.ok(t, "admin", "keys", "create", "--tenant", tenant, "--scope", "usage:read", "--expires", "1d"))
	assert.Regexp(t, `(?s)builds +0 +0\n.*sandboxes +0 +2\n.*vcpus +0 +-`, old.ok(t, "quota"))
	old.fails(t, 1, "(forbidden)", "ls")
	var key struct{ ID, Key string }
	user.json(t, &key, "admin", "keys", "rotate", "--tenant", tenant, "--overlap", "0", user.ok(t, "admin", "keys", "ls", "-q", "--tenant", tenant))
	refused := func(holder *cliUser, message string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if result := holder.feed(t, "", "quota"); !strings.Contains(result.stderr, message) {
				return fmt.Errorf("the key still gets %+v", result)
			}
			return nil
		})
	}
	refused(old, "(unauthenticated)")
	user.ok(t, "admin", "tenants", "suspend", tenant)
	refused(user.with(key.Key), "(tenant_suspended)")
	assert.Contains(t, user.ok(t, "admin", "tenants", "reinstate", tenant), "active")
	user.ok(t, "admin", "keys", "revoke", "--tenant", tenant, key.ID)
	refused(user.with(key.Key), "(unauthenticated)")
	user.fails(t, 1, "--yes", "admin", "tenants", "rm", tenant)
	assert.Contains(t, user.ok(t, "admin", "tenants", "rm", tenant, "--yes"), "deleting")

	user.json(t, &key, "admin", "keys", "create", "--platform")
	user.ok(t, "admin", "keys", "revoke", "--platform", key.ID)

	assert.NotEmpty(t, user.ok(t, "admin", "join-tokens", "create", "--name", tenant, "--uses", "3", "--lifetime", "5m"))
	row := regexp.MustCompile(`(?m)^(\w+) +active +0/3 .*` + tenant + `$`).FindStringSubmatch(user.ok(t, "admin", "join-tokens", "ls"))
	require.NotNil(t, row)
	user.ok(t, "admin", "join-tokens", "revoke", row[1])
	assert.Regexp(t, row[1]+" +revoked", user.ok(t, "admin", "join-tokens", "ls"))

	user.write(t, "policy.yaml", "network: {allow: [mirror.example.com]}")
	user.ok(t, "admin", "policies", "set", tenant, "policy.yaml")
	assert.Contains(t, user.ok(t, "policies", "show", tenant), "mirror.example.com")
	user.ok(t, "admin", "policies", "rm", tenant)
}

// It closes the shared stack's one host for a moment, so it is not parallel.
func TestCLIHosts(t *testing.T) {
	user := newCLIUser(t)
	host := user.ok(t, "admin", "hosts", "ls", "-q")
	assert.Equal(t, host+"\n:4", user.ok(t, "__complete", "admin", "hosts", "cordon", ""))
	assert.Contains(t, user.ok(t, "admin", "hosts", "inspect", host), `"gvisor"`)
	id := user.ok(t, "create", "--runtime", "gvisor")
	assert.Regexp(t, id+" +"+user.tenant.TenantID+" +running", user.ok(t, "admin", "hosts", "sandboxes", host))
	user.fails(t, 1, "--yes", "admin", "hosts", "lost", host)
	user.fails(t, 1, "(not_found)", "admin", "hosts", "lost", "nosuch", "--yes")
	user.fails(t, 1, "(wrong_state)", "admin", "hosts", "rm", host)
	user.ok(t, "rm", id)

	defer func() { assert.Regexp(t, host+" +ready", user.ok(t, "admin", "hosts", "uncordon", host)) }()
	assert.Regexp(t, host+" +cordoned", user.ok(t, "admin", "hosts", "cordon", host))
	user.fails(t, 1, "(not_found)", "admin", "hosts", "drain", "nosuch") // A real one would move other tests' sandboxes.
}
