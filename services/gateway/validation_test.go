package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
)

func TestBadRequestsNameTheirFault(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	const sandboxes = "/v1/sandboxes"
	exec := sandbox + "/exec"
	for _, bad := range []struct{ method, path, body, named string }{
		{"POST", sandboxes, `{"vcpus": `, "not valid JSON"},
		{"POST", sandboxes, `{} {}`, "not valid JSON"},
		{"POST", sandboxes, `"\`, "not valid JSON"},
		{"POST", sandboxes, `[]`, "must be an object"},
		{"POST", sandboxes, `null`, "must not be null"},
		{"POST", sandboxes, `{"cpus": 1}`, `unknown field "cpus"`},
		{"POST", sandboxes, `{"VCPUS": 1}`, `unknown field "VCPUS"`},
		{"POST", sandboxes, `{"network": {"block": []}}`, `unknown field "network.block"`},
		{"POST", sandboxes, `{"volumes": [{"volume": "a", "at": "/a"}]}`, `unknown field "volumes[0].at"`},
		{"POST", sandboxes, `{"vcpus": "1"}`, `"vcpus"`},
		{"POST", sandboxes, `{"vcpus": null}`, `"vcpus" must not be null`},
		{"POST", sandboxes, `{"memory": null}`, `"memory" must not be null`},
		{"POST", sandboxes, `{"vcpus": 0}`, "at least 1"},
		{"POST", sandboxes, `{"vcpus": 1.5}`, `"vcpus"`},
		{"POST", sandboxes, `{"memory_mib": 4294967808}`, `"memory_mib"`},
		{"POST", sandboxes, `{"vcpus": 1e999}`, "out of range"},
		{"POST", sandboxes, `{"runtime": "docker"}`, "gvisor"},
		{"POST", sandboxes, `{"template": "base", "snapshot": "a"}`, "only one"},
		{"POST", sandboxes, `{"memory": false}`, "snapshot"},
		{"POST", sandboxes, `{"env": {"A=B": "c"}}`, `"A=B"`},
		{"POST", sandboxes, `{"env": {"A": "\u0000"}}`, `"env.A" must not hold a NUL`},
		{"POST", sandboxes, `{"env": {"A": {"B": 1}}}`, `"env.A"`},
		{"POST", sandboxes, `{"labels": {"\u0000": ""}}`, `"labels"`},
		{"POST", sandboxes, `{"labels": {"a": "\ud800"}}`, "surrogate"},
		{"POST", sandboxes, `{"labels": {"a": "\ud800`, "surrogate"},
		{"POST", sandboxes, "{\"labels\": {\"a\": \"\xff\"}}", "UTF-8"},
		{"POST", sandboxes, strings.Repeat("[", 100_000), "JSON values"},
		{"POST", sandboxes + "?wait=1", "", `unknown query parameter "wait"`},
		{"GET", sandboxes + "?limit=0", "", "limit"},
		{"GET", sandboxes + "?limit=many", "", "limit"},
		{"GET", sandboxes + "?limit=1&limit=2", "", "give it once"},
		{"GET", sandboxes + "?state=asleep", "", "running"},
		{"GET", sandboxes + "?label=a", "", "like job=tests"},
		{"GET", sandboxes + "?label=a=%00", "", "label"},
		{"GET", sandboxes + "?label=a=%ff", "", "UTF-8"},
		{"GET", sandboxes + "?label=a=1&label=a=2", "", "two values"},
		{"GET", sandboxes + "?cursor=%zz", "", "malformed"},
		{"GET", sandboxes + "?cursor=MSAtOTIyMzM3MjAzNjg1NDc3NTgwOCBh", "", "next_cursor"},
		{"GET", "/v1/templates/a/versions/2147483648", "", "at most 999999999"},
		{"GET", sandbox + "/ports/-1", "", "at least 1"},
		{"GET", "/v1/snapshots?name=%00", "", "NUL"},
		{"POST", sandbox + "/forks", `{"count": 101}`, "at most 100"},
		{"POST", sandbox + "/rollback", "", `"snapshot" is missing`},
		{"POST", exec, "", "command or argv"},
		{"POST", exec, `{"cmd": "ls"}`, "command"},
		{"POST", exec, `{"command": "a", "argv": ["b"]}`, "only one"},
		{"POST", exec, `{"argv": ["a", "\u0000"]}`, `"argv.1"`},
		{"POST", exec, `{"command": "cat", "encoding": "base64", "stdin": "?"}`, "stdin"},
		{"GET", sandbox + "/files", "", "path is missing"},
		{"GET", sandbox + "/files?path=a%00", "", "NUL"},
		{"GET", sandbox + "/files/list?path=a&cursor=x", "", "next_cursor"},
		{"PUT", sandbox + "/files?path=a&mode=rwx", "", "mode"},
		{"GET", sandbox + "/processes/a/output?cursor=x", "", "cursor"},
	} {
		t.Log(bad.method, bad.path, fmt.Sprintf("%.60q", bad.body))
		assert.Contains(t, f.do(bad.method, bad.path, bad.body).problem(400, "invalid_request"), bad.named)
	}
	f.do("POST", sandboxes, "", "Idempotency-Key", "\xff").problem(400, "invalid_request")
	f.do("GET", sandbox+"/files?path=a", "", "Range", "bytes=0-1,3-4").problem(400, "invalid_request")
	assert.Equal(t, 1, f.count("sandboxes"))
	assert.Zero(t, f.agent.commandsRun())
}

func TestRouterErrorsAreProblems(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"/v2", "/v1/sandboxes/UPPER", "/v1/sandboxes/%00", "/v1/sandboxes/%ff", "/v1/snapshots/a%2Fb"} {
		f.do("GET", path, "").problem(404, "not_found")
	}
	refused := f.do("PUT", "/v1/sandboxes", "")
	refused.problem(405, "method_not_allowed")
	assert.Equal(t, "GET, POST", refused.header.Get("Allow"))

	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	assert.Equal(t, trace, f.do("GET", "/v2", "", "traceparent", "00-"+trace+"-00f067aa0ba902b7-01").text("trace_id"))
	f.do("GET", "/v2", "", "traceparent", "nonsense").problem(404, "not_found")
}

func TestBodyIsBoundedWhetherOrNotItsLengthIsKnown(t *testing.T) {
	f := newFixture(t)
	padded := strings.Repeat(" ", 1<<20-2) + "{}"
	f.do("POST", "/v1/sandboxes", padded).expect(201)
	for _, body := range []io.Reader{strings.NewReader(padded + " "), io.MultiReader(strings.NewReader(padded + " "))} {
		response, err := f.open("POST", "/v1/sandboxes", body)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, 413, response.StatusCode)
	}
}

func TestBodiesAsPeopleSendThem(t *testing.T) {
	f := newFixture(t)
	made := f.do("POST", "/v1/sandboxes", "\xef\xbb\xbf"+`{"vcpus": 1.0, "network": {"allow": []},
		"labels": {"it's": "\ud83d\ude00 \\ud800 <\"{[,"}}`).expect(201).object()
	assert.Equal(t, object{"it's": `😀 \ud800 <"{[,`}, made["labels"])
	assert.Equal(t, object{"allow": []any{}}, made["network"])
}

func TestOnlyAnIdleClientIsCutOff(t *testing.T) {
	const idle = 2 * time.Second
	f := newFixture(t, func(config *gateway.Config) { config.REST.IdleTimeout = idle })
	_, sandbox := f.sandbox("")

	connection, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	_, err = fmt.Fprintf(connection, "PUT %s/files?path=a HTTP/1.1\r\nHost: example.com\r\nAuthorization: Bearer %s\r\n"+
		"Content-Length: 10\r\n\r\nhalf", sandbox, f.key)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	response.Body.Close()
	assert.Equal(t, 400, response.StatusCode)
	f.do("GET", sandbox+"/files?path=a", "").problem(404, "file_not_found")

	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		time.Sleep(idle + time.Second) // The command outlasts the client's deadlines.
		fake.ServeHTTP(w, r)
	})
	f.do("POST", sandbox+"/exec", `{"command": "cat"}`).expect(200)
}
