package policy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var allRights = Rights{Widen: true, UseSecrets: true}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func libraryOf(t *testing.T, text string) *Library {
	library := decode[*Library](t, text)
	library.TenantID = "tenant"
	return library
}

func requireJSON(t *testing.T, want string, value any) {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	require.JSONEq(t, want, string(encoded))
}

// expect takes an empty mention for success.
func expect(t *testing.T, err error, code problem.Code, mention, about string) {
	t.Helper()
	if mention == "" {
		assert.NoError(t, err, about)
	} else if assert.ErrorContains(t, err, mention, about) {
		assert.True(t, problem.Is(err, code), "%s: %v is not %s", about, err, code)
	}
}

func TestABadRuleIsRefusedWithItsPositionAndReason(t *testing.T) {
	for change, mention := range map[string]string{
		`{"network": {"allow": ["a.example.com", "b.example.com", "https://example.com"]}}`: `network.allow[2] ("https://example.com") is not valid: write a host`,
		`{"network": {"deny": ["example.com:99999"]}}`:                                      `network.deny[0] ("example.com:99999") is not valid: the port`,
		`{"network": {"ask": [{"host": "example.com", "paths": ["/a", "b"]}]}}`:             `network.ask[0].paths[1] is not valid: a path begins with "/"`,
		`{"network": {"allow": [{"host": "example.com", "methods": []}]}}`:                  `network.allow[0].methods is empty`,
		`{"monitor": {"network": {"allow": ["a*.example.com"]}}}`:                           `monitor.network.allow[0]`,
		`{"monitor": {"network": {"max_connections": 1}}}`:                                  `only rules can be monitored`,
		`{"monitor": {"profiles": ["absent"]}}`:                                             `monitor.profiles[0] is "absent", but there is no such profile; create it, or give monitor.profiles without it`,
		`{"commands": {"deny": ["rm", ""]}}`:                                                `commands.deny[1]`,
		`{"secrets": ["A", {"name": "B", "env": "A"}]}`:                                     `secrets[1] has the variable A, as secrets[0] does`,
		`{"secrets": ["A", "ABSENT"]}`:                                                      `secrets[1] is "ABSENT", but there is no such secret`,
		`{"filesystem": {"read_only_root": true, "writable": ["/tmp", "work"]}}`:            `filesystem.writable[1]`,
		`{"filesystem": {"read_only_root": true, "writable": ["/tmp/../etc"]}}`:             `filesystem.writable[0]`,
		`{"filesystem": {"read_only_root": true, "writable": ["//"]}}`:                      `leave read_only_root out`,
		`{"filesystem": {"read_only_root": true, "writable": ["/proc/sys"]}}`:               `the kernel's`,
		`{"filesystem": {"writable": ["/tmp"]}}`:                                            `applies only to a read-only root`,
		`{"min_isolation": "strong"}`:                                                       `min_isolation is "strong"`,

		`{"network": {"allow": [` + strings.Repeat(`"example.com", `, maxRules) + `"example.com"]}}`:                                                 `network.allow has 257 entries`,
		`{"network": {"allow": [` + strings.Repeat(`{"host": "example.com", "paths": ["/`+strings.Repeat("a", 900)+`"]}, `, 80) + `"example.com"]}}`: `bytes as JSON`,
	} {
		_, err := libraryOf(t, `{"secrets": {"A": {}, "B": {}}}`).Create(decode[Change](t, change), allRights)
		expect(t, err, problem.InvalidRequest, mention, fmt.Sprintf("%.100s", change))
	}
}

func TestRulesAreStoredInOneForm(t *testing.T) {
	document, err := libraryOf(t, `{"secrets": {"A": {}}}`).Create(decode[Change](t, `{
		"network": {"allow": ["API.Example.com.\r\n", {"host": "example.org"}, {"host": "example.net:443", "methods": ["post", "GET"]}]},
		"secrets": [{"name": "A", "env": "A"}, {"name": "A", "env": "B"}],
		"filesystem": {"read_only_root": true, "writable": ["/work/", "/tmp", "/work"]}}`), allRights)
	require.NoError(t, err)
	requireJSON(t, `{
		"network": {"allow": ["api.example.com", "example.org", {"host": "example.net:443", "methods": ["GET", "POST"]}]},
		"secrets": ["A", {"name": "A", "env": "B"}],
		"filesystem": {"read_only_root": true, "writable": ["/tmp", "/work"]}}`, document)

	assert.Nil(t, Change{}.Encode())
	const emptied = `{"profiles": [], "network": {}, "secrets": [], "monitor": {"network": {"allow": []}}}`
	carried, err := DecodeChange(decode[Change](t, emptied).Encode())
	require.NoError(t, err)
	requireJSON(t, emptied, carried)
}

func TestProfilesCompose(t *testing.T) {
	library := libraryOf(t, `{
		"secrets": {"A": {"id": "a"}, "B": {"id": "b"}},
		"shared": {
			"packages": {"profiles": ["mirror"]}, "mirror": {"network": {"allow": ["mirror.example.com"]}},
			"default": {"network": {"allow": ["shared.example.com"]}}},
		"own": {
			"mirror": {"network": {"allow": ["own.example.com"]}},
			"careful": {"profiles": ["packages"], "network": {"deny": ["example.org"], "max_connections": 5},
				"secrets": [{"name": "A", "env": "TOKEN"}], "filesystem": {"read_only_root": true, "writable": ["/tmp"]},
				"commands": {"default": "ask"}, "min_isolation": "microvm"}}}`)
	effective := func(change string) Effective {
		document, err := library.Create(decode[Change](t, change), allRights)
		require.NoError(t, err)
		return library.Resolve(Sandbox{Document: document}, time.Now())
	}
	// A shared profile includes the shared mirror, whatever the tenant calls its own.
	requireJSON(t, `{
		"profiles": ["mirror", "packages", "careful"],
		"network": {"allow": ["mirror.example.com", "example.com"], "deny": ["example.org"], "max_connections": 5},
		"secrets": [{"name": "B", "env": "TOKEN"}], "filesystem": {"read_only_root": true, "writable": ["/tmp", "/work"]},
		"commands": {"default": "ask"}, "min_isolation": "microvm"}`,
		effective(`{"profiles": ["careful", "packages"], "network": {"allow": ["example.com"], "max_connections": 9},
			"secrets": [{"name": "B", "env": "TOKEN"}], "filesystem": {"writable": ["/work"]},
			"commands": {"default": "allow"}, "min_isolation": "emulated"}`).Document)
	requireJSON(t, `["own.example.com"]`, effective(`{"profiles": ["mirror"]}`).Network.Allow)
	requireJSON(t, `["shared.example.com", "example.com"]`, effective(`{"network": {"allow": ["example.com"]}}`).Network.Allow)
	requireJSON(t, `{}`, effective(`{"profiles": []}`).Document)

	assert.Nil(t, effective(`{"monitor": {"commands": {"deny": ["rm"]}}}`).ForHost().GetMonitor(), "the network is not on trial")
	assert.NotNil(t, effective(`{"monitor": {"network": {"allow": []}}}`).ForHost().GetMonitor(), "a closed network is on trial")
	trial := effective(`{"monitor": {"profiles": ["careful"]}}`)
	assert.Equal(t, "mirror.example.com", trial.ForHost().GetMonitor().GetAllow()[0].GetHost())
	assert.Equal(t, commandrules.Ask, trial.Monitor.Commands.Default)
	requireJSON(t, `{"allow": ["shared.example.com"]}`, trial.Network)
	assert.Empty(t, trial.Bindings, "a profile on trial gives nothing")

	lost := library.Resolve(Sandbox{Document: decode[Document](t, `{"profiles": ["gone", "careful"]}`)}, time.Now())
	assert.Empty(t, lost.Network.Allow)
	assert.Empty(t, lost.Bindings)
	assert.Equal(t, commandrules.Deny, lost.Commands.Default)
}

func TestIncludesHaveNoCycleAndABoundedDepth(t *testing.T) {
	library := libraryOf(t, `{}`)
	put := func(name string, includes ...string) error {
		_, err := library.putProfile(name, Document{Profiles: includes}, allRights)
		return err
	}
	require.NoError(t, put("p1"))
	for n := 2; n <= maxDepth; n++ {
		require.NoError(t, put(fmt.Sprint("p", n), fmt.Sprint("p", n-1), "p1"))
	}
	require.NoError(t, put("leaf"))
	require.ErrorContains(t, put("p1", "leaf"), "deeper than 8 (p8 > p7")
	require.ErrorContains(t, put("p1", "p3"), "include each other (p1 > p3 > p2 > p1)")
	require.ErrorContains(t, put("p1", "p1"), "include each other (p1 > p1)")
}

func TestAnEffectivePolicyIsBounded(t *testing.T) {
	var rules, paths []string
	var secrets []SecretUse
	for n := range maxRules {
		rules = append(rules, fmt.Sprint("c", n))
	}
	for n := range 60 {
		paths = append(paths, fmt.Sprint("/", n, strings.Repeat("a", 1000)))
		secrets = append(secrets, SecretUse{Name: "A", Env: fmt.Sprint("V", n)})
	}
	long := Rule{Host: "example.com", Paths: paths}
	for _, test := range []struct {
		profile Document
		fit     int
		mention string
	}{
		{Document{Commands: Commands{Deny: rules}, Monitor: Monitor{Commands: Commands{Ask: rules}}}, 8, "4608 rules"},
		{Document{Secrets: secrets}, 4, "300 secrets"},
		{Document{Network: Network{Allow: []Rule{long}}}, 8, "bytes as JSON"},
	} {
		library := libraryOf(t, `{"secrets": {"A": {}}}`)
		for n := range test.fit {
			_, err := library.putProfile(fmt.Sprint("p", n), test.profile, allRights)
			require.NoError(t, err)
		}
		_, err := library.putProfile("more", test.profile, allRights)
		expect(t, err, problem.InvalidRequest, test.mention, "one profile too many")
	}
	_, err := libraryOf(t, `{}`).checkGrant(Document{}, Grant{Rule: &long})
	expect(t, err, problem.InvalidRequest, "give fewer paths", "a long grant")

	library := libraryOf(t, `{"own": {"trial": {}, "a": {"monitor": {"profiles": ["trial"]}}, "b": {"monitor": {"profiles": ["trial"]}}}}`)
	assert.Equal(t, []string{"trial"}, library.compose(Document{Profiles: []string{"a", "b"}}).Monitor.Profiles, "it is merged once")
}

func TestARequestPastTheCeilingIsRefusedByName(t *testing.T) {
	const (
		listed = `{"network": {"allow": ["*.example.com", {"host": "example.org", "methods": ["GET"]}], "deny": ["bad.example.com"],
			"max_connections": 10, "max_bytes_per_second": 2048}}`
		locked = `{"filesystem": {"read_only_root": true, "writable": ["/home"], "no_root": true}}`
	)
	allow := func(rule string) string { return `{"network": {"allow": ["a.example.com", ` + rule + `]}}` }
	for _, test := range []struct{ ceiling, change, mention string }{
		{`{}`, allow(`"*.example.org:8443", "192.0.2.0/24", "2001:db8::/32", "*.test"`), ""},
		{`{}`, `{"network": {"ask": ["*"], "deny": ["*"]}}`, ""},
		{`{}`, allow(`"*"`), `network.allow[1] ("*") opens a whole part of the internet`},
		{`{}`, allow(`{"host": "*:443", "methods": ["GET"]}`), `network.allow[1]`},
		{`{}`, allow(`"*.com:443"`), `network.allow[1]`},
		{`{}`, allow(`"*.co.uk"`), `network.allow[1]`},
		{`{}`, allow(`"128.0.0.0/1"`), `network.allow[1]`},
		{`{}`, allow(`"[2000::/16]:443"`), `network.allow[1]`},
		{`{}`, `{"profiles": ["open"]}`, `network.allow[0] of the profile "open"`},
		{`{"network": {"allow": ["*"]}}`, `{"profiles": ["open"]}`, ""},
		{`{"network": {"allow": []}}`, allow(`"b.example.com"`), `network.allow[0] ("a.example.com") is outside`},
		{listed, allow(`"*.example.com", {"host": "example.org:443", "methods": ["GET"], "paths": ["/a"]}`), ""},
		{listed, allow(`"example.org"`), `network.allow[1] ("example.org") is outside the tenant's ceiling`},
		{listed, allow(`"bad.example.com:443"`), `is denied by the tenant's ceiling`},
		{listed, `{"network": {"max_connections": 10}}`, ""},
		{listed, `{"network": {"max_connections": 11}}`, "network.max_connections is 11, but the tenant's ceiling is 10"},
		{listed, `{"network": {"max_bytes_per_second": 4096}}`, "network.max_bytes_per_second is 4096"},
		{locked, `{"filesystem": {"writable": ["/home/user"]}}`, ""},
		{locked, `{"filesystem": {"writable": ["/homestead"]}}`, `filesystem.writable has "/homestead"`},
	} {
		library := libraryOf(t, `{"shared": {"open": {"network": {"allow": ["*"]}}}, "ceiling": `+test.ceiling+`}`)
		_, err := library.Create(decode[Change](t, test.change), allRights)
		expect(t, err, problem.PolicyDenied, test.mention, test.ceiling+test.change)
	}

	library := libraryOf(t, `{"ceiling": `+locked+`}`)
	document, err := library.Create(Change{}, Rights{})
	require.NoError(t, err)
	requireJSON(t, locked, document)
	expect(t, library.CheckStart(Document{}, "microvm"), problem.PolicyDenied, "filesystem.no_root is off", "a machine from before")
}

func TestWideningNeedsARightOfItsOwn(t *testing.T) {
	library := libraryOf(t, `{"secrets": {"A": {}, "B": {}, "C": {}}, "own": {
		"base": {"network": {"allow": ["example.net"]}, "secrets": ["C"], "commands": {"allow": ["cat"]}},
		"other": {}, "locked": {"filesystem": {"no_root": true}}}}`)
	before := decode[Document](t, `{
		"profiles": ["base"], "secrets": ["A"], "min_isolation": "userspace-kernel",
		"network": {"allow": ["*.example.com"], "deny": ["bad.example.com"], "max_connections": 5},
		"commands": {"deny": ["rm"], "ask": ["git push"], "allow": ["ls"], "default": "ask"},
		"filesystem": {"read_only_root": true, "writable": ["/work"]}, "monitor": {"network": {"allow": []}}}`)
	network := func(more string) string {
		return `{"network": {"deny": ["bad.example.com"], "max_connections": 5, ` + more + `}}`
	}
	for change, mention := range map[string]string{
		network(`"allow": ["a.example.com:443"], "ask": ["b.example.com"]`): "",
		`{"network": {"deny": ["*"], "max_connections": 1}}`:                "",
		`{"secrets": [], "min_isolation": "microvm"}`:                       "",
		`{"commands": {"deny": ["rm", "git push"], "default": "deny"}}`:     "",

		network(`"allow": ["example.org"]`):          `network.allow gains "example.org"`,
		network(`"allow": ["example.net"]`):          `network.allow gains "example.net"`, // It would outlast the profile's.
		network(`"ask": ["*"]`):                      `network.ask gains "*"`,
		`{"network": {"max_connections": 5}}`:        `network.deny loses "bad.example.com"`,
		`{"network": {"deny": ["bad.example.com"]}}`: "network.max_connections rises",
		`{"profiles": []}`:                           "profiles changes",
		`{"profiles": ["base", "other"]}`:            "profiles changes",
		`{"commands": {}}`:                           `commands.deny loses "rm"`,
		`{"commands": {"deny": ["rm"]}}`:             `commands.ask loses "git push"`,
		`{"commands": {"deny": ["rm", "git push"]}}`: "commands.default is looser",
		`{"min_isolation": "emulated"}`:              "min_isolation falls",
		`{"monitor": {}}`:                            "monitor changes",
		`{"secrets": ["A", "B"]}`:                    `the secret B, which needs the scope "secrets:use"`,
		`{"secrets": ["C"]}`:                         `the secret C, which needs the scope "secrets:use"`,
		`{"commands": {"deny": ["rm", "git push"], "allow": ["sh"], "default": "ask"}}`:  `commands.allow gains "sh"`,
		`{"commands": {"deny": ["rm", "git push"], "allow": ["cat"], "default": "ask"}}`: `commands.allow gains "cat"`,
	} {
		_, err := library.Update(before, "microvm", decode[Change](t, change), Rights{})
		expect(t, err, problem.Forbidden, mention, change)
		_, err = library.Update(before, "microvm", decode[Change](t, change), allRights)
		require.NoError(t, err, change)
	}

	for change, mention := range map[string]string{
		`{"filesystem": {"read_only_root": true, "writable": ["/work/"]}}`: "",
		`{"filesystem": {}}`:                       "fixed when a sandbox boots",
		`{"filesystem": {"read_only_root": true}}`: "fixed when a sandbox boots",
		`{"profiles": ["locked"]}`:                 `the profile "locked" restricts the filesystem`,
	} {
		_, err := library.Update(before, "microvm", decode[Change](t, change), allRights)
		expect(t, err, problem.InvalidRequest, mention, change)
		_, err = library.Inherit(before, decode[Change](t, change), allRights, false)
		expect(t, err, problem.InvalidRequest, mention, change)
		_, err = library.Inherit(before, decode[Change](t, change), allRights, true)
		require.NoError(t, err, change)
	}
	_, err := library.Inherit(before, decode[Change](t, `{"filesystem": {}}`), Rights{UseSecrets: true}, true)
	expect(t, err, problem.Forbidden, "filesystem.read_only_root is off", "a fresh boot")
	_, err = library.Update(before, "userspace-kernel", Change{MinIsolation: "microvm"}, allRights)
	expect(t, err, problem.PolicyDenied, "min_isolation microvm", "more than the machine has")
}

func TestARuleThatTheCeilingVoidedGivesNothingToNarrow(t *testing.T) {
	before := decode[Document](t, `{"network": {"allow": ["*", "*.example.org"]}}`)
	for _, test := range []struct{ ceiling, allow, mention string }{
		{`{}`, `"example.com"`, `network.allow gains "example.com"`},
		{`{}`, `"*", "a.example.org"`, ""},
		{`{}`, `"*:443"`, ""},
		{`{"network": {"allow": ["*"]}}`, `"example.com"`, ""},
	} {
		library, change := libraryOf(t, `{"ceiling": `+test.ceiling+`}`), decode[Change](t, `{"network": {"allow": [`+test.allow+`]}}`)
		_, err := library.Update(before, "microvm", change, Rights{})
		expect(t, err, problem.Forbidden, test.mention, test.ceiling+test.allow)
		_, err = library.Inherit(before, change, Rights{}, false)
		expect(t, err, problem.Forbidden, test.mention, test.ceiling+test.allow)
	}
}

func TestAGrantStaysWithinTheCeilingAndEnds(t *testing.T) {
	library := libraryOf(t, `{"secrets": {"A": {"id": "a"}}, "ceiling": {"network": {"deny": ["example.net"]}}}`)
	document := decode[Document](t, `{"network": {"deny": ["*.example.org"]}}`)
	for grant, mention := range map[string]string{
		`{"rule": "example.com"}`: "", `{"secret": "A"}`: "",
		`{"rule": "*"}`: "ceiling", `{"rule": "example.net:443"}`: "ceiling", `{"rule": "a.example.org"}`: "network.deny",
	} {
		_, err := library.checkGrant(document, decode[Grant](t, grant))
		expect(t, err, problem.PolicyDenied, mention, grant)
	}

	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	wire := library.Resolve(Sandbox{Grants: decode[Grants](t, `[
		{"approval": "over", "rule": "a.example.com", "expires_at": "2030-01-01T00:00:00Z"},
		{"approval": "timed", "rule": "b.example.com", "expires_at": "2030-01-01T00:00:01Z"},
		{"approval": "under a wider ceiling", "rule": "*"},
		{"approval": "once", "secret": {"name": "A", "env": "B"}, "once": true}]`)}, now).ForHost()
	require.Len(t, wire.GetNetwork().GetAllow(), 1)
	timed := wire.GetNetwork().GetAllow()[0].GetGrant()
	assert.Equal(t, "timed", timed.GetApprovalId())
	assert.Equal(t, now.Add(time.Second), timed.GetExpiresAt().AsTime())
	require.Len(t, wire.GetSecrets(), 1)
	assert.Equal(t, "B", wire.GetSecrets()[0].GetEnv())
	assert.True(t, wire.GetSecrets()[0].GetGrant().GetOnce())
}

func TestARestrictionThatIsNotKnownIsNotPassedOver(t *testing.T) {
	for _, encoded := range []string{
		`{"filesystem": {"later": true}}`, `{"network": {"allow": [{"host": "example.com", "later": true}]}}`, `{"secrets": [{"name": "A", "later": true}]}`,
	} {
		_, err := DecodeChange([]byte(encoded))
		require.ErrorContains(t, err, `newer service: json: unknown field "later"`)
	}
}
