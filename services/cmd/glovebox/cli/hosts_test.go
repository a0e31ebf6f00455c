package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWaitForADrainSucceedsOnlyOnceItIsDone(t *testing.T) {
	for last, fault := range map[string]string{"drained": "<nil>", "lost": "host h is lost, and not drained"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			state := map[string]string{"POST /v1/admin/hosts/h/drain": "draining", "GET /v1/admin/hosts/h": last}[r.Method+" "+r.URL.Path]
			fmt.Fprintf(w, `{"id": "h", "state": %q}`, state)
		}))
		t.Cleanup(server.Close)
		t.Setenv("GLOVEBOX_ADMIN_KEY", "key")
		root := rootCommand()
		root.SetArgs([]string{"--url", server.URL, "-q", "admin", "hosts", "drain", "h", "--wait"})
		assert.Equal(t, fault, fmt.Sprint(root.Execute()))
	}
}
