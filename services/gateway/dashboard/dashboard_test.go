package dashboard_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/dashboard"
)

var script = strings.Repeat("console.log(1)\n", 100)

func get(t *testing.T, files fstest.MapFS, target string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	request, answer := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	require.True(t, dashboard.Claims(request))
	require.NoError(t, dashboard.New(files, "").Serve(answer, request, ""))
	return answer
}

var build = fstest.MapFS{
	"index.html":        {Data: []byte("<title>")},
	"theme.js":          {Data: []byte("1")},
	"assets/main-1a.js": {Data: []byte(script)},
}

func TestEveryAddressGetsThePage(t *testing.T) {
	for _, target := range []string{"/app/", "/app/index.html", "/app/assets", "/app/templates/a.b?tab=x", "/app/../go.mod", "/app/%00/%ff"} {
		page := get(t, build, target)
		assert.Equal(t, "<title>", page.Body.String(), target)
		assert.Regexp(t, `^default-src 'none'; script-src 'self'; style-src 'self'; .*frame-ancestors 'none'`, page.Header().Get("Content-Security-Policy"))
		assert.Equal(t, "no-store", page.Header().Get("Cache-Control"))
	}
	assert.Equal(t, "/app/", get(t, build, "/app").Header().Get("Location"))
	assert.Contains(t, get(t, fstest.MapFS{}, "/app/").Body.String(), "make build")
}

func TestOnlyARealHostIsHeldToHTTPS(t *testing.T) {
	for target, held := range map[string]bool{"https://example.com/app/": true, "https://localhost:8443/app/": false, "http://example.com/app/": false} {
		assert.Equal(t, held, get(t, build, target).Header().Get("Strict-Transport-Security") != "", target)
	}
}

func TestAssetsAreCompressedAndCached(t *testing.T) {
	const target = "/app/assets/main-1a.js"
	packed := get(t, build, target, "Accept-Encoding", "br, gzip;q=0.5")
	assert.Subset(t, packed.Header(), http.Header{
		"Content-Encoding": {"gzip"}, "Vary": {"Accept-Encoding"}, "Content-Type": {"text/javascript; charset=utf-8"},
		"Cache-Control": {"public, max-age=31536000, immutable"},
	})
	reader, err := gzip.NewReader(packed.Body)
	require.NoError(t, err)
	unpacked, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, script, string(unpacked))
	for _, refusal := range []string{"", "br", "gzip;q=0"} {
		assert.Equal(t, script, get(t, build, target, "Accept-Encoding", refusal, "If-None-Match", packed.Header().Get("ETag")).Body.String())
	}

	unhashed := get(t, build, "/app/theme.js").Header()
	assert.Equal(t, "no-cache", unhashed.Get("Cache-Control"))
	assert.Equal(t, http.StatusNotModified, get(t, build, "/app/theme.js", "If-None-Match", unhashed.Get("ETag")).Code)
}
