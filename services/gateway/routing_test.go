package gateway_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

const cat = `{"command": "cat"}`

func TestStaleRouteLeadsToTheTrueState(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		create, state, code string
	}{
		{"", "running", ""},
		{"", "paused", "sandbox_paused"},
		{`{"auto_resume": true}`, "paused", ""},
		{`{"auto_resume": true}`, "deleted", "wrong_state"},
		{"", "failed", "wrong_state"},
	} {
		id, sandbox := f.sandbox(c.create)
		f.scheduler.settle(id, c.state)
		f.sql(`UPDATE sandboxes SET reason = 'the reason' WHERE id = $1`, id)
		switch result := f.do("POST", sandbox+"/exec", cat); c.code {
		case "":
			result.expect(200)
		case "wrong_state":
			assert.Contains(t, result.problem(409, c.code), "the reason")
		default:
			result.problem(409, c.code)
		}
	}
	assert.Equal(t, 2, f.agent.commandsRun())
}

func TestRequestWaitsForAChangeToSettle(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	f.scheduler.settle(id, "rolling_back")
	refused := make(chan struct{})
	notify := sync.OnceFunc(func() { close(refused) })
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		fake.ServeHTTP(w, r)
		notify()
	})
	result := f.start("POST", sandbox+"/exec", cat)
	<-refused
	f.scheduler.settle(id, "running")
	(<-result).expect(200)
}

func TestWaitsAreBounded(t *testing.T) {
	f := newFixture(t, impatient)
	id, stuck := f.sandbox("")
	f.scheduler.settle(id, "pausing")
	assert.Contains(t, f.do("POST", stuck+"/exec", cat).problem(503, "unavailable"), "changing state")

	_, stranded := f.sandbox("")
	f.agent.stop()
	f.do("POST", stranded+"/exec", cat).problem(503, "unavailable")
}

func TestRequestFindsAnAgentThatRestartedElsewhere(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.stop()
	result := f.start("POST", sandbox+"/exec", cat)
	f.agent.listen(f)
	f.sql(`UPDATE hosts SET address = $1`, f.agent.address)
	(<-result).expect(200)
}

func TestCommandWaitsForAnAgentThatSaysItIsRestarting(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		f.agent.intercept(nil)
		problem.Write(w, r, problem.New(problem.Unavailable, "restarting"))
	})
	f.do("POST", sandbox+"/exec", cat).expect(200)
}

func TestAnotherHostAtTheAddressGetsNothing(t *testing.T) {
	f := newFixture(t, impatient)
	address, _ := f.serveRPC(rpc.Peer{Role: rpc.Agent, HostID: "other"}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the wrong host was sent a request")
	}))
	f.sql(`UPDATE hosts SET address = $1`, address)
	_, sandbox := f.sandbox("")
	f.do("POST", sandbox+"/exec", cat).problem(503, "unavailable")
}

func TestWhatMayHaveArrivedIsSentAgainOnlyIfItReads(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.do("PUT", sandbox+"/files?path=a", "contents").expect(204)
	var calls atomic.Int32
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		if calls.Add(1) <= 3 {
			panic(http.ErrAbortHandler)
		}
		fake.ServeHTTP(w, r)
	})
	f.do("POST", sandbox+"/processes/p/stdin", `{"data": "a"}`).problem(409, "interrupted")
	assert.EqualValues(t, 1, calls.Load())
	assert.Equal(t, "contents", f.do("GET", sandbox+"/files?path=a", "").expect(200).body)
}

func TestGuestsOwnWrongStateStands(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.refuse(problem.WrongState, "the process has ended")
	assert.Equal(t, "the process has ended", f.do("POST", sandbox+"/processes/p/stdin", "").problem(409, "wrong_state"))
}

func TestRefusalInTheMiddleOfAnUploadReachesTheClient(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, r.Body, 1<<20)
		problem.Write(w, r, problem.New(problem.DiskFull, "no room"))
	})
	contents := strings.Repeat("a", 32<<20)
	for range 5 {
		f.do("PUT", sandbox+"/files?path=a", contents, "Expect", "100-continue").problem(413, "disk_full")
	}
}

func TestUploadIsRepeatedOnlyWhileItsBodyIsUnread(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox(`{"auto_resume": true}`)
	file, contents := sandbox+"/files?path=%ff%26user%3Droot", strings.Repeat("0123456789", 100_000)
	for _, body := range []io.Reader{strings.NewReader(contents), io.MultiReader(strings.NewReader(contents))} {
		f.do("PUT", file, "").expect(204)
		f.scheduler.settle(id, "paused")
		response, err := f.open("PUT", file, body)
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, 204, response.StatusCode)
		require.Equal(t, contents, f.do("GET", file, "").body)
	}
	assert.Contains(t, f.agent.files, "\xff&user=root")

	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		problem.Write(w, r, problem.New(problem.StaleEpoch, "too late"))
	})
	f.do("PUT", file, "contents").problem(409, "interrupted")
}
