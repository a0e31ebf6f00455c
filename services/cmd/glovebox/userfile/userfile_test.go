package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

func saved(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func asEditorsSaveIt(t *testing.T, text string) []string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	forms := []string{text, windows, "\ufeff" + windows, strings.ReplaceAll(text, "\n", "\r"), strings.TrimSuffix(text, "\n")}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
		forms = append(forms, wide)
	}
	return forms
}

func TestEnvFilesReadAlike(t *testing.T) {
	const text = `# A comment's quote opens nothing.
export PLAIN=two words  # and a comment
  SPACED = "say \"é\"\n"
LITERAL='$HOME\n # kept'
URL=https://example.com/#top?a=b
EMPTY=
NOTHING= # at all
COLOUR=#fff

KEY="one
two"
`
	for _, form := range asEditorsSaveIt(t, text) {
		variables, _, err := ReadEnv(saved(t, ".env", form))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			"PLAIN": "two words", "SPACED": "say \"é\"\n", "LITERAL": `$HOME\n # kept`, "URL": "https://example.com/#top?a=b",
			"EMPTY": "", "NOTHING": "", "COLOUR": "#fff", "KEY": "one\ntwo",
		}, variables)
	}
}

func TestAFaultInAnEnvFileNamesItsLineAndNoValue(t *testing.T) {
	for line, want := range map[string]string{
		"hunter2": "NAME=value", "B: hunter2": "NAME=value", `B="hunter2`: "no closing quote", `B='a'hunter2`: "after its closing quote",
		"B=“hunter2”": "curly", "B=hunter2\xe9": "UTF-8",
	} {
		_, _, err := ReadEnv(saved(t, ".env", "A='1\r\n2'\r\n"+line+"\r\n"))
		require.ErrorContains(t, err, ".env:3: ", line)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

const policyYAML = `# What the tests need.
profiles: [packages]
network:
  allow:
    - "*.example.com"   # mirrors
    - host: git.example.com
      paths: [/repos/*/issues/*/x]
  deny:
    # - old.example.com
  max_connections: "10"
secrets: [A, {name: B, env: C}]
filesystem: {no_root: yes, writable: [/𝛑]}
`

const policyJSON = `// What the tests need.
{
	"profiles": ["packages"], /* the
	operator's */
	"network": {"allow": ["*.example.com", {"host": "git.example.com", "paths": ["/repos/*/issues/*/x"]}], "deny": [], "max_connections": 10},
	"secrets": ["A", {"name": "B", "env": "C"},],
	"filesystem": {"no_root": true, "writable": ["\/\ud835\uded1"]}
}
`

func TestPolicyFilesReadAlike(t *testing.T) {
	for name, text := range map[string]string{"policy.yaml": policyYAML, "policy.json": policyJSON} {
		for _, form := range asEditorsSaveIt(t, text) {
			policy, _, err := ReadPolicy[glovebox.Policy](saved(t, name, form))
			require.NoError(t, err)
			assert.Equal(t, glovebox.Policy{
				Profiles: []string{"packages"},
				Network: &glovebox.Network{
					Allow: []glovebox.NetworkRule{{Host: "*.example.com"}, {Host: "git.example.com", Paths: []string{"/repos/*/issues/*/x"}}},
					Deny:  []glovebox.NetworkRule{}, MaxConnections: 10,
				},
				Secrets:    []glovebox.SecretUse{{Name: "A"}, {Name: "B", Env: "C"}},
				Filesystem: &glovebox.FilesystemPolicy{NoRoot: true, Writable: []string{"/𝛑"}},
			}, policy)
		}
	}
}

func TestAFaultInAPolicyFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                                  ":1: the file is empty",
		"network:\n  alow: [a]":                      `:2: unknown field "alow"; network takes allow`,
		"network:\n  allow: a":                       ":2: network.allow must be a list",
		"network:\n  allow:\n  - *.example.com":      ":3: did not find expected alphabetic or numeric character; put quotes",
		"network:\n  allow:\n  - *example":           ":3: unknown anchor",
		"commands:\n  deny:\n  - @destructive":       ":3: found character that cannot start any token; put quotes",
		"commands:\n  deny:\n  - git commit -m a: b": ":3: commands.deny[0] needs one value",
		"network:\n  deny: [a]\n  deny: [b]":         ":3: network.deny is already given on line 2",
		"network:\n  max_connections: 0":             ":2: network.max_connections is \"0\"",
		"\nfilesystem: {no_root: ture}":              ":2: filesystem.no_root is \"ture\"",
		"network: {}\n---\ncommands: {}":             ":2: a second document",
		"network:\n\tallow: [a]":                     ":2: YAML needs plain spaces",
		"```yaml\nnetwork: {}\n```":                  ":1: this is a fence",
		"network:\n  allow: a: b":                    ":2: this is not YAML or JSON",
	} {
		_, _, err := ReadPolicy[glovebox.Policy](saved(t, "policy.yaml", text))
		assert.ErrorContains(t, err, "policy.yaml"+want)
	}
}

func TestARefusalIsTracedToItsLine(t *testing.T) {
	path := saved(t, "policy.yaml", policyYAML)
	_, source, err := ReadPolicy[glovebox.Policy](path)
	require.NoError(t, err)
	for detail, line := range map[string]string{
		`network.allow[1].paths[0] is not valid`:                  path + ":7: ",
		`the field "policy.network.max_connections" is not valid`: path + ":10: ",
		`there is no profile "packages"`:                          path + ":2: ",
		`network.allow[2] came from a flag`:                       "",
		`the network is down`:                                     "",
	} {
		refusal := &glovebox.Error{Problem: glovebox.Problem{Status: 400, Detail: detail}}
		assert.EqualError(t, source.Blame(refusal), line+detail)
	}
}
