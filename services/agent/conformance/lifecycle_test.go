package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func TestAFailedStartLeavesNothing(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := newBox(t, newSpec(runtime, func(spec *agentv1.Spec) { spec.TemplateDigest = "sha256:" + strings.Repeat("0", 64) }))
		status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: b.spec})
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
		require.NotContains(t, status.GetProblem().GetDetail(), host.config.DataDir)
		b.requireNothingRuns(t)
		require.Len(t, host.Sandboxes(), 1)
		b.delete(t)
		b.requireGone(t)
	})
}

func TestDeleteInterruptsAStart(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		start(t, runtime).delete(t) // Fills the caches, so that the delays fall within the start itself.
		for _, delay := range []int{0, 3, 10, 30, 90} {
			b := newBox(t, newSpec(runtime))
			request := &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: b.spec}
			var starting sync.WaitGroup
			starting.Go(func() { _, _ = host.Start(t.Context(), request) })
			time.Sleep(time.Duration(delay) * time.Millisecond)
			b.delete(t)
			starting.Wait()
			_, err := host.Start(t.Context(), request)
			requireProblem(t, problem.StaleEpoch, err)
			b.requireGone(t)
		}
	})
}

func TestAStoppedMachineIsDeletedWhileASaveWaitsForIt(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		for _, pid := range b.hostProcesses(t) {
			if pid != os.Getpid() {
				_ = syscall.Kill(pid, syscall.SIGSTOP) // It may have ended.
			}
		}
		var saving sync.WaitGroup
		saving.Go(func() {
			saved, err := host.Snapshot(t.Context(), &agentv1.SnapshotRequest{SandboxId: b.id, SnapshotId: ids.New()})
			assert.NoError(t, err)
			assert.Contains(t, saved.GetProblem().GetDetail(), "has been deleted")
		})
		require.Eventually(t, func() bool { return len(b.images(t)) > 0 }, patience, time.Millisecond)
		b.delete(t)
		saving.Wait()
		b.requireGone(t)
	})
}

func TestAnEpochsWorkIsDoneOnce(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		snapshot := b.snapshot(t)
		status, err := b.tryRollback(t, snapshot)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		require.NoError(t, b.write(t.Context(), "kept", "yes"))

		restartHost(t, func() {})
		status, err = host.Rollback(t.Context(), &agentv1.RollbackRequest{SandboxId: b.id, Epoch: b.epoch, SnapshotId: snapshot})
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		_, err = host.Pause(t.Context(), &agentv1.PauseRequest{SandboxId: b.id, Epoch: b.epoch - 1})
		requireProblem(t, problem.StaleEpoch, err)
		require.Equal(t, "yes", b.run(t, "cat kept"))

		b.epoch--
		requireProblem(t, problem.StaleEpoch, b.write(t.Context(), "kept", "no"))
	})
}

func TestADeadMachineFailsAndLeavesNothing(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		watched, unwatched := start(t, runtime), start(t, runtime)
		watched.killMachine(t)
		watched.awaitState(t, agentv1.State_STATE_FAILED)
		restartHost(t, func() { unwatched.killMachine(t) })
		for _, b := range []*box{watched, unwatched} {
			require.Contains(t, b.awaitState(t, agentv1.State_STATE_FAILED).GetProblem().GetDetail(), "machine stopped")
			status, err := b.tryPause(t, false)
			require.NoError(t, err)
			require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
			requireProblem(t, problem.WrongState, b.write(t.Context(), "file", ""))
			b.requireNothingRuns(t)
		}
	})
}

// An agent can die at any point of a save. Closing it in the middle leaves the same files and stopped machines.
func TestARestartDuringASaveLosesNothing(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "alive", 64)
		for _, delay := range []int{5, 60, 250, 900} {
			var pausing sync.WaitGroup
			manager, request := host.Manager, &agentv1.PauseRequest{SandboxId: b.id, Epoch: b.epoch + 1}
			b.epoch++
			pausing.Go(func() { _, _ = manager.Pause(t.Context(), request) })
			time.Sleep(time.Duration(delay) * time.Millisecond)
			restartHost(t, pausing.Wait)
			b.resume(t)
			require.Equal(t, "alive", b.memo(t, ""), "after %d ms", delay)
			images, err := filepath.Glob(filepath.Join(b.dir(), "image-*"))
			require.NoError(t, err)
			require.Empty(t, images)
		}
	})
}

func TestAnUpgradeKeepsTheBuildsThatSavedMemoryNeeds(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "old", 0)
		b.pause(t)

		// The next release: the same programs, but for a guest daemon that differs by a byte.
		original, upgraded := host.config.RuntimeDir, t.TempDir()
		for _, name := range []string{"runsc", "gvisor-bin", "vm"} {
			require.NoError(t, os.Symlink(filepath.Join(original, name), filepath.Join(upgraded, name)))
		}
		guest, err := os.ReadFile(filepath.Join(original, driver.GuestProgram))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(upgraded, driver.GuestProgram), append(guest, 0), 0o600))
		runtimes := host.config.Runtimes
		restartHost(t, func() {
			host.config.RuntimeDir, host.config.Runtimes = upgraded, nil
			for _, way := range runtimes {
				if way.Name == runtime.Runtime && way.Isolation == runtime.Isolation {
					host.config.Runtimes = append(host.config.Runtimes, way)
				}
			}
		})
		newBuild := runtimeInfo(t, runtime.Runtime).Build
		t.Cleanup(func() {
			b.delete(t)
			restartHost(t, func() { host.config.RuntimeDir, host.config.Runtimes = original, runtimes })
			assert.NoDirExists(t, filepath.Join(host.config.DataDir, "builds", newBuild))
		})
		require.NotEqual(t, runtime.Build, newBuild)
		b.resume(t)
		require.Equal(t, "old", b.memo(t, ""))
	})
}
