package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// person is a browser with a session.
type person struct {
	harness.Client
	me      harness.Object
	headers []string
}

func (p *person) call(t *testing.T, method, path string, body any) *harness.Response {
	t.Helper()
	return p.Call(t, method, path, body, p.headers...)
}

func signInWithLink(t *testing.T, url, secret string) *person {
	t.Helper()
	p := &person{Client: harness.Client{URL: url}}
	answer := p.call(t, http.MethodPost, "/v1/sign-in/link", harness.Object{"secret": secret})
	p.me = objectOf(t, answer, http.StatusCreated)
	cookie, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	p.headers = []string{"Cookie", cookie.Name + "=" + cookie.Value, "X-CSRF-Token", p.me["session"].(harness.Object)["csrf_token"].(string)}
	return p
}

// TestTakeover begins as a newcomer does, with the link that the stack printed.
func TestTakeover(t *testing.T) {
	stack := harness.Shared(t)
	link := regexp.MustCompile(regexp.QuoteMeta(stack.URL) + `/app/sign-in#link=(\w+)`).FindStringSubmatch(stack.Output())
	require.NotNil(t, link, stack.Output())
	operator := signInWithLink(t, stack.URL, link[1])
	session := operator.me["session"].(harness.Object)
	assert.Subset(t, session["user"], harness.Object{"admin": true})
	assert.Subset(t, session["memberships"].([]any)[0], harness.Object{"name": "default", "role": "owner"})

	// It is made through the E2B adapter, so that all of the APIs reach it.
	anonymous, key := &harness.Client{URL: stack.URL}, []string{"X-Api-Key", stack.Key}
	made := objectOf(t, anonymous.Call(t, http.MethodPost, "/sandboxes", harness.Object{
		"templateID": "base", "timeout": 600, "secure": true, "allow_internet_access": false,
	}, key...), http.StatusCreated)
	sandbox := &harness.Sandbox{Client: stack.Client, ID: made["sandboxID"].(string)}
	t.Cleanup(func() { operator.call(t, http.MethodDelete, sandbox.Path(""), nil).Expect(t, http.StatusNoContent) })
	terminal := objectOf(t, sandbox.Call(t, http.MethodPost, "/terminals", nil), http.StatusCreated)
	id := terminal["id"].(string)
	agent, watcher := attachTo(t, sandbox, "/terminals/"+id), attachTo(t, sandbox, "/terminals/"+id+"/watch")
	require.Equal(t, "resize", watcher.untilEnd().Type)
	agent.send(websocket.MessageText, `{"type": "resize", "cols": 132, "rows": 43}`)
	require.Equal(t, "resize", watcher.untilEnd().Type)
	agent.send(websocket.MessageBinary, "stty size\n")
	watcher.until("43 132")

	operator.call(t, http.MethodPut, sandbox.Path("/takeover"), nil).Expect(t, http.StatusOK)
	agent.send(websocket.MessageBinary, "touch by-agent\n")
	require.Equal(t, "taken_over", agent.untilEnd().Error.Code)
	client, err := glovebox.NewClient(glovebox.WithURL(stack.URL), glovebox.WithAPIKey(stack.Key))
	require.NoError(t, err)
	_, err = client.Sandbox(sandbox.ID).Run(t.Context(), "touch by-agent")
	require.ErrorIs(t, err, glovebox.ErrTakenOver)
	inside := []string{"E2b-Sandbox-Id", sandbox.ID, "X-Access-Token", made["envdAccessToken"].(string)}
	for _, refused := range []*harness.Response{
		anonymous.Call(t, http.MethodDelete, "/sandboxes/"+sandbox.ID, nil, key...),
		anonymous.Call(t, http.MethodPost, "/sandboxes/"+sandbox.ID+"/pause", nil, key...),
		anonymous.Call(t, http.MethodPost, "/files?path=by-agent", []byte("a"), inside...),
		anonymous.Call(t, http.MethodPost, "/process.Process/SendInput",
			harness.Object{"process": harness.Object{"pid": terminal["pid"]}, "input": harness.Object{"pty": []byte("touch by-agent\n")}}, inside...),
		anonymous.Call(t, http.MethodPost, "/process.Process/SendSignal",
			harness.Object{"process": harness.Object{"pid": terminal["pid"]}, "signal": "SIGNAL_SIGKILL"}, inside...),
	} {
		assert.GreaterOrEqual(t, refused.Status, http.StatusBadRequest)
		assert.Contains(t, string(refused.Body), "a person has taken control")
	}

	operator.call(t, http.MethodPost, sandbox.Path("/processes/"+id+"/stdin"), harness.Object{"data": "touch by-person; echo $((6 * 7))nd\n"}).
		Expect(t, http.StatusNoContent)
	watcher.until("42nd")
	operator.call(t, http.MethodDelete, sandbox.Path("/takeover"), nil).Expect(t, http.StatusNoContent)
	assert.Equal(t, "by-person\n", sandbox.Run(t, "ls by-*"))
}
