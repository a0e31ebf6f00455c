package dev

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// What an admin has set can be undone only through the API, so it must not keep the stack from starting.
func TestOnlyABrokenRuntimeFailsAStart(t *testing.T) {
	folder, err := openFolder(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, folder.close()) }()

	for code, starts := range map[problem.Code]bool{problem.TenantSuspended: true, problem.PolicyDenied: true, problem.RuntimeFailed: false} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code.Status())
		}))
		s := &stack{listen: api.Listener.Addr().String(), secrets: &secrets{}, folder: folder, console: &console{out: io.Discard}}
		_, err := s.tryRuntimes(t.Context(), []offeredRuntime{{Name: "gvisor"}})
		api.Close()
		assert.Equal(t, starts, err == nil, "%s: %v", code, err)
	}
}
