package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestMCPWithTheOfficialClient(t *testing.T) {
	const python = "../.tools/python/mcp/bin/python"
	require.FileExists(t, python, "run scripts/install-python.sh mcp")
	program, err := harness.Bin("glovebox")
	require.NoError(t, err)
	stack := harness.Shared(t)
	stack.UnpackCode(t, "gvisor")
	for _, transport := range []string{"http", "stdio"} {
		t.Run(transport, func(t *testing.T) {
			client := exec.CommandContext(t.Context(), python, "-B", "testdata/mcp_client.py", transport, program)
			client.Env = append(os.Environ(), "GLOVEBOX_URL="+stack.URL, "GLOVEBOX_API_KEY="+stack.NewTenant(t).Key)
			output, err := client.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}

// useTool returns the text of a tool's answer, which needs no handshake before it.
func useTool(t *testing.T, client *harness.Client, name string, arguments harness.Object, fails bool) string {
	t.Helper()
	call := harness.Object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": harness.Object{"name": name, "arguments": arguments}}
	body := client.Call(t, http.MethodPost, "/mcp", call, "Accept", "application/json, text/event-stream").Expect(t, http.StatusOK).Body
	_, data, _ := strings.Cut(string(body), "data: ")
	var answer struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	require.NoError(t, json.Unmarshal([]byte(data), &answer), "%s", body)
	require.Equal(t, fails, answer.Result.IsError, "%s", body)
	require.NotEmpty(t, answer.Result.Content, "%s", body)
	return answer.Result.Content[0].Text
}

func TestMCPHasThePolicyQuotasAndAuditOfTheAPI(t *testing.T) {
	owner := harness.Shared(t).NewTenant(t)
	sandbox := owner.Create(t, harness.Object{
		"runtime": "gvisor", "commands": harness.Object{"allow": []string{"echo"}, "ask": []string{"uname"}, "default": "deny"},
	})
	agent, agentID := delegate(t, owner, harness.Object{"sandboxes": []string{sandbox.ID}})
	run := func(command string, fails bool) string {
		return useTool(t, agent, "run_command", harness.Object{"sandbox": sandbox.ID, "command": command}, fails)
	}
	grant := func(id string) {
		owner.Call(t, http.MethodPost, "/v1/approvals/"+id+"/decision", harness.Object{"decision": "once", "note": "fine"}).Expect(t, http.StatusOK)
		assert.Contains(t, useTool(t, agent, "wait_for_approval", harness.Object{"approval": id}, false), `"state":"granted","decision":"once","note":"fine"`)
	}

	advice := regexp.MustCompile(`^approval_required: .* Call wait_for_approval with the approval (\w+),`).FindStringSubmatch(run("uname", true))
	require.NotNil(t, advice)
	grant(advice[1])
	assert.Contains(t, run("uname", false), "Linux")

	assert.Regexp(t, `^policy_denied: .* request_approval\.$`, run("whoami", true))
	var asked struct{ ID, State string }
	wish := harness.Object{"sandbox": sandbox.ID, "command": "whoami", "reason": "To know."}
	require.NoError(t, json.Unmarshal([]byte(useTool(t, agent, "request_approval", wish, false)), &asked))
	assert.Equal(t, "pending", asked.State)
	grant(asked.ID)
	assert.Contains(t, run("whoami", false), "user")

	events := string(owner.Call(t, http.MethodGet, "/v1/audit-events?action=command.exec&sandbox="+sandbox.ID, nil).Expect(t, http.StatusOK).Body)
	assert.Equal(t, []int{4, 4}, []int{strings.Count(events, agentID), strings.Count(events, `"source_address":"127.0.0.1"`)}, events)

	assert.Contains(t, useTool(t, agent, "run_code", harness.Object{"sandbox": sandbox.ID, "language": "bash", "code": "echo"}, true), `"template": "code"`)
	setQuota(t, owner, harness.Object{"sandboxes": 1})
	assert.Contains(t, useTool(t, owner, "create_sandbox", harness.Object{}, true), "quota_exceeded")
}
