package gateway_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// answerWith makes the guest give one answer to everything. headers are pairs of name and value.
func (a *fakeAgent) answerWith(status int, body []byte, headers ...string) {
	a.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/proto")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	})
}

func (f *fixture) guestSays(message proto.Message) {
	encoded, err := proto.Marshal(message)
	require.NoError(f.t, err)
	f.agent.answerWith(200, encoded)
}

func TestGuestCannotSpeakForTheGateway(t *testing.T) {
	f := newFixture(t, impatient)
	_, sandbox := f.sandbox(`{"auto_resume": true}`)
	each := func(check func(answer)) {
		check(f.do("POST", sandbox+"/exec", cat))
		check(f.do("GET", sandbox+"/files?path=a", ""))
		check(f.do("PUT", sandbox+"/files?path=a", "a"))
		check(f.do("GET", sandbox+"/processes/p/output", ""))
	}
	for _, code := range []problem.Code{problem.Unauthenticated, problem.Forbidden, problem.IdempotencyMismatch, problem.Internal, "made_up"} {
		f.agent.refuse(code, "so I claim")
		each(func(result answer) { result.problem(502, "runtime_failed") })
	}
	for _, code := range []problem.Code{problem.StaleEpoch, problem.SandboxPaused, problem.NotFound} {
		f.agent.refuse(code, "try again, for ever")
		each(func(result answer) { result.problem(503, "unavailable") })
	}
	f.agent.refuse(problem.DiskFull, strings.Repeat("é", 5000))
	each(func(result answer) { assert.Less(t, len(result.problem(413, "disk_full")), 1100) })

	for _, status := range []int{302, 401, 500} {
		f.agent.answerWith(status, []byte("junk"), "Location", f.url+"/healthz")
		each(func(result answer) { result.problem(502, "runtime_failed") })
	}
}

func TestMalformedMessagesAreRefusedOrTamed(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	exit, emptyChange := []byte{1<<3 | 2, 0}, []byte{5<<3 | 2, 0}
	for _, body := range [][]byte{nil, []byte("junk"), append(bytes.Repeat(emptyChange, 1<<20), exit...)} {
		f.agent.answerWith(200, body)
		f.do("POST", sandbox+"/exec", cat).problem(502, "runtime_failed")
	}
	f.guestSays(&guestv1.ExecResponse{Exit: &guestv1.Exit{}, Stdout: make([]byte, 20<<20)})
	f.do("POST", sandbox+"/exec", cat).problem(502, "runtime_failed")

	f.guestSays(&guestv1.ExecResponse{Exit: &guestv1.Exit{DurationMs: 1 << 63}, Stderr: bytes.Repeat([]byte("a"), 2<<20)})
	result := f.do("POST", sandbox+"/exec", cat).expect(200)
	assert.Len(t, result.text("stderr"), 1<<20)
	assert.Equal(t, true, result.object()["truncated"])

	f.guestSays(&guestv1.GetResponse{Process: &guestv1.Process{Id: "../other"}})
	f.do("GET", sandbox+"/processes/p", "").problem(502, "runtime_failed")

	f.guestSays(&guestv1.StatResponse{File: &guestv1.FileInfo{
		Path: []byte("/\xff"), Type: 99, Mode: 1 << 31, ModifiedAt: &timestamppb.Timestamp{Seconds: 1 << 60},
	}})
	assert.Equal(t, "L/8=", f.do("GET", sandbox+"/files/stat?path=a", "").expect(200).text("path_base64"))

	f.guestSays(&guestv1.ListDirResponse{More: true, Entries: []*guestv1.FileInfo{{Path: []byte("/a")}}})
	next := f.do("GET", sandbox+"/files/list?path=/", "").expect(200).text("next_cursor")
	f.do("GET", sandbox+"/files/list?path=/&cursor="+next, "").problem(502, "runtime_failed")
}

func TestDownloadCarriesNoneOfTheGuestsHeaders(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	file := sandbox + "/files?path=a"
	f.agent.answerWith(200, []byte("<script>"), "Content-Type", "text/html", "Set-Cookie", "a=b", "Content-Encoding", "gzip")
	header := f.do("GET", file, "").expect(200).header
	assert.Equal(t, "application/octet-stream", header.Get("Content-Type"))
	assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"))
	assert.Empty(t, header.Get("Set-Cookie")+header.Get("Content-Encoding"))

	f.agent.answerWith(206, []byte("ab"), "Content-Range", "bytes 0-1/9 and more")
	assert.Equal(t, "bytes 0-1/9", f.do("GET", file, "", "Range", "bytes=0-1").expect(206).header.Get("Content-Range"))
	f.do("GET", file, "").problem(502, "runtime_failed")
	f.agent.answerWith(206, []byte("ab"), "Content-Range", "bytes 0-5/9")
	f.do("GET", file, "", "Range", "bytes=0-5").problem(502, "runtime_failed")
}

func TestBrokenDownloadNeverEndsCleanly(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	for _, sent := range []int{0, 10, 1 << 20} {
		f.agent.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = w.Write(make([]byte, sent))
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		})
		for _, route := range []string{"/files", "/files/archive"} {
			response, err := f.open("GET", sandbox+route+"?path=a", nil)
			if err == nil {
				_, err = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
			assert.Error(t, err, "%s after %d bytes", route, sent)
		}
	}
}

func TestAnE2BUserThatIsNoTextIsBadInput(t *testing.T) {
	f := newFixture(t, impatient)
	id, _ := f.sandbox("")
	refusal := client{t: t, url: f.url}.do("POST", "/filesystem.Filesystem/Stat", `{"path": "a"}`,
		"Content-Type", "application/json", "E2b-Sandbox-Id", id, "X-Access-Token", f.e2bToken(id), "Authorization", "Basic /zo=")
	assert.Contains(t, refusal.expect(400).body, "UTF-8")
}
