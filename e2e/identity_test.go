package e2e

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func delegate(t *testing.T, maker *harness.Client, grant harness.Object) (holder *harness.Client, id string) {
	t.Helper()
	var made struct{ ID, Token string }
	maker.Call(t, http.MethodPost, "/v1/tokens", grant).Expect(t, http.StatusCreated).Decode(t, &made)
	return &harness.Client{URL: maker.URL, Key: made.Token}, made.ID
}

func TestASubAgentWorksInOneSandboxUntilItsMakerIsRevoked(t *testing.T) {
	t.Parallel()
	tenant := harness.Shared(t).NewTenant(t)
	mine, other := tenant.Create(t, harness.Object{"runtime": "gvisor"}), tenant.Create(t, harness.Object{"runtime": "gvisor"})
	planner, plannerID := delegate(t, tenant, harness.Object{"sandboxes": []string{mine.ID}, "actor": "planner"})
	coder, _ := delegate(t, planner, harness.Object{"scopes": []string{"commands:write", "commands:read"}, "actor": "Zoë's coder"})

	lent := *mine
	lent.Client = coder
	assert.Contains(t, lent.Run(t, "echo $((6 * 7))"), "42")
	lent.Call(t, http.MethodGet, "/files?path=/etc/passwd", nil).Problem(t, http.StatusForbidden, "forbidden")
	coder.Call(t, http.MethodPost, other.Path("/exec"), harness.Object{"command": "true"}).Problem(t, http.StatusNotFound, "not_found")

	var process struct{ ID string }
	lent.Call(t, http.MethodPost, "/processes", harness.Object{"command": "sleep 600"}).Expect(t, http.StatusCreated).Decode(t, &process)
	stream, err := coder.Open(t.Context(), http.MethodGet, mine.Path("/processes/"+process.ID+"/output"), nil)
	require.NoError(t, err)
	defer stream.Body.Close()
	require.Equal(t, http.StatusOK, stream.StatusCode)

	tenant.Call(t, http.MethodDelete, "/v1/tokens/"+plannerID, nil).Expect(t, http.StatusNoContent)
	events, err := io.ReadAll(stream.Body)
	require.NoError(t, err)
	assert.Contains(t, string(events), `"code":"unauthenticated"`)
	lent.Call(t, http.MethodPost, "/exec", harness.Object{"command": "true"}).Problem(t, http.StatusUnauthorized, "unauthenticated")
}

func TestSuspensionLosesNothingAndDeletionLeavesNothing(t *testing.T) {
	t.Parallel()
	stack := harness.Shared(t)
	tenant := stack.NewTenant(t)
	path := "/v1/admin/tenants/" + tenant.TenantID
	sandbox, idle := tenant.Create(t, harness.Object{"runtime": "gvisor"}), tenant.Create(t, harness.Object{"runtime": "gvisor"})
	sandbox.Run(t, "echo kept > note")
	snapshot := sandbox.Snapshot(t, nil)

	stack.Admin.Call(t, http.MethodPost, path+"/suspend", nil).Expect(t, http.StatusOK)
	sandbox.Call(t, http.MethodGet, "", nil).Problem(t, http.StatusForbidden, "tenant_suspended")
	database := stack.Database(t)
	harness.Eventually(t, func() error {
		var paused int
		err := database.QueryRow(t.Context(), `SELECT count(*) FROM sandboxes WHERE tenant_id = $1 AND state = 'paused'`, tenant.TenantID).Scan(&paused)
		if err == nil && paused != 2 {
			return fmt.Errorf("%d sandboxes are paused", paused)
		}
		return err
	})
	stack.Admin.Call(t, http.MethodPost, path+"/reinstate", nil).Expect(t, http.StatusOK)
	sandbox.Resume(t, nil)
	assert.Contains(t, sandbox.Run(t, "cat note"), "kept")

	owned := []string{sandbox.ID, idle.ID, snapshot.ID}
	for _, id := range owned {
		require.NotEmpty(t, stack.Traces(id))
	}
	stack.DeleteTenant(t, tenant)
	requireReclaimed(t, owned...)
	tenant.Call(t, http.MethodGet, "/v1/me", nil).Problem(t, http.StatusUnauthorized, "unauthenticated")
}
