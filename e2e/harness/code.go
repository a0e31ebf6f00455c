package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var unpacked sync.Map

// FirstCodeSandbox makes and deletes a sandbox of the code template, with more than the usual patience. A host's first
// waits for the template to be unpacked and for its boot to be saved.
func (s *Stack) FirstCodeSandbox(ctx context.Context, runtime string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	response, err := s.Open(ctx, http.MethodPost, "/v1/sandboxes", Object{"template": "code", "runtime": runtime})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var sandbox Sandbox
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusCreated || json.Unmarshal(body, &sandbox) != nil {
		return fmt.Errorf("the first sandbox of the code template: %s %s", response.Status, body)
	}
	return s.JSON(ctx, http.MethodDelete, sandbox.Path(""), nil, nil)
}

// UnpackCode calls FirstCodeSandbox once for the stack and the runtime.
func (s *Stack) UnpackCode(t testing.TB, runtime string) {
	t.Helper()
	once, _ := unpacked.LoadOrStore(s.Dir+" "+runtime, sync.OnceValue(func() error { return s.FirstCodeSandbox(context.Background(), runtime) }))
	require.NoError(t, once.(func() error)()) //nolint:forcetypeassert // The map holds nothing else.
}
