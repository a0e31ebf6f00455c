package gateway_test

import (
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const listTools = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`

func toolCall(name, arguments string) string {
	return `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + name + `", "arguments": ` + arguments + `}}`
}

// mcp returns the status and the body as one text.
func (c client) mcp(message string) string {
	response, err := c.open("POST", "/mcp", strings.NewReader(message), "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func TestMCPAdmitsOnlyWhomTheAPIWould(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	run := toolCall("run_command", `{"sandbox": "`+id+`", "command": "cat", "stdin": "echoed"}`)
	other := f.client
	other.url = f.startGateway()
	assert.Contains(t, f.mcp(listTools), `"name":"run_command"`)
	assert.Contains(t, other.mcp(run), `"stdout":"echoed"`)

	for _, refused := range []client{{t: t, url: f.url}, {t: t, url: f.url, key: "wrong"}, f.newSession(f.tenantID, "owner")} {
		assert.Regexp(t, `^401 .*"code":"unauthenticated"`, refused.mcp(run))
	}
	assert.Contains(t, f.newKey(f.tenantID, []string{"sandboxes:read"}).mcp(run), "forbidden: ")
	assert.Contains(t, f.newKey(f.newTenant(), nil).mcp(run), "not_found: ")
	assert.Regexp(t, `^400 .*batch`, f.mcp(" \n["+run+"]"))
	assert.Equal(t, 1, f.agent.commandsRun())

	// A tool's call counts once, or none could pass here.
	limited := f.newTenant()
	f.admin.do("PUT", "/v1/admin/tenants/"+limited+"/quota", `{"requests_per_second": 1}`).expect(200)
	caller := f.newKey(limited, nil)
	assert.Contains(t, caller.mcp(toolCall("list_sandboxes", `{}`)), `"items":[]`)
	for _, message := range []string{toolCall("list_sandboxes", `{}`), listTools} {
		require.Eventually(t, func() bool { return strings.Contains(caller.mcp(message), "rate_limited: ") }, patience, tick)
	}
}

func TestARevocationEndsAToolsCall(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	arrived, answered := make(chan struct{}), make(chan string)
	f.agent.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		close(arrived)
		<-r.Context().Done()
	})
	token := f.token("")
	go func() { answered <- token.mcp(toolCall("run_command", `{"sandbox": "`+id+`", "command": "cat"}`)) }()
	<-arrived
	f.do("DELETE", token.tokenPath(), "").expect(204)
	assert.Contains(t, <-answered, "unauthenticated: ")
	assert.Regexp(t, `^401 `, token.mcp(listTools))
}

func TestAGuestCannotFloodAToolThatReadsAFile(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	f.agent.answerWith(200, make([]byte, 20<<20))
	assert.Contains(t, f.mcp(toolCall("read_file", `{"sandbox": "`+id+`", "path": "a"}`)), "cut short")
}

func TestARefusedCellRestartsNoKernel(t *testing.T) {
	f := newFixture(t)
	sandbox := f.ruledSandbox(`{"commands": {"ask": ["deploy"], "deny": ["drop"]}}`)
	calls := make(chan string, 10)
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		calls <- path.Base(r.URL.Path)
		if r.URL.Path == guestv1.CodeServiceRestartContextProcedure {
			restarted, _ := proto.Marshal(&guestv1.CodeContext{Id: "bash"})
			w.Header().Set("Content-Type", "application/proto")
			_, _ = w.Write(restarted)
		}
	})
	run := func(code string) string {
		return f.mcp(toolCall("run_code", `{"sandbox": "`+path.Base(sandbox)+`", "language": "bash", "restart": true, "code": "`+code+`"}`))
	}
	assert.Contains(t, run("drop"), "policy_denied: ")
	assert.Contains(t, run("deploy"), "approval_required: ")
	f.sql(`ALTER TABLE approvals RENAME TO unreadable`)
	assert.Contains(t, run("deploy"), "nothing was restarted or run")
	f.sql(`ALTER TABLE unreadable RENAME TO approvals`)
	assert.Empty(t, calls)

	f.approver().decide(f.newest("/v1/approvals")["id"].(string), "once").expect(200)
	run("deploy")
	require.Len(t, calls, 2)
	assert.Equal(t, []string{"RestartContext", "RunCell"}, []string{<-calls, <-calls})
}

func TestNoLinkIsMadeWherePortsHaveNoURLs(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	call := toolCall("get_service_url", `{"sandbox": "`+id+`", "port": 8000}`)
	assert.Contains(t, f.mcp(call), `"url":"http://8000-`+id)

	f.config.REST.PublicURL = "https://api.example.com"
	bare := client{t: t, url: f.startGateway(), key: f.key}
	assert.Regexp(t, `unsatisfiable: .*--service-url`, bare.mcp(call))
	assert.Equal(t, 1, f.count("port_links"))
}
