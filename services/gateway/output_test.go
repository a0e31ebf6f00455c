package gateway_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func stdout(data string) *guestv1.OutputResponse {
	return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stdout{Stdout: []byte(data)}}
}

func stderr(data string) *guestv1.OutputResponse {
	return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stderr{Stderr: []byte(data)}}
}

func exited() *guestv1.OutputResponse {
	return &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Exit{Exit: &guestv1.Exit{}}}
}

func TestExecAnswer(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.Ops.ExecOutputBytes = 4 })
	_, sandbox := f.sandbox("")
	exec := func(fields string) object {
		return f.do("POST", sandbox+"/exec", `{"command": "cat", `+fields+`}`).expect(200).object()
	}
	cut := exec(`"stdin": "a\u0000€"`)
	assert.Equal(t, []any{"a\x00", true}, []any{cut["stdout"], cut["truncated"]})
	assert.EqualValues(t, 60_000, cut["duration_ms"], "the fake reports the timeout as the duration")
	assert.Equal(t, "YWLigg==", exec(`"stdin": "YWLigqw=", "encoding": "base64"`)["stdout"])

	assert.NotContains(t, exec(`"transactional": true`), "changes")
	dry := exec(`"dry_run": true`)
	assert.Equal(t, []any{true, []any{}}, []any{dry["rolled_back"], dry["changes"]})
}

func TestTextSurvivesAnySplitAndAnyReconnection(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	output := sandbox + "/processes/p/output"
	text := rapid.StringOfN(rapid.SampledFrom([]rune("aé€😀")), 0, 6, -1)
	scripts := rapid.Custom(func(t *rapid.T) (script []*guestv1.OutputResponse) {
		left := []string{text.Draw(t, "stdout"), text.Draw(t, "stderr")}
		for left[0]+left[1] != "" {
			stream := rapid.IntRange(0, 1).Draw(t, "stream")
			if left[stream] == "" {
				stream = 1 - stream
			}
			size := rapid.IntRange(1, min(3, len(left[stream]))).Draw(t, "size")
			script = append(script, []func(string) *guestv1.OutputResponse{stdout, stderr}[stream](left[stream][:size]))
			left[stream] = left[stream][size:]
		}
		return append(script, exited())
	})
	for seed := range 30 {
		script := scripts.Example(seed)
		f.agent.setOutput(script...)
		want, got := map[any]string{"stdout": "", "stderr": ""}, map[any]string{"stdout": "", "stderr": ""}
		for _, message := range script {
			want["stdout"] += string(message.GetStdout())
			want["stderr"] += string(message.GetStderr())
		}
		// Only the first event of each connection is used.
		for event := f.do("GET", output, "").events()[0]; event["type"] != "exit"; {
			got[event["type"]] += event["data"].(string)
			event = f.do("GET", output+"?cursor="+event["cursor"].(string), "").events()[0]
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestGapsAreExplicit(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	f.agent.setOutput(
		stdout("a\xe2"), &guestv1.OutputResponse{Event: &guestv1.OutputResponse_LostBytes{LostBytes: 100}},
		stdout("\x82\xacb\xe2"), &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Rewound{Rewound: true}},
		stdout("c\xe2"), exited(),
	)
	var got [][]any
	for _, event := range f.do("GET", sandbox+"/processes/p/output", "").events() {
		got = append(got, []any{event["type"], event["data"], event["lost_bytes"]})
	}
	assert.Equal(t, [][]any{
		{"stdout", "a", nil}, {"lost", nil, 101.0}, {"stdout", "b", nil}, {"rewound", nil, nil},
		{"stdout", "c", nil}, {"stdout", "\ufffd", nil}, {"exit", nil, nil},
	}, got)
}

func TestStreamOutlivesABreakButNotAPause(t *testing.T) {
	f := newFixture(t, func(config *gateway.Config) { config.REST.KeepAlive = tick })
	id, sandbox := f.sandbox(`{"auto_resume": true}`)
	cuts := make(chan context.CancelFunc, 100)
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		ctx, cut := context.WithCancel(r.Context())
		cuts <- cut
		fake.ServeHTTP(w, r.WithContext(ctx))
	})
	f.agent.setOutput(stdout("one"))
	response, err := f.open("GET", sandbox+"/processes/p/output", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	next := func(keepAlive bool) (event object) {
		for event == nil || (event["type"] == "keepalive") != keepAlive {
			event = nil
			require.NoError(t, decoder.Decode(&event))
		}
		return event
	}

	first := next(false)
	assert.Equal(t, "one", first["data"])
	assert.Equal(t, first["cursor"], next(true)["cursor"])

	f.agent.setOutput(stdout("one"), stdout("two"))
	(<-cuts)()
	second := next(false)
	assert.Equal(t, "two", second["data"])

	f.scheduler.settle(id, "paused")
	(<-cuts)()
	last := next(false)
	assert.Equal(t, "sandbox_paused", last["error"].(object)["code"])
	assert.Equal(t, second["cursor"], last["cursor"])
	assert.Equal(t, "paused", f.do("GET", sandbox, "").text("state"))
}

func TestStreamThatKeepsBreakingEndsWithAnError(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	const endOfStream = "\x02\x00\x00\x00\x02{}"
	f.agent.answerWith(200, []byte("\x00\x00\x00\x00\x00"+endOfStream), "Content-Type", "application/connect+proto")
	events := f.do("GET", sandbox+"/processes/p/output", "").events()
	assert.Equal(t, "runtime_failed", events[len(events)-1]["error"].(object)["code"])
}
