package gateway_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const catCommand = `{"command": "cat"}`

// untouchedByTakeover are the routes of a sandbox that need more than a scope to read, and yet put nothing into it.
var untouchedByTakeover = []string{
	"takeOver", "handBack", "attachTerminal", "askForApproval", "unsharePort", "createPortLink", "listPortLinks", "revokePortLink",
}

func TestATakeoverRefusesEveryRouteThatActs(t *testing.T) {
	f := newFixture(t)
	f.agent.refuse(guest, "the request got through")
	s := newScene(t, f, "")
	sandbox := s.fill("/v1/sandboxes/{sandbox}")
	s.fill("{snapshot}{link}")
	person, colleague := s.session(s.tenantID, "member"), s.session(s.tenantID, "owner")
	person.do("PUT", sandbox+"/takeover", `{"reason": "100% stuck"}`).expect(200)

	var refused []string
	for route, item := range spec().Paths.Map() {
		for method, operation := range item.Operations() {
			name, trial := operation.OperationID, walked[operation.OperationID]
			if !strings.HasPrefix(route, "/v1/sandboxes/{sandbox}") || slices.Contains(untouchedByTakeover, name) {
				continue
			}
			path, body := s.fill(strings.TrimSuffix(route+"?"+trial.query, "?")), s.fill(trial.body)
			if strings.HasSuffix(operation.Extensions["x-scope"].(string), ":read") {
				assert.Equal(t, trial.refusal, s.owner.do(method, path, body).text("code"), name)
				continue
			}
			for _, caller := range []client{s.owner, s.owner.token(""), person.token(""), colleague} {
				answer := caller.do(method, path, body)
				require.Equal(t, "taken_over", answer.text("code"), "%s: %s", name, answer.body)
				require.Contains(t, answer.problem(409, "taken_over"), "(100% stuck)")
			}
			if name != "deleteSandbox" && name != "pauseSandbox" {
				assert.NotEqual(t, 409, person.do(method, path, body).status, name)
			}
			refused = append(refused, name)
		}
	}
	assert.Subset(t, refused, []string{"exec", "writeStdin", "runCode", "uploadFile", "forkSandbox", "rollbackSandbox", "openTunnel"})
	assert.Contains(t, s.owner.mcp(toolCall("run_command", s.fill(`{"sandbox": "{sandbox}", "command": "cat"}`))), "taken_over: ")
	assert.NotZero(t, f.count(`audit_events WHERE action = 'command.exec' AND outcome = 'refused' AND code = 'taken_over'`))

	// It tells nothing to those who cannot see the sandbox, and leaves other sandboxes alone.
	other := s.make(s.owner, "/v1/sandboxes", "")
	for _, stranger := range []client{f.client, s.owner.token(`{"sandboxes": ["` + other + `"]}`)} {
		stranger.do("POST", sandbox+"/exec", catCommand).problem(404, "not_found")
		stranger.do("PUT", sandbox+"/files?path=a", "a").problem(404, "not_found")
	}
	assert.Equal(t, guest, s.owner.do("POST", "/v1/sandboxes/"+other+"/exec", catCommand).text("code"))
}

func TestWhoEndsATakeover(t *testing.T) {
	f := newFixture(t, onlyNotified)
	f.awaitListeners(1)
	owner := f.newSession(f.tenantID, "owner")
	for reason, end := range map[string]func(person client, sandbox string){
		"handed_back":             func(person client, sandbox string) { person.do("DELETE", sandbox+"/takeover", "").expect(204) },
		"handed_back by an owner": func(_ client, sandbox string) { owner.do("DELETE", sandbox+"/takeover", "").expect(204) },
		"expired": func(person client, sandbox string) {
			person.do("PUT", sandbox+"/takeover", `{"lease_seconds": 1}`).expect(200)
		},
		"signed_out":     func(person client, _ string) { person.do("DELETE", "/v1/session", "").expect(204) },
		"member_removed": func(person client, _ string) { owner.do("DELETE", "/v1/members/"+person.userID(), "").expect(204) },
		"sandbox_ended":  func(person client, sandbox string) { person.do("DELETE", sandbox, "").expect(204) },
	} {
		id, sandbox := f.sandbox("")
		person, colleague := f.newSession(f.tenantID, "member"), f.newSession(f.tenantID, "member")
		holder := "user:" + person.userID()
		first := person.do("PUT", sandbox+"/takeover", `{"reason": "why"}`).expect(200).object()["takeover"].(object)
		renewed := person.do("PUT", sandbox+"/takeover", `{"lease_seconds": 3000}`).expect(200).object()["takeover"].(object)
		assert.Subset(t, renewed, object{"holder": holder, "reason": "why", "started_at": first["started_at"]})
		assert.Greater(t, renewed["expires_at"], first["expires_at"])

		for _, caller := range []client{f.client, person.token(""), colleague} {
			caller.do("DELETE", sandbox+"/takeover", "").problem(403, "forbidden")
		}
		colleague.do("PUT", sandbox+"/takeover", `{"reason": "mine"}`).problem(409, "taken_over")
		assert.Equal(t, renewed, f.do("GET", sandbox+"/takeover", "").object()["takeover"])

		waited := f.start("GET", sandbox+"/takeover?wait_seconds=3600", "")
		end(person, sandbox)
		assert.JSONEq(t, `{}`, (<-waited).expect(200).body, reason)
		if reason == "sandbox_ended" {
			colleague.do("PUT", sandbox+"/takeover", "").problem(409, "wrong_state")
		} else {
			f.do("POST", sandbox+"/exec", catCommand).expect(200)
		}

		events := func(action string) int {
			return f.count(`audit_events WHERE sandbox_id = $1 AND action = $2 AND details ->> 'holder' = $3`, id, action, holder)
		}
		require.Eventually(t, func() bool { return events("takeover.ended") == 1 }, patience, tick, reason)
		assert.Equal(t, 1, events("takeover.started"))
		assert.Equal(t, strings.Fields(reason)[0], f.newest(auditEvents + "?action=takeover.ended&sandbox=" + id)["details"].(object)["reason"])
	}
}

func (c client) socket(path string) *websocket.Conn {
	c.t.Helper()
	header := http.Header{"Authorization": {"Bearer " + c.key}}
	if c.key == "" {
		header = http.Header{"Cookie": {c.headers[1]}}
	}
	socket, _, err := websocket.Dial(c.t.Context(), c.url+path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // The library does.
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

func TestATakeoverReachesOpenConnectionsOnAnotherGateway(t *testing.T) {
	f := newFixture(t, onlyNotified)
	service := f.service("")
	sandbox, person, agent := "/v1/sandboxes/"+service.id, f.newSession(f.tenantID, "member"), f.client
	agent.url = f.startGateway()
	f.awaitListeners(2)

	arrived := make(chan struct{}, 8)
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/Get"):
			answerWithTerminal(t, w)
		case strings.HasSuffix(r.URL.Path, "/WriteStdin"), r.Method == http.MethodPut:
			_, _ = r.Body.Read(make([]byte, 1))
			arrived <- struct{}{}
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		default:
			fake.ServeHTTP(w, r)
		}
	})
	terminal, tunnel := agent.socket(sandbox+"/terminals/p"), agent.socket(service.path+"/tunnel")
	events := service.open("GET", "/events", nil, f.bearer()...) //nolint:bodyclose // In the clean-up.
	stdin := agent.start("POST", sandbox+"/processes/p/stdin", `{"data": "blocked"}`)
	<-arrived
	silence, sender := io.Pipe()
	t.Cleanup(func() { sender.Close() })
	upload := make(chan int, 1)
	go func() {
		defer close(upload)
		if response, err := agent.open("PUT", sandbox+"/files?path=a", io.MultiReader(strings.NewReader("a"), silence)); assert.NoError(t, err) {
			response.Body.Close()
			upload <- response.StatusCode
		}
	}()
	<-arrived

	person.do("PUT", sandbox+"/takeover", "").expect(200)
	(<-stdin).problem(409, "taken_over")
	assert.Equal(t, 409, <-upload)
	_, _, err := tunnel.Read(t.Context())
	assert.ErrorContains(t, err, "taken_over")
	_, err = io.ReadAll(events.Body)
	assert.Error(t, err)

	require.NoError(t, terminal.Write(t.Context(), websocket.MessageBinary, []byte("rm -r work\n")))
	var event object
	require.NoError(t, wsjson.Read(t.Context(), terminal, &event))
	assert.Equal(t, "taken_over", event["error"].(object)["code"])
	assert.Empty(t, arrived, "the input reached the sandbox")

	f.sql(`ALTER TABLE takeovers RENAME TO hidden_takeovers`)
	agent.do("POST", sandbox+"/exec", catCommand).problem(409, "taken_over")
	person.do("POST", sandbox+"/exec", catCommand).expect(200)
	f.sql(`ALTER TABLE hidden_takeovers RENAME TO takeovers`)

	late := f.client
	late.url = f.startGateway()
	late.do("POST", sandbox+"/exec", catCommand).problem(409, "taken_over")
	assert.Equal(t, 1, f.agent.commandsRun())
}

func TestWhoReachesAPortDuringATakeover(t *testing.T) {
	f := newFixture(t)
	service, person := f.service(""), f.newSession(f.tenantID, "member")
	_, agents := service.link(f.client, "")
	_, delegates := service.link(person.token(""), "")
	service.get("/" + agents).expect(200) // This leaves a connection in the pool.
	person.do("PUT", "/v1/sandboxes/"+service.id+"/takeover", "").expect(200)

	service.get("/", f.bearer()...).problem(409, "taken_over")
	service.get("/"+agents).problem(409, "taken_over")
	service.get("/"+delegates).problem(409, "taken_over")
	_, own := service.link(person, "")
	service.get("/" + own).expect(200)
	person.do("PUT", service.path+"/share", "").expect(200)
	service.get("/").expect(200)
}

func TestATakeoverKeepsTheSandboxAsThePersonLeavesIt(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox(`{"auto_resume": true}`)
	person := f.newSession(f.tenantID, "member")
	timeout := func() any { return f.do("GET", sandbox, "").object()["timeout_seconds"] }

	f.sql(`UPDATE sandboxes SET expires_at = now() + '1 hour' WHERE id = $1`, id)
	person.do("PUT", sandbox+"/takeover", "").expect(200)
	assert.EqualValues(t, 900, timeout())
	f.sql(`UPDATE sandboxes SET expires_at = now() + '10 seconds' WHERE id = $1`, id)
	person.do("PUT", sandbox+"/takeover", "").expect(200)
	assert.EqualValues(t, 300+120, timeout())

	// A lease ends with the session, and stands although the lifetime cannot be extended.
	f.scheduler.refuse("quota_exceeded", "too long")
	held := person.do("PUT", sandbox+"/takeover", `{"lease_seconds": 3600}`).expect(200).object()["takeover"].(object)
	assert.Equal(t, person.me("expires_at"), held["expires_at"])
	f.scheduler.intercept(nil)

	person.do("POST", sandbox+"/pause", "").expect(200)
	f.do("GET", sandbox+"/files?path=a", "").problem(409, "taken_over")
	assert.Equal(t, "paused", f.do("GET", sandbox, "").text("state"))
}

func TestAnAgentThatUsesUpTheRateCannotBlockATakeover(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	person := f.newSession(f.tenantID, "member")
	f.sql(`UPDATE quotas SET requests_per_second = 1`)
	require.Eventually(t, func() bool { return f.do("GET", sandbox, "").status == 429 }, patience, tick)
	person.do("PUT", sandbox+"/takeover", "").expect(200)
}

func TestWatchingResumesNothingAndSendsNothing(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox(`{"auto_resume": true}`)
	viewer := f.newSession(f.tenantID, "viewer")
	var others atomic.Int32
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/Get") {
			answerWithTerminal(t, w)
			return
		} else if !strings.HasSuffix(r.URL.Path, "/Output") {
			others.Add(1)
		}
		fake.ServeHTTP(w, r)
	})
	for kind, frame := range map[websocket.MessageType]string{
		websocket.MessageBinary: "exit\n", websocket.MessageText: `{"type": "resize", "cols": 1, "rows": 1}`,
	} {
		watcher := viewer.socket(sandbox + "/terminals/p/watch")
		var size, end object
		require.NoError(t, wsjson.Read(t.Context(), watcher, &size))
		assert.Equal(t, object{"type": "resize", "cols": 80.0, "rows": 24.0}, size)
		require.NoError(t, watcher.Write(t.Context(), kind, []byte(frame)))
		require.NoError(t, wsjson.Read(t.Context(), watcher, &end))
		assert.Equal(t, "invalid_request", end["error"].(object)["code"])
	}
	assert.Zero(t, others.Load())

	for _, path := range []string{"/terminals/p/watch", "/terminals/p"} {
		header := http.Header{"Cookie": {f.newSession(f.tenantID, "owner").headers[1]}, "Origin": {"http://other.example.com"}}
		_, response, err := websocket.Dial(t.Context(), f.url+sandbox+path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // The library does.
		require.Error(t, err)
		assert.Equal(t, 403, response.StatusCode)
	}

	f.do("POST", sandbox+"/pause", "").expect(200)
	viewer.do("GET", sandbox+"/terminals/p/watch", "").problem(409, "sandbox_paused")
}
