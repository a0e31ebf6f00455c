package conformance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/launch"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func (b *box) recordFile() string { return filepath.Join(b.dir(), "record.json") }

// An agent in a new container has none of the mounts that the last one made.
func TestAMachineOutlivesItsAgentsMounts(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if usesContainerd(runtime.Runtime) {
			return // containerd must see the agent's mounts, so they are the host's.
		}
		b := start(t, runtime)
		b.startMemo(t, "alive", 0)
		restartHost(t, func() { require.NoError(t, unix.Unmount(filepath.Join(b.dir(), "network"), 0)) })
		require.Equal(t, "alive", b.memo(t, ""))
		b.pause(t)
		b.resume(t)
		require.Equal(t, "alive", b.memo(t, ""))
	})
}

func TestADamagedRecordLeavesNothingAndLosesNoImage(t *testing.T) {
	runtime := runtimeInfo(t, host.runtimes[0])
	running, paused := start(t, runtime), start(t, runtime)
	require.NoError(t, paused.write(t.Context(), "file", "kept"))
	paused.pause(t)
	restartHost(t, func() {
		for _, b := range []*box{running, paused} {
			require.NoError(t, os.WriteFile(b.recordFile(), []byte(`{"version": 1, "sha`), 0o600))
		}
	})

	require.Contains(t, running.awaitState(t, agentv1.State_STATE_FAILED).GetProblem().GetDetail(), "damaged")
	running.delete(t)
	running.requireGone(t)
	paused.resume(t)
	require.Equal(t, "kept", paused.run(t, "cat file"))
}

func TestARecordThatCouldNotBeWrittenIsWrittenLater(t *testing.T) {
	b := start(t, anyRuntime(t))
	require.NoError(t, os.Remove(b.recordFile()))
	require.NoError(t, os.Mkdir(b.recordFile(), 0o700)) // No file can replace a folder.
	b.resume(t)
	require.NoError(t, os.Remove(b.recordFile()))
	require.Eventually(t, func() bool {
		written, _ := os.ReadFile(b.recordFile())
		return bytes.Contains(written, fmt.Appendf(nil, `"epoch":%d,`, b.epoch))
	}, patience, 50*time.Millisecond)
}

func (b *box) editRecord(t *testing.T, old, replacement string) {
	t.Helper()
	original, err := os.ReadFile(b.recordFile())
	require.NoError(t, err)
	require.Contains(t, string(original), old)
	require.NoError(t, os.WriteFile(b.recordFile(), bytes.Replace(original, []byte(old), []byte(replacement), 1), 0o600))
}

// killUnwatched is for while no agent runs, and returns once the next would find the machine dead.
func (b *box) killUnwatched(t *testing.T) {
	t.Helper()
	cgroup := b.cgroups(t)[0]
	b.killMachine(t)
	require.Eventually(t, func() bool { return len(processesBelow(t, cgroup)) == 0 }, patience, 10*time.Millisecond)
}

func TestADeadSandboxOfARuntimeThatIsGoneFails(t *testing.T) {
	runtime := anyRuntime(t)
	b := start(t, runtime)
	restartHost(t, func() {
		b.killUnwatched(t)
		b.editRecord(t, `"runtime":"`+runtime.Runtime+`"`, `"runtime":"gone"`)
	})
	require.Contains(t, b.awaitState(t, agentv1.State_STATE_FAILED).GetProblem().GetDetail(), "its machine stopped")
}

func TestAnAgentThatCannotTakeASandboxOverDoesNotStart(t *testing.T) {
	b := start(t, runtimeInfo(t, host.runtimes[0]))
	require.NoError(t, b.write(t.Context(), "file", "kept"))
	restartHost(t, func() {
		original, err := os.ReadFile(b.recordFile())
		require.NoError(t, err)
		for cause, change := range map[string][2]string{
			"newer Glovebox": {`{"version":`, `{"version":99`},
			"pid namespace":  {launch.PIDNamespace(), "pid:[1]"},
		} {
			b.editRecord(t, change[0], change[1])
			_, err := sandbox.Open(t.Context(), host.config)
			require.ErrorContains(t, err, cause)
			require.NoError(t, os.WriteFile(b.recordFile(), original, 0o600))
		}
	})
	require.Equal(t, "kept", b.run(t, "cat file"))
}
