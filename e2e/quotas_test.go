package e2e

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func setQuota(t *testing.T, tenant *harness.Client, quota harness.Object) {
	t.Helper()
	harness.Shared(t).Admin.Call(t, http.MethodPut, "/v1/admin/tenants/"+tenant.TenantID+"/quota", quota).Expect(t, http.StatusOK)
}

func quotaUse(t *testing.T, tenant *harness.Client) map[string]int64 {
	t.Helper()
	var status struct{ Used map[string]int64 }
	tenant.Call(t, http.MethodGet, "/v1/quota", nil).Expect(t, http.StatusOK).Decode(t, &status)
	return status.Used
}

func requireOverQuota(t *testing.T, response *harness.Response, name string, limit, used float64) {
	t.Helper()
	require.Contains(t, response.Problem(t, http.StatusTooManyRequests, "quota_exceeded").Detail, name)
	var problem struct{ Quota harness.Object }
	response.Decode(t, &problem)
	require.Subset(t, problem.Quota, harness.Object{"name": name, "limit": limit, "used": used})
}

func TestQuotaOfTwoAdmitsExactlyTwo(t *testing.T) {
	t.Parallel()
	tenant := harness.Shared(t).NewTenant(t)
	setQuota(t, tenant, harness.Object{"sandboxes": 2})
	request := harness.Object{"runtime": "gvisor", "auto_resume": true}

	var creates sync.WaitGroup
	responses := make([]*harness.Response, 10)
	for i := range responses {
		creates.Go(func() {
			var err error
			responses[i], err = tenant.Do(t.Context(), http.MethodPost, "/v1/sandboxes", request)
			assert.NoError(t, err)
		})
	}
	creates.Wait()
	var admitted []*harness.Sandbox
	for _, response := range responses {
		if response.Status != http.StatusCreated {
			requireOverQuota(t, response, "sandboxes", 2, 2)
			continue
		}
		sandbox := &harness.Sandbox{}
		response.Decode(t, sandbox)
		admitted = append(admitted, tenant.Adopt(t, sandbox))
	}
	require.Len(t, admitted, 2)
	parent, sleeper := admitted[0], admitted[1]

	sleeper.Pause(t, nil)
	requireOverQuota(t, parent.Call(t, http.MethodPost, "/forks", harness.Object{"count": 2}), "sandboxes", 2, 1)
	child := parent.Fork(t, 1)[0]
	requireOverQuota(t, sleeper.Call(t, http.MethodPost, "/exec", harness.Object{"command": "true"}), "sandboxes", 2, 2)
	child.Delete(t)
	require.Equal(t, "awake", sleeper.Run(t, "printf awake"))
	require.Subset(t, quotaUse(t, tenant), map[string]int64{"sandboxes": 2, "memory_mib": 1024, "storage_mib": 0})

	setQuota(t, tenant, harness.Object{"storage_mib": 1})
	parent.Run(t, "head -c 2M /dev/urandom > precious")
	requireOverQuota(t, parent.Call(t, http.MethodPost, "/snapshots", harness.Object{}), "storage_mib", 1, 0)
	requireOverQuota(t, parent.Call(t, http.MethodPost, "/pause", harness.Object{}), "storage_mib", 1, 0)
	parent.Run(t, "test -s precious")
}
