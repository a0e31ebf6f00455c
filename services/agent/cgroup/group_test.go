package cgroup

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
)

func TestAGroupContainsItsOwnProcessesAlone(t *testing.T) {
	parent, err := OpenParent("glovebox-test-"+ids.New(), filepath.Join(t.TempDir(), "memo"))
	require.NoError(t, err)
	group := parent.Group(ids.New())
	t.Cleanup(func() { assert.NoError(t, errors.Join(group.Remove(context.Background()), parent.RemoveIfEmpty())) })
	require.NoError(t, group.Create(Limits{CPUs: 1, MemoryBytes: 64 << 20, Tasks: 8}))
	sleeper := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, sleeper.Start())
	pid := sleeper.Process.Pid
	assert.False(t, group.Contains(pid))

	below := filepath.Join(group.dir("pids"), "guest")
	require.NoError(t, os.Mkdir(below, 0o755))
	for _, dir := range []string{group.dir("pids"), below} {
		require.NoError(t, write(dir, "cgroup.procs", strconv.Itoa(pid)))
		assert.True(t, group.Contains(pid))
		assert.False(t, parent.Group(group.name[1:]).Contains(pid))
	}

	// Not even a process that is stopped outlasts its group.
	require.NoError(t, sleeper.Process.Signal(syscall.SIGSTOP))
	require.NoError(t, group.Kill(t.Context()))
	require.ErrorContains(t, sleeper.Wait(), "killed")
	assert.False(t, group.Contains(pid))
}

func TestANewerMemoIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memo")
	require.NoError(t, os.WriteFile(path, []byte(`{"version":2,"dirs":[]}`), 0o600))
	_, err := OpenParent("glovebox-test-"+ids.New(), path)
	require.ErrorContains(t, err, "needs a newer Glovebox")
}
