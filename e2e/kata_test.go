package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// This needs a host that is set up as docs/kata.md says, and a second runtime for Kata to be chosen over.
func TestKataIsTheDefaultAndSavesDisks(t *testing.T) {
	if !slices.Contains(harness.Runtimes, "kata") {
		t.Skip("NOT TESTED: kata is not in this run; see docs/kata.md")
	}
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	doctor := exec.CommandContext(t.Context(), program, "doctor")
	doctor.Env = append(os.Environ(), "GLOVEBOX_KATA_DIR="+os.Getenv("KATA_DIR"), "GLOVEBOX_KATA_SHIM="+os.Getenv("KATA_SHIM"))
	report, err := doctor.CombinedOutput()
	require.NoError(t, err, string(report))
	require.Regexp(t, `(?m)^yes +kata \(microvm\) +disk_snapshot$`, string(report))

	stack := harness.Shared(t)
	sandbox := stack.Create(t, nil)
	require.Equal(t, []string{"kata", "microvm"}, []string{sandbox.Runtime, sandbox.Isolation})
	assert.Equal(t, []string{"disk_snapshot"}, sandbox.Capabilities)

	const look = "echo $(cat file) $(pgrep -cx sleep)"
	sandbox.Run(t, "echo kept >file; sleep 999 >/dev/null 2>&1 &")
	snapshot := sandbox.Snapshot(t, nil)
	assert.Equal(t, "disk", snapshot.Kind)
	assert.Equal(t, "kept 0\n", sandbox.Fork(t, 1)[0].Run(t, look))
	assert.Equal(t, "kept 1\n", sandbox.Run(t, look))
	sandbox.Run(t, "echo later >file")
	sandbox.Rollback(t, harness.Object{"snapshot": snapshot.ID})
	assert.Equal(t, "kept 0\n", sandbox.Run(t, look))

	memory := []string{"memory_snapshot"}
	assert.Contains(t, stack.Create(t, harness.Object{"requires": memory}).Capabilities, "memory_snapshot")
	refusal := stack.Call(t, http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": "kata", "requires": memory})
	refusal.Expect(t, http.StatusUnprocessableEntity)
	assert.Contains(t, string(refusal.Body), "kata (microvm, disk_snapshot)")
}
