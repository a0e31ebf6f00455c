package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// TestPythonSDK runs the Python SDK's own tests, and with them the examples, as a tenant of the shared stack.
func TestPythonSDK(t *testing.T) {
	python, err := filepath.Abs("../.tools/python/sdk/bin/python")
	require.NoError(t, err)
	require.FileExists(t, python, "run scripts/install-python.sh sdk")

	stack := harness.Shared(t)
	stack.UnpackCode(t, "gvisor")
	tenant := stack.NewTenant(t)
	upstream := harness.ServeHTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		backwards := []rune(r.Header.Get("Authorization"))
		slices.Reverse(backwards)
		fmt.Fprint(w, string(backwards))
	}))

	// The tests run as root, and so must write nothing into the checkout.
	arguments := []string{"-m", "pytest", "-q", "--basetemp", t.TempDir()}
	pytest := exec.CommandContext(t.Context(), python, append(arguments, strings.Fields(os.Getenv("GLOVEBOX_PYTEST_FLAGS"))...)...)
	pytest.Dir = "../sdk/python"
	pytest.Env = append(os.Environ(),
		"PYTHONDONTWRITEBYTECODE=1", "no_proxy=127.0.0.1",
		"GLOVEBOX_URL="+stack.URL, "GLOVEBOX_API_KEY="+tenant.Key, "GLOVEBOX_ADMIN_KEY="+stack.Admin.Key,
		"GLOVEBOX_TEST_UPSTREAM="+upstream.URL("api.example.com"))
	output, err := pytest.CombinedOutput()
	t.Log(string(output))
	require.NoError(t, err)
}
