package e2e

import (
	"archive/tar"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// TestE2B runs the suites of e2e/e2b, which drive E2B's own packages, each as a tenant that may reach the internet.
func TestE2B(t *testing.T) {
	stack := harness.Shared(t)
	if os.Getenv("GLOVEBOX_TEMPLATES") != "base" {
		stack.UnpackCode(t, "gvisor")
	}
	// The headers come back in a form in which no secret is masked.
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers, _ := json.Marshal(r.Header)
		for i := range headers {
			headers[i] ^= 0xff
		}
		_, _ = w.Write([]byte(base64.StdEncoding.EncodeToString(headers)))
	})
	secure, plain := harness.ServeHTTPS(t, echo), harness.ServeHTTP(t, echo)
	tools := []imageEntry{{tar.Header{Name: "bin/apt-get", Mode: 0o755}, "#!/bin/sh\necho the tools are installed\n"}}
	for _, name := range []string{"chmod", "chown", "grep", "mkdir", "touch"} {
		tools = append(tools, imageLink(tar.TypeSymlink, "bin/"+name, "busybox"))
	}
	image := serveImage(t, busyboxLayer(t), imageTar(t, tools...))

	for _, suite := range []string{"python", "js"} {
		t.Run(suite, func(t *testing.T) {
			tenant := stack.NewTenant(t)
			stack.Admin.Call(t, http.MethodPut, "/v1/admin/tenants/"+tenant.TenantID+"/ceiling",
				harness.Object{"network": harness.Object{"allow": []string{"*"}}}).Expect(t, http.StatusOK)
			arguments := append([]string{suite}, strings.Fields(os.Getenv("GLOVEBOX_E2B_FLAGS"))...)
			command := exec.CommandContext(t.Context(), "../scripts/test-e2b.sh", arguments...)
			command.Env = append(os.Environ(),
				"E2B_API_URL="+stack.URL, "E2B_SANDBOX_URL="+stack.URL, "E2B_VOLUME_API_URL="+stack.URL,
				"E2B_API_KEY=e2b_"+strings.TrimPrefix(tenant.Key, "gb_"), "GLOVEBOX_ADMIN_KEY="+stack.Admin.Key,
				"GLOVEBOX_TEST_HTTPS="+secure.URL("api.example.com"), "GLOVEBOX_TEST_HTTP="+plain.URL("api.example.com"),
				"GLOVEBOX_TEST_ADDRESS="+harness.OpenAddress, "GLOVEBOX_TEST_IMAGE="+image)
			output, err := command.CombinedOutput()
			t.Log(string(output))
			require.NoError(t, err)
		})
	}
}

func TestE2BSettingsAreInTheEnvFile(t *testing.T) {
	stack := harness.Shared(t)
	script := `. "$0/env" && printenv E2B_API_URL E2B_SANDBOX_URL E2B_VOLUME_API_URL E2B_API_KEY`
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script, stack.Dir).Output()
	require.NoError(t, err)
	assert.Equal(t, []string{stack.URL, stack.URL, stack.URL, "e2b_" + strings.TrimPrefix(stack.Key, "gb_")}, strings.Fields(string(output)))
}

func TestE2BDeletesASandboxOnlyOnceItsRetentionHasPassed(t *testing.T) {
	stack := harness.Shared(t)
	tenant, database := stack.NewTenant(t), stack.Database(t)
	pausedTwoHoursAgo := func(retentionSeconds int) *harness.Sandbox {
		sandbox := tenant.Create(t, harness.Object{"runtime": harness.Runtimes[0]})
		tenant.Call(t, http.MethodPut, "/sandboxes/"+sandbox.ID+"/paused-retention", harness.Object{"pausedRetentionSeconds": retentionSeconds}).
			Expect(t, http.StatusNoContent)
		sandbox.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)
		_, err := database.Exec(t.Context(), `UPDATE sandboxes
			SET started_at = started_at - interval '2 hours', paused_at = paused_at - interval '2 hours' WHERE id = $1`, sandbox.ID)
		require.NoError(t, err)
		return sandbox
	}
	kept, pausedAgain := pausedTwoHoursAgo(3*3600), pausedTwoHoursAgo(3*3600)
	pausedAgain.Call(t, http.MethodPost, "/resume", nil).Expect(t, http.StatusOK)
	tenant.Call(t, http.MethodPut, "/sandboxes/"+pausedAgain.ID+"/paused-retention", harness.Object{"pausedRetentionSeconds": 3600}).
		Expect(t, http.StatusNoContent)
	pausedAgain.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)

	pausedTwoHoursAgo(3600).AwaitState(t, "deleted")
	assert.Equal(t, []string{"paused", "paused"}, []string{kept.Get(t).State, pausedAgain.Get(t).State})
}
