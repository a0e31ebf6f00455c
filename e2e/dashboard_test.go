package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// TestDashboard runs the browser tests in web/e2e against the shared stack.
func TestDashboard(t *testing.T) {
	require.DirExists(t, "../web/node_modules", "run scripts/install-node.sh")
	stack := harness.Shared(t)
	page := stack.Call(t, http.MethodGet, "/app/", nil).Expect(t, http.StatusOK)
	require.NotContains(t, string(page.Body), "was not built", "run `make build`")
	database, err := stack.DatabaseURL()
	require.NoError(t, err)

	// The tests run as root, and so must write nothing into the checkout. A failure's screenshots are kept.
	output, err := os.MkdirTemp("", "glovebox-dashboard-")
	require.NoError(t, err)
	arguments := append([]string{"node_modules/@playwright/test/cli.js", "test"}, strings.Fields(os.Getenv("GLOVEBOX_PLAYWRIGHT_FLAGS"))...)
	playwright := exec.CommandContext(t.Context(), "node", arguments...)
	playwright.Dir = "../web"
	playwright.Env = append(os.Environ(), "GLOVEBOX_TEST_OUTPUT="+output, "GLOVEBOX_DATABASE_URL="+database,
		"GLOVEBOX_URL="+stack.URL, "GLOVEBOX_ADMIN_KEY="+stack.Admin.Key, "no_proxy=127.0.0.1,127.0.0.77,localhost")
	printed, err := playwright.CombinedOutput()
	t.Log(string(printed))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(output))
}
