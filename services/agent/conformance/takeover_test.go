package conformance

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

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

func TestAnAgentThatCannotTakeASandboxOverDoesNotStart(t *testing.T) {
	b := start(t, runtimeInfo(t, host.runtimes[0]))
	require.NoError(t, b.write(t.Context(), "file", "kept"))
	restartHost(t, func() {
		original, err := os.ReadFile(b.recordFile())
		require.NoError(t, err)
		defer func() { require.NoError(t, os.WriteFile(b.recordFile(), original, 0o600)) }()
		for cause, change := range map[string][2]string{
			"newer Glovebox": {`{"version":`, `{"version":99`},
			"pid namespace":  {launch.PIDNamespace(), "pid:[1]"},
		} {
			require.NoError(t, os.WriteFile(b.recordFile(), bytes.Replace(original, []byte(change[0]), []byte(change[1]), 1), 0o600))
			_, err := sandbox.Open(t.Context(), host.config)
			require.ErrorContains(t, err, cause)
		}
	})
	require.Equal(t, "kept", b.run(t, "cat file"))
}
