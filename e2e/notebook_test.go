package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// A notebook is a text that a sandbox keeps twice: in a file, and in the memory of a process. It shows which moment of
// its history, or of a relative's, the sandbox's disk and memory are at.

// openNotebook creates a sandbox for a new tenant, and starts its notebook with "a".
func openNotebook(t *testing.T, runtime string, request harness.Object) *harness.Sandbox {
	t.Helper()
	if request == nil {
		request = harness.Object{}
	}
	request["runtime"] = runtime
	sandbox := harness.Shared(t).NewTenant(t).Create(t, request)
	startNotebook(t, sandbox)
	return sandbox
}

func startNotebook(t *testing.T, sandbox *harness.Sandbox) {
	t.Helper()
	sandbox.Run(t, `mkfifo ask answer
		sh -c 'exec 3<>ask; while read -r word <&3; do kept=$kept$word; echo "$kept" >answer; done' >/dev/null 2>&1 &
		`+jotCommand("a"))
}

func jotCommand(word string) string {
	return fmt.Sprintf("printf %s >>notebook; echo %[1]s >ask; cat answer >/dev/null", word)
}

func jot(t *testing.T, sandbox *harness.Sandbox, word string) {
	t.Helper()
	sandbox.Run(t, jotCommand(word))
}

func requireNotebook(t *testing.T, sandbox *harness.Sandbox, want string) {
	t.Helper()
	require.Equal(t, "memory: "+want+", disk: "+want,
		sandbox.Run(t, `echo >ask; printf 'memory: %s, disk: %s' "$(cat answer)" "$(cat notebook)"`))
}

// requireNotebookOnDiskAlone is for a sandbox that has booted afresh.
func requireNotebookOnDiskAlone(t *testing.T, sandbox *harness.Sandbox, want string) {
	t.Helper()
	require.Equal(t, "0\n"+want, sandbox.Run(t, `pgrep -cf 'exec 3<>as[k]'; cat notebook`))
}

// runsOnHost reports whether the host has a process of the sandbox.
func runsOnHost(t *testing.T, id string) bool {
	return slices.ContainsFunc(harness.Shared(t).Traces(id), func(trace harness.Trace) bool { return trace.Kind == harness.Process })
}

// requireReclaimed waits until the host holds nothing for the sandboxes and snapshots.
func requireReclaimed(t *testing.T, ids ...string) {
	t.Helper()
	stack := harness.Shared(t)
	harness.Eventually(t, func() error {
		for _, id := range ids {
			if left := stack.Traces(id); len(left) > 0 {
				return fmt.Errorf("left behind: %v", left)
			}
		}
		return nil
	})
}

// requireDistinctGuests checks that restored guests have their own names and random numbers.
func requireDistinctGuests(t *testing.T, sandboxes ...*harness.Sandbox) {
	t.Helper()
	seen := map[string]bool{}
	for _, sandbox := range sandboxes {
		lines := strings.Fields(sandbox.Run(t,
			`head -c 16 /dev/urandom | base64; uname -n; python3 -S -c 'import random; print(random.random())'`))
		require.Len(t, lines, 3)
		require.Equal(t, sandbox.ID, lines[1])
		for _, line := range lines {
			require.False(t, seen[line], "two sandboxes printed %s", line)
			seen[line] = true
		}
	}
}
