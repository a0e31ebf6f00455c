package daemon

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestUploadBodies(t *testing.T) {
	const form, end = "multipart/form-data; boundary=b", "--b--\r\n"
	part := func(disposition string) string {
		return "--b\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\nx\r\n"
	}
	file := part(`name="file"; filename="/a/%22b%22"`)
	for _, c := range []struct{ query, kind, encoding, body, written, refusal string }{
		{"", form, "", part(`name="note"`) + file + part(`name="file"; filename="c/d"`) + end, `/a/"b"=x c/d=x `, ""},
		{"path=p", form, "", part(`name="file"`) + end, "p=x ", ""},
		{"path=p", form, "", file + file + end, "p=x ", "several files"},
		{"", form, "", part(`name="file"`) + end, "", "needs a path"},
		{"", form, "", part(`name="note"`) + end, "", "no part named file"},
		{"", form, "", file + "--b\r\nContent-Dis", `/a/"b"=x `, "cannot be read"},
		{"path=p", "application/octet-stream", "", "x", "p=x ", ""},
		{"", "application/octet-stream", "", "x", "", "path in the query"},
		{"path=p", "application/octet-stream", "gzip", "x", "", "not gzip"},
		{"", form, "gzip", file + end, "", "a form cannot be gzipped"},
		{"path=p", "application/octet-stream", "br", "x", "", "not supported"},
		{"path=p", "text/plain", "", "x", "", "send multipart"},
	} {
		sent := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/files?"+c.query, strings.NewReader(c.body))
		sent.Header = http.Header{"Content-Type": {c.kind}, "Content-Encoding": {c.encoding}}
		written := ""
		err := eachFile(sent, func(name string, content ops.Upload) error {
			data, err := io.ReadAll(content.Body)
			written += name + "=" + string(data) + " "
			return err
		})
		assert.Equal(t, c.written, written, c)
		if c.refusal == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.refusal, c)
		}
	}
}

func TestASignatureCoversEveryPart(t *testing.T) {
	query := url.Values{"path": {"/a"}, "username": {"user"}, expiryParameter: {"100"}, "signature": {"v1_rzkmUdfXo0wvZd3jon9bDVUbQYI/SIZK24L/5K7kAxA"}}
	assert.True(t, signatureCheck(http.MethodGet, query)("token"))
	assert.False(t, signatureCheck(http.MethodGet, query)("other"))
	assert.False(t, signatureCheck(http.MethodPost, query)("token"))
	for name := range query {
		changed := url.Values(http.Header(query).Clone())
		changed.Del(name)
		assert.False(t, signatureCheck(http.MethodGet, changed)("token"), name)
	}
	assert.False(t, expired(query, time.Unix(100, 0)))
	assert.True(t, expired(query, time.Unix(101, 0)))
	assert.True(t, expired(url.Values{expiryParameter: {"soon"}}, time.Unix(0, 0)))
}

func TestALongQueryCostsNothingMoreForEachToken(t *testing.T) {
	const tokens = 1000
	for _, name := range []string{"path", "username", expiryParameter, "signature"} {
		signed := signatureCheck(http.MethodGet, url.Values{name: {strings.Repeat("1", 100_000)}})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range tokens {
			require.False(t, signed("token"))
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/tokens, uint64(10_000), name)
	}
}

func TestAnEndlessListingIsRefused(t *testing.T) {
	dir := &guestv1.FileInfo{Path: []byte("/loop"), Type: guestv1.FileInfo_TYPE_DIRECTORY}
	err := new(listing).add("/", maxListedDepth, func(string, string) (ops.Page[*guestv1.FileInfo], error) {
		return ops.Page[*guestv1.FileInfo]{Items: []*guestv1.FileInfo{dir, dir}}, nil
	})
	assert.True(t, problem.Is(err, problem.TooLarge), err)
}

func TestAnAbsurdFileStillMakesAnEntry(t *testing.T) {
	shown, err := json.Marshal(entryOf(&guestv1.FileInfo{
		Path: []byte("/\xff"), Type: 99, SizeBytes: 1 << 63, Mode: 1<<32 - 1, ModifiedAt: &timestamppb.Timestamp{Seconds: 1 << 60},
	}))
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "\ufffd", "path": "/\ufffd", "size": "9223372036854775807", "mode": 511, "permissions": "-rwxrwxrwx",
		"owner": "", "group": "", "modifiedTime": "1970-01-01T00:00:00Z"}`, string(shown))
}

func TestDroppedChangesAreAnError(t *testing.T) {
	_, err := eventsOf("/", &guestv1.WatchResponse{Kind: guestv1.WatchResponse_KIND_OVERFLOW})
	require.ErrorContains(t, err, "dropped")
	events, err := eventsOf("/", &guestv1.WatchResponse{Kind: guestv1.WatchResponse_KIND_DELETED, Path: []byte("/a/b")})
	require.NoError(t, err)
	assert.Equal(t, []fileEvent{{Name: "a/b", Type: removed}}, events)
}
