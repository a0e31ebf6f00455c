package gateway_test

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// onlyNotified leaves a gateway no way to learn of a change but a notification, and a client no way out by a timeout.
func onlyNotified(config *gateway.Config) {
	config.Ops.CredentialLifetime, config.REST.IdleTimeout = time.Hour, time.Hour
}

func (f *fixture) awaitListeners(count int) {
	require.Eventually(f.t, func() bool { return f.count(listeners) == count }, patience, tick)
}

func TestTheEndOfAccessEndsOpenRequestsOnAnotherGateway(t *testing.T) {
	// Each returns a caller, and what ends their access.
	for name, grant := range map[string]func(*fixture) (caller client, end func(), code string){
		"key": func(f *fixture) (client, func(), string) {
			made := f.do("POST", "/v1/keys", "")
			return f.holder(made), func() { f.do("DELETE", "/v1/keys/"+made.text("id"), "").expect(204) }, "unauthenticated"
		},
		"link": func(f *fixture) (client, func(), string) {
			link := f.token("")
			return link.token("").token(""), func() { f.do("DELETE", link.tokenPath(), "").expect(204) }, "unauthenticated"
		},
		"expiry": func(f *fixture) (client, func(), string) {
			made := f.do("POST", "/v1/keys", "")
			return f.holder(made).token(""), func() {
				f.do("POST", "/v1/keys/"+made.text("id")+"/rotate", `{"overlap_seconds": 1}`).expect(201)
			}, "unauthenticated"
		},
		"sign-out": func(f *fixture) (client, func(), string) {
			session := f.newSession(f.tenantID, "member")
			return session.token(""), func() { session.do("DELETE", "/v1/session", "").expect(204) }, "unauthenticated"
		},
		"membership": func(f *fixture) (client, func(), string) {
			session := f.newSession(f.tenantID, "member")
			return session, func() { f.do("DELETE", "/v1/members/"+session.userID(), "").expect(204) }, "forbidden"
		},
		"suspension": func(f *fixture) (client, func(), string) {
			return f.client, func() { f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/suspend", "").expect(200) }, "tenant_suspended"
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, onlyNotified)
			_, sandbox := f.sandbox("")
			caller, end, code := grant(f)
			caller.url = f.startGateway()
			f.awaitListeners(2)
			ended := f.openEverything(caller, sandbox)
			end()
			for kind, wait := range ended {
				assert.Equal(t, code, wait(), kind)
			}
			assert.Equal(t, code, caller.do("GET", sandbox, "").text("code"))
		})
	}
}

// openEverything opens one of each kind of long request. Each result waits for its end, and returns the problem's code.
func (f *fixture) openEverything(caller client, sandbox string) map[string]func() any {
	t, arrived := f.t, make(chan struct{})
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/Output"):
			fake.ServeHTTP(w, r)
			return
		case strings.HasSuffix(r.URL.Path, "/Get"):
			answerWithTerminal(t, w)
			return
		case r.URL.Path == guestlink.FilePath && r.Method == http.MethodGet:
			_, _ = w.Write(make([]byte, 64<<10))
			_ = http.NewResponseController(w).Flush()
		default:
			_, _ = r.Body.Read(make([]byte, 1))
			arrived <- struct{}{}
			_, _ = io.Copy(io.Discard, r.Body) // A server notices a hang-up only after the body.
		}
		<-r.Context().Done()
	})
	open := func(path string) *http.Response {
		response, err := caller.open("GET", sandbox+path, nil)
		require.NoError(t, err)
		t.Cleanup(func() { response.Body.Close() })
		require.Equal(t, 200, response.StatusCode)
		return response
	}
	stream, download := open("/processes/p/output"), open("/files?path=a") //nolint:bodyclose // In the clean-up.

	exec := caller.start("POST", sandbox+"/exec", `{"command": "cat"}`)
	<-arrived

	// The upload's client sends a byte, and then nothing.
	silence, sender := io.Pipe()
	t.Cleanup(func() { sender.Close() })
	upload := make(chan any, 1)
	go func() {
		response, err := caller.open("PUT", sandbox+"/files?path=a", io.MultiReader(strings.NewReader("a"), silence))
		if err != nil {
			upload <- err
			return
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		upload <- cmp.Or(gjson.GetBytes(body, "code").Str, response.Status)
	}()
	<-arrived

	header := http.Header{"Authorization": {"Bearer " + caller.key}}
	if caller.key == "" {
		header = http.Header{"Cookie": {caller.headers[1]}}
	}
	socket, _, err := websocket.Dial(t.Context(), caller.url+sandbox+"/terminals/p", &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // The library does.
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })

	return map[string]func() any{
		"exec":   func() any { return (<-exec).text("code") },
		"upload": func() any { return <-upload },
		"terminal": func() any {
			var event object
			require.NoError(t, wsjson.Read(t.Context(), socket, &event))
			_, _, err := socket.Read(t.Context())
			assert.Equal(t, websocket.StatusNormalClosure, websocket.CloseStatus(err))
			return event["error"].(object)["code"]
		},
		"stream and download": func() any {
			_, err := io.ReadAll(download.Body)
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
			body, err := io.ReadAll(stream.Body)
			require.NoError(t, err)
			events := answer{t: t, status: 200, body: string(body)}.events()
			return events[len(events)-1]["error"].(object)["code"]
		},
	}
}

func answerWithTerminal(t *testing.T, w http.ResponseWriter) {
	encoded, err := proto.Marshal(&guestv1.GetResponse{Process: &guestv1.Process{Id: "p", Terminal: &guestv1.TerminalSize{Cols: 80, Rows: 24}}})
	assert.NoError(t, err)
	w.Header().Set("Content-Type", "application/proto")
	_, _ = w.Write(encoded)
}

func TestAChangeThatKeepsTheScopeLeavesARequestOpen(t *testing.T) {
	f := newFixture(t, onlyNotified)
	_, sandbox := f.sandbox("")
	session := f.newSession(f.tenantID, "member")
	release := make(chan struct{})
	arrived := make(chan struct{})
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		close(arrived)
		<-release
		fake.ServeHTTP(w, r)
	})
	exec := session.start("POST", sandbox+"/exec", `{"command": "cat"}`)
	<-arrived
	f.do("PUT", "/v1/members/"+session.userID(), `{"role": "owner"}`).expect(200)
	assert.Contains(t, session.me("scopes"), "keys:write")
	close(release)
	(<-exec).expect(200)
}

func TestRevocationArrivesWithoutANotification(t *testing.T) {
	for name, run := range map[string]struct {
		lifetime time.Duration
		deafen   string
	}{
		"the listener is cut":  {time.Hour, `SELECT pg_terminate_backend(pid, 60000) FROM ` + listeners},
		"nothing is announced": {200 * time.Millisecond, `ALTER TABLE api_keys DISABLE TRIGGER announce`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, func(config *gateway.Config) { config.Ops.CredentialLifetime = run.lifetime })
			f.awaitListeners(1)
			require.Eventually(t, f.works, patience, tick) // A check that outlasts the lifetime gives 503.
			f.sql(run.deafen)
			f.sql(`UPDATE api_keys SET revoked_at = now()`)
			require.Eventually(t, func() bool { return f.do("GET", "/v1/tokens", "").status == 401 }, patience, tick)
		})
	}
}

func TestAnOpenRequestEndsIfItsCredentialCannotBeChecked(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.CredentialLifetime = time.Second })
	_, sandbox := f.sandbox("")
	response, err := f.open("GET", sandbox+"/processes/p/output", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	f.sql(`ALTER TABLE api_keys RENAME TO hidden_keys`)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "your credential cannot be checked")
}

func TestTenantStates(t *testing.T) {
	f := newFixture(t)
	tenant := "/v1/admin/tenants/" + f.tenantID
	token, invitation := f.token(""), f.invite("a@example.com", "viewer")
	assert.Equal(t, "suspended", f.admin.do("POST", tenant+"/suspend", "").expect(200).text("state"))
	token.do("GET", "/v1/me", "").problem(403, "tenant_suspended")
	f.signUp(invitation).problem(403, "tenant_suspended")
	f.admin.do("POST", tenant+"/reinstate", "").expect(200)
	assert.True(t, token.works())

	f.admin.do("DELETE", tenant, "").expect(202)
	f.admin.do("POST", tenant+"/reinstate", "").problem(409, "wrong_state")
	assert.Equal(t, "deleting", f.admin.do("GET", tenant, "").text("state"))
	token.do("GET", "/v1/me", "").problem(403, "tenant_suspended")
	assert.Equal(t, 1, f.count(`audit_events WHERE action = 'tenant.delete' AND tenant_id = ''`))
}
