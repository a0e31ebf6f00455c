package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const headerSecrets = `{"secrets": {"FREE": {"id": "f", "hosts": []}, "BOUND": {"id": "b", "hosts": ["*.example.com"]}}}`

func headers(t *testing.T, rules string) Change {
	return decode[Change](t, `{"network": {"headers": [`+rules+`]}}`)
}

func TestABadHeaderRuleIsRefusedWithoutItsValue(t *testing.T) {
	library := libraryOf(t, headerSecrets)
	for rule, mention := range map[string]string{
		`{"host": "*", "set": {}}`:                                    `network.headers[0] ("*") is not valid`,
		`{"host": "a.example.com", "set": {"content-length": "1"}}`:   "no header that a rule can set",
		`{"host": "a.example.com", "set": {"a b": "1"}}`:              "no header that a rule can set",
		`{"host": "a.example.com", "set": {"a": "1", "A": "hidden"}}`: `sets "A" twice`,
		`{"host": "a.example.com", "set": {"a": "hidden\r\nB: 1"}}`:   "a line break",
		`{"host": "a.example.com", "set": {"a": "${secrets.NONE}"}}`:  "there is no such secret",
		`{"host": "a.example.org", "set": {"a": "${secrets.BOUND}"}}`: "which is bound to *.example.com",
	} {
		_, err := library.Create(headers(t, rule), allRights)
		expect(t, err, problem.InvalidRequest, mention, rule)
		assert.NotContains(t, err.Error(), "hidden")
	}
	network := *headers(t, `{"host": "a.example.com", "set": {}}`).Network
	_, err := Ceiling{Network: network}.canonical()
	require.ErrorIs(t, err, errHeadersElsewhere)
	_, err = Document{Monitor: Monitor{Network: network}}.Canonical()
	require.ErrorIs(t, err, errHeadersElsewhere)
}

func TestOnlyTheRightScopesChangeHeaderRules(t *testing.T) {
	library := libraryOf(t, headerSecrets)
	const rule = `{"host": "a.example.com", "set": {"A": "${secrets.FREE}"}}`
	before, err := library.Create(headers(t, rule), allRights)
	require.NoError(t, err)
	for _, trial := range []struct {
		rules   string
		rights  Rights
		mention string
	}{
		{rule, Rights{}, ""},
		{"", Rights{UseSecrets: true}, "network.headers changes"},
		{"", Rights{Widen: true}, ""},
		{`{"host": "b.example.com", "set": {"A": "${secrets.FREE}"}}`, Rights{Widen: true}, "gives the secret FREE"},
	} {
		_, err := library.Update(before, "microvm", headers(t, trial.rules), trial.rights)
		expect(t, err, problem.Forbidden, trial.mention, trial.rules)
	}
	_, err = library.Inherit(before, Change{}, Rights{Widen: true}, false)
	expect(t, err, problem.Forbidden, "gives the secret FREE", "a fork")
}

func TestASecretWithNoHostsGoesOnlyWhereARuleSendsIt(t *testing.T) {
	library := libraryOf(t, headerSecrets)
	document := decode[Document](t, `{"secrets": ["FREE"], "network": {"headers": [
		{"host": "a.example.com", "set": {"A": "Bearer ${secrets.FREE}", "B": "${secrets.DELETED}"}},
		{"host": "b.example.com", "set": {"A": "${secrets.BOUND}"}}]}}`)
	wire := library.Resolve(Sandbox{Document: document}, time.Now()).ForHost()
	hosts := map[string][]string{}
	for _, binding := range wire.GetSecrets() {
		hosts[binding.GetName()] = append(hosts[binding.GetName()], binding.GetHosts()...)
	}
	assert.Equal(t, map[string][]string{"FREE": {"a.example.com"}, "BOUND": {"*.example.com"}}, hosts)
	assert.Equal(t, map[string]string{"A": "Bearer " + Placeholder("tenant", "FREE")}, wire.GetHeaders()[0].GetSet())
}
