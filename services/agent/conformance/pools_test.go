package conformance

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

var ampleRoom = sandbox.PoolRoom{VCPUs: 1000, MemoryMiB: 1 << 20}

// setPool gives the host one pool. At the test's end there is none, and nothing of it.
func setPool(t *testing.T, spec *agentv1.Spec, minimum int, room sandbox.PoolRoom) {
	t.Helper()
	host.SetPools([]sandbox.Pool{{ID: "pool", Minimum: minimum, Shape: image.Shape{
		Runtime: spec.GetRuntime(), Template: spec.GetTemplateDigest(),
		VCPUs: int(spec.GetVcpus()), MemoryMiB: int64(spec.GetMemoryMib()), DiskMiB: int64(spec.GetDiskMib()),
	}}}, room)
	t.Cleanup(func() {
		host.SetPools(nil, room)
		awaitStandbys(t, 0)
	})
}

// standbys returns the machines that wait, or are on their way in or out. Their ids are those of their cgroups.
func standbys(t *testing.T, runtime string) (boxes []*box) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(host.config.DataDir, "sandboxes"))
	require.NoError(t, err)
	owned := host.Sandboxes()
	for _, entry := range entries {
		if _, found := owned[entry.Name()]; !found {
			boxes = append(boxes, &box{id: entry.Name(), spec: &agentv1.Spec{Runtime: runtime}})
		}
	}
	return boxes
}

func awaitStandbys(t *testing.T, count int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ready := 0
		for _, pool := range host.Pools() {
			ready += pool.Ready
		}
		assert.Equal(c, count, ready, "%+v", host.Pools())
		assert.Len(c, standbys(t, ""), count)
	}, patience, 10*time.Millisecond)
}

func awaitPoolProblem(t *testing.T, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, host.Pools()[0].Problem, text) }, patience, 10*time.Millisecond)
}

func (b *box) machineDir() string { return filepath.Join(host.config.DataDir, "machines", b.id) }

// cpuQuota returns the microseconds in each tenth of a second that the host lets a machine run.
func (b *box) cpuQuota(t *testing.T) (micros int) {
	t.Helper()
	for _, dir := range b.cgroups(t) {
		for _, file := range []string{"cpu.max", "cpu.cfs_quota_us"} {
			text, _ := os.ReadFile(filepath.Join(dir, file))
			_, _ = fmt.Sscan(string(text), &micros)
		}
	}
	return micros
}

func TestAPoolsMachineBecomesOneSandbox(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		start(t, runtime).delete(t)
		server := withServer(t)
		setPool(t, newSpec(runtime, server), 1, ampleRoom)
		awaitStandbys(t, 1)
		machine, waitingFrom := standbys(t, runtime.Runtime)[0], time.Now().Add(time.Second)
		require.Empty(t, host.Sandboxes(), "it is nobody's, and so neither reported nor billed")
		require.Equal(t, 5000, machine.cpuQuota(t))
		time.Sleep(2500 * time.Millisecond) // In which its processes must not run.
		waitingUntil := time.Now().Add(-time.Second)

		first := start(t, runtime, server, withOwnEnv)
		require.EqualValues(t, 1, host.Pools()[0].Taken)
		require.Equal(t, 100000, machine.cpuQuota(t))
		first.requireServing(t)
		require.Empty(t, first.run(t, fmt.Sprintf(`awk '$1 > %d / 1000 && $1 < %d / 1000' /dev/shm/beats`, waitingFrom.UnixMilli(), waitingUntil.UnixMilli())))
		first.run(t, "echo private >mine")

		awaitStandbys(t, 1)
		second := start(t, runtime, server, withOwnEnv)
		require.EqualValues(t, 2, host.Pools()[0].Taken)
		second.run(t, "[ ! -e mine ]")
		requireFresh(t, first, second)
		second.delete(t)

		t.Log("It outlives the agent, unlike the pool, and pauses like any other.")
		restartHost(t, func() {})
		require.Empty(t, standbys(t, runtime.Runtime))
		first.requireServing(t)
		first.pause(t)
		machine.requireNothingRuns(t)
		first.resume(t)
		require.Equal(t, "private", first.run(t, "cat mine"))
		first.delete(t)
		first.requireGone(t)
		machine.requireGone(t)
		require.NoDirExists(t, machine.machineDir())
	})
}

func TestAPoolNeverHandsOutADeadMachine(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		setPool(t, newSpec(runtime), 1, ampleRoom)
		awaitStandbys(t, 1)
		dead := standbys(t, runtime.Runtime)[0]
		dead.killMachine(t)
		require.Equal(t, "alive", start(t, runtime).run(t, "echo alive"))
		require.Eventually(t, func() bool {
			return !slices.ContainsFunc(standbys(t, ""), func(b *box) bool { return b.id == dead.id })
		}, patience, 10*time.Millisecond)
		awaitStandbys(t, 1)
	})
}

func TestPoolsFollowWhatIsAskedOfThem(t *testing.T) {
	runtime := anyRuntime(t)
	spec := newSpec(runtime)

	t.Run("starts at once get a machine each", func(t *testing.T) {
		setPool(t, spec, 2, ampleRoom)
		awaitStandbys(t, 2)
		var starting sync.WaitGroup
		boxes := make([]*box, 4)
		for i := range boxes {
			b := newBox(t, newSpec(runtime, withOwnEnv))
			boxes[i] = b
			starting.Go(func() { _, _ = host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: b.spec}) })
		}
		starting.Wait()
		requireFresh(t, boxes...)
		require.GreaterOrEqual(t, host.Pools()[0].Taken, int64(2))
		awaitStandbys(t, 2)
		setPool(t, spec, 1, ampleRoom)
		awaitStandbys(t, 1)
	})
	t.Run("another size or version is never handed out", func(t *testing.T) {
		setPool(t, spec, 1, ampleRoom)
		awaitStandbys(t, 1)
		old, server := standbys(t, runtime.Runtime)[0], withServer(t)
		start(t, runtime, func(spec *agentv1.Spec) { spec.MemoryMib++ })
		start(t, runtime, server, withOwnEnv).requireServing(t)
		require.Zero(t, host.Pools()[0].Taken)

		setPool(t, newSpec(runtime, server), 1, ampleRoom)
		awaitStandbys(t, 1)
		old.requireGone(t)
		start(t, runtime, server, withOwnEnv).requireServing(t)
		require.EqualValues(t, 1, host.Pools()[0].Taken)
	})
	t.Run("a restriction holds in a machine that waited without it", func(t *testing.T) {
		setPool(t, spec, 1, ampleRoom)
		awaitStandbys(t, 1)
		b := start(t, runtime, func(spec *agentv1.Spec) {
			spec.Policy = &agentv1.Policy{Filesystem: &guestv1.FilesystemPolicy{ReadOnlyRoot: true, NoRoot: true}}
		})
		require.EqualValues(t, 1, host.Pools()[0].Taken)
		b.run(t, "! touch file && ! sudo -n true")
	})
	t.Run("it gives its capacity to a sandbox before that boots", func(t *testing.T) {
		setPool(t, spec, 2, sandbox.PoolRoom{VCPUs: 100, MemoryMiB: 2*int64(spec.GetMemoryMib()) + 1})
		awaitStandbys(t, 2)
		b := start(t, runtime, func(spec *agentv1.Spec) { spec.MemoryMib++ })
		require.Equal(t, 1, host.Pools()[0].Ready)
		awaitPoolProblem(t, "no capacity to spare")
		b.delete(t)
		awaitStandbys(t, 2)
	})
	for lack, tighten := range map[string]func(*sandbox.PoolRoom){
		"memory": func(room *sandbox.PoolRoom) { room.FreeMemoryMiB = math.MaxInt32 },
		"disk":   func(room *sandbox.PoolRoom) { room.FreeDiskMiB = math.MaxInt32 },
	} {
		t.Run("it empties when the host is short of "+lack, func(t *testing.T) {
			setPool(t, spec, 1, ampleRoom)
			awaitStandbys(t, 1)
			room := ampleRoom
			tighten(&room)
			setPool(t, spec, 1, room)
			awaitPoolProblem(t, "no "+lack+" to spare")
			awaitStandbys(t, 0)
		})
	}
	t.Run("it tells why it cannot fill", func(t *testing.T) {
		setPool(t, newSpec(runtime, withStartup(t, "echo no licence; exit 1", "false", patience)), 1, ampleRoom)
		awaitPoolProblem(t, "no licence")
		require.Zero(t, host.Pools()[0].Ready)
	})
}
