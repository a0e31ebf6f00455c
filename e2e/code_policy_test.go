package e2e

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestAWarmKernelBecomesItsSandboxes(t *testing.T) {
	tenant, secret := harness.Shared(t).NewTenant(t), rand.Text()
	api := harness.ServeHTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.Header.Get("X-Token") == secret)
	}))
	created(t, tenant, "/v1/secrets", `{"name": "TOKEN", "value": "`+secret+`", "hosts": ["api.example.com"]}`)
	sandbox := interpreterOf(t, tenant, harness.Object{
		"env": harness.Object{"PLACE": "here", "TZ": "JST-9"}, "secrets": []string{"TOKEN"},
		"network": harness.Object{"allow": []string{"api.example.com"}},
	})
	assert.Equal(t, "True here JST user /home/user\ntrue\n", evaluate(t, sandbox, "python", `import os, pwd, sys, time, urllib.request as web
print('pandas' in sys.modules, os.environ['PLACE'], time.tzname[0], pwd.getpwuid(os.getuid()).pw_name, os.getcwd())
print(web.urlopen(web.Request('`+api.URL("api.example.com")+`', headers={'X-Token': os.environ['TOKEN']})).read().decode())`))

	for context, code := range map[string]string{
		"python":     "print(os.environ['PLACE'], os.environ.get('ONCE', '-'))",
		"javascript": "console.log(process.env.PLACE, process.env.ONCE ?? '-')",
		"bash":       `echo "$PLACE ${ONCE--}"`,
	} {
		request := cellIn(context, code)
		request["env"] = harness.Object{"PLACE": "a=é\n$(b)", "ONCE": "1", "not a word": "", "__stdout": "9", "OPTIND": "x[$(echo evaluated >&$__stdout)]"}
		assert.Equal(t, "a=é\n$(b) 1\n", postCell(t, sandbox, request).Stdout, context)
		assert.Equal(t, "here -\n", evaluate(t, sandbox, context, code), context)
	}

	// Python reads this one only as it starts.
	sandbox = interpreterOf(t, tenant, harness.Object{"env": harness.Object{"PYTHONPATH": "/opt/own"}})
	answer := postCell(t, sandbox, cellIn("python", "import sys; print('/opt/own' in sys.path)"))
	assert.Equal(t, []any{"True\n", false}, []any{answer.Stdout, answer.Restarted})
}

func TestAFilesystemPolicyHoldsForCells(t *testing.T) {
	sandbox := newInterpreter(t, harness.Object{"filesystem": harness.Object{"read_only_root": true, "no_root": true}})
	assert.Contains(t, failureOf(t, sandbox, "python", "open('file', 'w')").Value, "Read-only file system")
	answer := postCell(t, sandbox, cellIn("python", "import os, matplotlib.pyplot as plt\nprint(os.system('sudo true 2>/dev/null') != 0); plt.plot([1]);"))
	require.Len(t, answer.Results, 1, "%+v", answer)
	assert.Equal(t, []any{"True\n", ""}, []any{answer.Stdout, answer.Stderr})
	assert.Equal(t, "1\n", evaluate(t, sandbox, "bash", fmt.Sprintf("echo 1 # %0100000d", 0)), "a cell that is longer than a pipe")
}

func TestCommandRulesHoldForCells(t *testing.T) {
	owner := harness.Shared(t).NewTenant(t)
	sandbox := interpreterOf(t, owner, harness.Object{"commands": harness.Object{"allow": []string{"echo"}, "ask": []string{"python3"}, "default": "deny"}})
	agent, _ := delegate(t, owner, harness.Object{"sandboxes": []string{sandbox.ID}})
	held := &harness.Sandbox{Client: agent, ID: sandbox.ID}

	assert.Equal(t, "hi\n", evaluate(t, held, "bash", "echo hi"))
	var shell struct{ ID string }
	held.Call(t, http.MethodPost, "/code/contexts", harness.Object{"language": "bash"}).Expect(t, http.StatusCreated).Decode(t, &shell)
	for _, route := range []string{"/code", "/code/stream"} {
		for context, code := range map[string]string{"bash": "echo hi; touch file", shell.ID: "touch file", "javascript": "1"} {
			held.Call(t, http.MethodPost, route, cellIn(context, code)).Problem(t, http.StatusForbidden, "policy_denied")
		}
	}

	var asked struct{ Approval string }
	refusal := held.Call(t, http.MethodPost, "/code", cellIn("python", "6 * 7"))
	refusal.Problem(t, http.StatusForbidden, "approval_required")
	refusal.Decode(t, &asked)
	decided := owner.Call(t, http.MethodPost, "/v1/approvals/"+asked.Approval+"/decision", harness.Object{"decision": "once"}).Expect(t, http.StatusOK)
	assert.Contains(t, string(decided.Body), `"argv":["python3","-c","6 * 7"]`)
	held.Call(t, http.MethodPost, "/code", cellIn("python", "6 * 8")).Problem(t, http.StatusForbidden, "approval_required")
	assert.Equal(t, "42", evaluate(t, held, "python", "6 * 7"))
	held.Call(t, http.MethodPost, "/code", cellIn("python", "6 * 7")).Problem(t, http.StatusForbidden, "approval_required")
	awaitEvents(t, owner, sandbox.ID, "code.run", "6 * 7", "code.run", "touch file")
}

func TestATemplateBuiltOnCodeKeepsItsInterpreter(t *testing.T) {
	if !harness.Thorough {
		t.Skip("it unpacks a second large template; set GLOVEBOX_TEST_THOROUGH=1")
	}
	tenant := harness.Shared(t).NewTenant(t)
	// This can take longer than a call's usual patience.
	built, err := tenant.Open(t.Context(), http.MethodPost, "/v1/builds?wait=true", harness.Object{
		"template": "own", "runtime": harness.Runtimes[0], "start_command": "touch /tmp/started",
		"dockerfile": "FROM code\nLABEL glovebox.memory-mib=768\nWORKDIR /tmp\nENV FLAVOUR=own\n",
	})
	require.NoError(t, err)
	defer built.Body.Close()
	build, err := io.ReadAll(built.Body)
	require.NoError(t, err)
	require.Contains(t, string(build), `"state":"succeeded"`)
	sandbox := tenant.Create(t, harness.Object{"template": "own", "runtime": harness.Runtimes[0]})
	assert.Equal(t, 768, sandbox.MemoryMiB)
	assert.Contains(t, string(sandbox.Call(t, http.MethodGet, "", nil).Body), `"requires":[]`, "it named its runtime")
	assert.Equal(t, "(True, 'own', True)", evaluate(t, sandbox, "python", "import os, sys; 'pandas' in sys.modules, os.environ['FLAVOUR'], os.path.exists('started')"))
}
