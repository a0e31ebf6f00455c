package userfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

// saver returns a function that writes one file anew.
func saver(f *testing.F, name string) func(t *testing.T, text string) string {
	path := filepath.Join(f.TempDir(), name)
	return func(t *testing.T, text string) string {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
}

var blamedLine = regexp.MustCompile(`^[^:]+:(\d+): `)

func requireALineOf(t *testing.T, text string, err error) {
	match := blamedLine.FindStringSubmatch(err.Error())
	require.NotNil(t, match, err)
	line, _ := strconv.Atoi(match[1])
	// YAML has more ends of lines, and may blame the one after the last.
	ends := len(regexp.MustCompile("[\n\r\u0085\u2028\u2029]").FindAllString(textfile.Decode([]byte(text)), -1))
	require.True(t, line >= 1 && line <= ends+2, err)
}

// FuzzEnvFile checks that a fault names a line, and that what was read is read alike once it is quoted.
func FuzzEnvFile(f *testing.F) {
	fuzzseed.Add(f, "export A=two words # note\r\nB = \"say \\\"é\\\"\\n\\\nmore\"\n", "A='$HOME\n # kept'\n\nB=#fff\nC=\n", "\xff\xfeA\x00=\x001\x00")
	save := saver(f, ".env")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		variables, _, err := ReadEnv(save(t, text))
		if err != nil {
			requireALineOf(t, text, err)
			return
		}
		var written strings.Builder
		for name, value := range variables {
			written.WriteString(name + `="` + quote.Replace(value) + "\"\n")
		}
		again, _, err := ReadEnv(save(t, written.String()))
		require.NoError(t, err)
		require.Equal(t, variables, again)
	})
}

// FuzzPolicyFile checks that a fault names a line, and that what `policies show` would print is read alike.
func FuzzPolicyFile(f *testing.F) {
	fuzzseed.Add(f, policyYAML, policyJSON, "commands: {deny: &same [rm], ask: *same}\nmonitor: {commands: {deny: *same}}\n---\n")
	save := saver(f, "policy")
	f.Fuzz(func(t *testing.T, text string) {
		policy, _, err := ReadPolicy[glovebox.Policy](save(t, text))
		if err != nil {
			requireALineOf(t, text, err)
			return
		}
		shown, err := json.Marshal(policy)
		require.NoError(t, err)
		again, _, err := ReadPolicy[glovebox.Policy](save(t, string(shown)))
		if strings.Contains(string(shown), `""`) && err != nil {
			return // A required field was left out, which the server refuses too.
		}
		require.NoError(t, err, string(shown))
		require.Equal(t, policy, again)
	})
}

// FuzzPolicyText checks that any text in a JSON file arrives as it is.
func FuzzPolicyText(f *testing.F) {
	fuzzseed.Add(f, `git commit -m "a: b" // /* c */`, "𝛑\t\\", "next\u0085line", "\u007f\ufffe\ufeff")
	save := saver(f, "policy")
	f.Fuzz(func(t *testing.T, rule string) {
		if rule == "" || !utf8.ValidString(rule) {
			return
		}
		want := glovebox.Policy{Commands: &glovebox.CommandRules{Deny: []string{rule}}}
		text, err := json.Marshal(want)
		require.NoError(t, err)
		policy, _, err := ReadPolicy[glovebox.Policy](save(t, string(text)))
		require.NoError(t, err)
		require.Equal(t, want, policy)
	})
}
