package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// runAgainst runs the command line with a server of the test's own.
func runAgainst(t *testing.T, serve http.HandlerFunc, args ...string) (stdout, stderr string, code int) {
	server := httptest.NewServer(serve)
	defer server.Close()
	t.Setenv("GLOVEBOX_URL", server.URL)
	t.Setenv("GLOVEBOX_API_KEY", "key")
	defer func(before []string) { os.Args = before }(os.Args)
	os.Args = append([]string{"glovebox"}, args...)
	defer divert(t, &os.Stdout, &stdout)()
	defer divert(t, &os.Stderr, &stderr)()
	return "", "", Main()
}

func divert(t *testing.T, stream **os.File, into *string) (restore func()) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
	require.NoError(t, err)
	before := *stream
	*stream = file
	return func() {
		*stream = before
		require.NoError(t, file.Close())
		written, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		*into = string(written)
	}
}
