package e2e

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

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
				"GLOVEBOX_TEST_ADDRESS="+harness.OpenAddress)
			output, err := command.CombinedOutput()
			t.Log(string(output))
			require.NoError(t, err)
		})
	}
}
