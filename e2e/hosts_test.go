package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// faultsOf runs the invariant check, and returns the kind of each object's fault.
func faultsOf(t *testing.T, stack *harness.Stack, patience string) map[string]string {
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	database, err := stack.DatabaseURL()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), program, "check", "--json", "--patience", patience,
		"--encryption-keys-file", filepath.Join(stack.Dir, "encryption-keys"))
	command.Env, command.Stderr = []string{"GLOVEBOX_DATABASE_URL=" + database}, t.Output()
	output, failure := command.Output()
	var report struct {
		Faults      []struct{ Kind, Object, Detail string }
		Unreachable []any
	}
	require.NoError(t, json.Unmarshal(output, &report), failure)
	require.Empty(t, report.Unreachable)
	require.Equal(t, len(report.Faults) > 0, failure != nil)
	t.Log(report.Faults)
	faults := map[string]string{}
	for _, fault := range report.Faults {
		faults[fault.Object] = fault.Kind
	}
	return faults
}

func TestAdminsAndTheCheckSeeWhatAHostHolds(t *testing.T) {
	stack := harness.Shared(t)
	running, paused := stack.Create(t, harness.Object{"runtime": "gvisor"}), stack.Create(t, harness.Object{"runtime": "gvisor"})
	running.Call(t, http.MethodPost, "/snapshots", nil).Expect(t, http.StatusCreated)
	paused.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)

	var hosts struct {
		Items []struct {
			ID, State            string
			Runtimes             []struct{ Name string }
			Counts               struct{ Running, Paused, Snapshots int }
			Load                 map[string]int64
			CertificateExpiresAt time.Time `json:"certificate_expires_at"`
		}
	}
	require.Eventually(t, func() bool {
		return stack.Admin.JSON(t.Context(), http.MethodGet, "/v1/admin/hosts", nil, &hosts) == nil && len(hosts.Items) == 1 && hosts.Items[0].Load != nil
	}, harness.Patience, 100*time.Millisecond)
	host := hosts.Items[0]
	assert.Equal(t, "ready", host.State)
	assert.Contains(t, host.Runtimes, struct{ Name string }{"gvisor"})
	assert.Positive(t, min(host.Counts.Running, host.Counts.Paused, host.Counts.Snapshots))
	assert.Positive(t, host.Load["free_disk_mib"])
	assert.True(t, host.CertificateExpiresAt.After(time.Now().Add(28*24*time.Hour)))
	assert.Empty(t, faultsOf(t, stack, "2m"))

	t.Log("A sandbox's folder takes another name behind the agent's back.")
	home := filepath.Join(stack.Dir, "host", "sandboxes", running.ID)
	require.NoError(t, os.Rename(home, home+"x"))
	defer func() { require.NoError(t, os.Rename(home+"x", home)) }()
	assert.Subset(t, faultsOf(t, stack, "0s"), map[string]string{running.ID: "missing", running.ID + "x": "orphan"})
}
