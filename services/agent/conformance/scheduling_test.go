package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// These helpers change a sandbox's state as a scheduler does, and look at the host.

func (b *box) tryPause(t *testing.T, diskOnly bool) (*agentv1.Status, error) {
	t.Helper()
	b.epoch++
	return host.Pause(t.Context(), &agentv1.PauseRequest{SandboxId: b.id, Epoch: b.epoch, DiskOnly: diskOnly})
}

func (b *box) pause(t *testing.T) {
	t.Helper()
	status, err := b.tryPause(t, false)
	requireState(t, agentv1.State_STATE_PAUSED, status, err)
}

func (b *box) tryResume(t *testing.T, diskOnly bool) (*agentv1.Status, error) {
	t.Helper()
	b.epoch++
	return host.Resume(t.Context(), &agentv1.ResumeRequest{SandboxId: b.id, Epoch: b.epoch, DiskOnly: diskOnly})
}

func (b *box) resume(t *testing.T) {
	t.Helper()
	status, err := b.tryResume(t, false)
	requireState(t, agentv1.State_STATE_RUNNING, status, err)
}

func (b *box) tryRollback(t *testing.T, snapshot string) (*agentv1.Status, error) {
	t.Helper()
	b.epoch++
	return host.Rollback(t.Context(), &agentv1.RollbackRequest{SandboxId: b.id, Epoch: b.epoch, SnapshotId: snapshot})
}

func (b *box) trySnapshot(t *testing.T) (string, *agentv1.SnapshotResponse) {
	t.Helper()
	id := ids.New()
	t.Cleanup(func() { deleteSnapshot(t, id) })
	response, err := host.Snapshot(t.Context(), &agentv1.SnapshotRequest{SandboxId: b.id, SnapshotId: id})
	require.NoError(t, err)
	return id, response
}

func (b *box) snapshot(t *testing.T) string {
	t.Helper()
	id, response := b.trySnapshot(t)
	require.Nil(t, response.GetProblem())
	return id
}

func deleteSnapshot(t *testing.T, id string) {
	t.Helper()
	_, err := host.DeleteSnapshot(context.Background(), &agentv1.DeleteSnapshotRequest{SnapshotId: id})
	require.NoError(t, err)
}

func tryRestore(t *testing.T, spec *agentv1.Spec, snapshot string, diskOnly bool) (*box, *agentv1.Status) {
	t.Helper()
	b := newBox(t, spec)
	status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: spec, SnapshotId: snapshot, DiskOnly: diskOnly})
	require.NoError(t, err)
	return b, status
}

func restore(t *testing.T, spec *agentv1.Spec, snapshot string, diskOnly bool) *box {
	t.Helper()
	b, status := tryRestore(t, spec, snapshot, diskOnly)
	requireState(t, agentv1.State_STATE_RUNNING, status, nil)
	return b
}

func (b *box) unborn(t *testing.T, count int) ([]*box, *agentv1.ForkRequest) {
	t.Helper()
	request := &agentv1.ForkRequest{ParentId: b.id}
	children := make([]*box, count)
	for i := range children {
		children[i] = newBox(t, b.spec)
		request.ChildIds = append(request.ChildIds, children[i].id)
	}
	return children, request
}

func (b *box) fork(t *testing.T, count int) []*box {
	t.Helper()
	children, request := b.unborn(t, count)
	response, err := host.Fork(t.Context(), request)
	require.NoError(t, err)
	require.Nil(t, response.GetProblem())
	return children
}

func savesMemory(runtime driver.Info) bool {
	return slices.Contains(runtime.Capabilities, driver.MemorySnapshot)
}

// startMemo puts a word in the most fleeting place that the runtime saves: the memory of a process, beside some
// ballast, or else a file that nothing has flushed.
func (b *box) startMemo(t *testing.T, word string, ballastMiB int) {
	t.Helper()
	if !savesMemory(runtimeInfo(t, b.spec.GetRuntime())) {
		require.NoError(t, b.write(t.Context(), "/tmp/memo.sh", `[ -z "$1" ] || echo $1 >/tmp/word; cat /tmp/word`))
		require.Equal(t, word, b.memo(t, word))
		return
	}
	require.NoError(t, b.write(t.Context(), "/tmp/memo.sh", "echo $1 >/tmp/ask; cat /tmp/tell"))
	require.NoError(t, b.write(t.Context(), "/tmp/memo.py", `
import os, sys, zlib
word, ballast = sys.argv[1], os.urandom(4096) * (256 * int(sys.argv[2]))
whole = zlib.adler32(ballast)
while True:
    word = open("/tmp/ask").read().strip() or word
    with open("/tmp/tell", "w") as answer:
        answer.write(word if zlib.adler32(ballast) == whole else "corrupt")
`))
	b.run(t, fmt.Sprintf("mkfifo /tmp/ask /tmp/tell; python3 -S /tmp/memo.py %s %d >/dev/null 2>&1 &", word, ballastMiB))
	require.Equal(t, word, b.memo(t, ""))
}

// memo replaces the word, unless the new one is empty, and returns it.
func (b *box) memo(t *testing.T, word string) string {
	t.Helper()
	return b.run(t, memoCommand(word))
}

func memoCommand(word string) string { return "sh /tmp/memo.sh " + word }

func restartHost(t *testing.T, meanwhile func()) {
	t.Helper()
	require.NoError(t, closeHost())
	defer func() { require.NoError(t, openHost()) }()
	meanwhile()
}

func (b *box) dir() string { return filepath.Join(host.config.DataDir, "sandboxes", b.id) }

// cgroups returns the sandbox's cgroup folders.
func (b *box) cgroups(t *testing.T) (dirs []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == b.id {
			dirs = append(dirs, path)
		}
		return nil // Other cgroups come and go.
	}))
	return dirs
}

func (b *box) hostProcesses(t *testing.T) (pids []int) {
	t.Helper()
	dirs := b.cgroups(t)
	require.NotEmpty(t, dirs)
	pids = processesBelow(t, dirs[0])
	require.NotEmpty(t, pids)
	return pids
}

func processesBelow(t *testing.T, cgroup string) (pids []int) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(cgroup, func(path string, _ os.DirEntry, _ error) error {
		if filepath.Base(path) != "cgroup.procs" {
			return nil
		}
		list, _ := os.ReadFile(path) // The cgroups of commands come and go.
		for field := range strings.FieldsSeq(string(list)) {
			pid, err := strconv.Atoi(field)
			require.NoError(t, err)
			pids = append(pids, pid)
		}
		return nil
	}))
	return pids
}

func (b *box) killMachine(t *testing.T) {
	t.Helper()
	for _, pid := range b.hostProcesses(t) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // One's end takes others with it.
	}
}

// requireNothingRuns checks that the sandbox holds no process, cgroup or mount. A cgroup with a process cannot go.
func (b *box) requireNothingRuns(t *testing.T) {
	t.Helper()
	// This waits, since a containerd that was down clears up in its own time, mounts included.
	if usesContainerd(b.spec.GetRuntime()) {
		b.requireNothingInContainerd(t)
	}
	require.Empty(t, b.cgroups(t))
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	require.NotContains(t, string(mounts), b.id)
	require.NoDirExists(t, filepath.Join(b.dir(), "machine"))
}

func (b *box) requireGone(t *testing.T) {
	t.Helper()
	b.requireNothingRuns(t)
	require.NoDirExists(t, b.dir())
	require.NotContains(t, host.Sandboxes(), b.id)
}

func (b *box) awaitState(t *testing.T, want agentv1.State) *agentv1.Status {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, want, host.Sandboxes()[b.id].Status.GetState())
	}, patience, 10*time.Millisecond)
	return host.Sandboxes()[b.id].Status
}
