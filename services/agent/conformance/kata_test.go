package conformance

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// eachOf runs a subtest for those of the named runtimes that are in this run.
func eachOf(t *testing.T, names []string, test func(t *testing.T, runtime driver.Info)) {
	t.Helper()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if !slices.Contains(host.runtimes, name) {
				t.Skipf("NOT TESTED: %s is not in this run; see docs/kata.md", name)
			}
			test(t, runtimeInfo(t, name))
		})
	}
}

var (
	onContainerd = []string{kata.Runtime, kata.RuncRuntime}
	onKata       = []string{kata.Runtime}
)

func TestWithoutSavedMemoryProcessesStartAfresh(t *testing.T) {
	eachOf(t, onContainerd, func(t *testing.T, runtime driver.Info) {
		require.Equal(t, []string{driver.DiskSnapshot}, runtime.Capabilities)
		b := start(t, runtime)
		const (
			begin = "echo kept >file; echo lost >/dev/shm/file; sleep 999 >/dev/null 2>&1 &"
			look  = "echo $(cat file /dev/shm/file) $(pgrep -cx sleep)"
		)
		b.run(t, begin)
		snapshot, response := b.trySnapshot(t)
		require.Nil(t, response.GetProblem())
		require.False(t, response.GetHasMemory())
		require.Equal(t, "kept 0", b.fork(t, 1)[0].run(t, look))
		require.Equal(t, "kept lost 1", b.run(t, look), "the source of a snapshot or fork runs on")

		b.run(t, "echo later >file")
		status, err := b.tryRollback(t, snapshot)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		require.Equal(t, "kept 0", b.run(t, look))

		b.run(t, begin)
		b.pause(t)
		b.requireNothingRuns(t)
		b.resume(t)
		require.Equal(t, "kept 0", b.run(t, look))

		b.run(t, begin)
		undone, err := b.transactions.Transact(t.Context(), &agentv1.TransactRequest{Exec: execRequest("rm file; false")})
		require.NoError(t, err)
		require.True(t, undone.GetRolledBack())
		require.Equal(t, "kept 0", b.run(t, look))
	})
}

func TestADiskIsSavedWholeWhileItIsWritten(t *testing.T) {
	eachOf(t, onContainerd, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startJob(t, `exec perl -e 'for (;;) { open F, ">new"; print F "x" x 100000; close F; rename "new", "file" . $n++ % 50 }'`)
		b.waitUntil(t, "test -e file49")
		snapshot := b.snapshot(t)
		b.run(t, "rm file0")
		b.waitUntil(t, "test -e file0")
		b.delete(t)

		disk := largestFile(t, filepath.Join(host.config.DataDir, "snapshots", snapshot, "disk*"))
		superblock, err := exec.CommandContext(t.Context(), "dumpe2fs", "-h", disk).CombinedOutput()
		require.NoError(t, err, string(superblock))
		require.NotContains(t, string(superblock), "needs_recovery", "the filesystem was not frozen")
		require.Equal(t, "5000000", restore(t, b.spec, snapshot, false).run(t, "cat file* | wc -c"))
	})
}

func TestADeadContainerdEndsNothingAndLeaksNothing(t *testing.T) {
	eachOf(t, onContainerd, func(t *testing.T, runtime driver.Info) {
		kept, deleted := start(t, runtime), start(t, runtime)
		kept.run(t, "echo alive >/dev/shm/file")
		daemon.kill()
		revive := func() {
			if daemon.process == nil {
				require.NoError(t, daemon.start())
			}
		}
		defer revive()

		restartHost(t, func() {})
		refused := newBox(t, newSpec(runtime))
		status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: refused.id, Epoch: 1, Spec: refused.spec})
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
		require.Contains(t, status.GetProblem().GetDetail(), "containerd does not answer")
		require.NotContains(t, status.GetProblem().GetDetail(), daemon.dir)
		deleted.delete(t)
		require.Empty(t, deleted.cgroups(t))
		snapshot := kept.snapshot(t)

		revive()
		deleted.requireGone(t)
		refused.requireNothingRuns(t)
		require.Equal(t, "alive", kept.run(t, "cat /dev/shm/file"))
		status, err = kept.tryRollback(t, snapshot)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
	})
}

func TestAStuckContainerdDoesNotHoldUpADelete(t *testing.T) {
	eachOf(t, onContainerd, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		require.NoError(t, daemon.process.Process.Signal(syscall.SIGSTOP))
		func() {
			defer func() { require.NoError(t, daemon.process.Process.Signal(syscall.SIGCONT)) }()
			b.delete(t)
			require.Empty(t, b.cgroups(t))
		}()
		restartHost(t, func() {})
		b.requireGone(t)
	})
}

// misled is a driver that sends the shim to a guest daemon that is not there, for so many starts.
type misled struct {
	*kata.Driver
	starts *atomic.Int32
}

func (d misled) Start(ctx context.Context, machine driver.Machine, from *image.Image, log *os.File) (int, error) {
	if d.starts.Add(-1) >= 0 {
		machine.Build = "absent"
	}
	return d.Driver.Start(ctx, machine, from, log)
}

func TestAFalseStartIsTriedOnceMore(t *testing.T) {
	eachOf(t, onContainerd, func(t *testing.T, runtime driver.Info) {
		var badStarts atomic.Int32
		wrapDriver(t, runtime, func(d driver.Driver) driver.Driver { return misled{d.(*kata.Driver), &badStarts} })
		b := start(t, runtime)
		require.NoError(t, b.write(t.Context(), "file", "precious"))
		b.pause(t)

		badStarts.Store(3)
		status, err := b.tryResume(t, false)
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_PAUSED, status.GetState())
		require.NotNil(t, status.GetProblem())
		require.EqualValues(t, 1, badStarts.Load(), "a lasting fault is reported after two tries")
		b.requireNothingRuns(t)

		b.resume(t)
		require.Equal(t, "precious", b.run(t, "cat file"))
		b.delete(t)
		b.requireGone(t)
	})
}

// processNamed returns the process of the sandbox whose program's name has that beginning.
func (b *box) processNamed(t *testing.T, prefix string) int {
	t.Helper()
	for _, pid := range b.hostProcesses(t) {
		if program, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe"); strings.HasPrefix(filepath.Base(program), prefix) {
			return pid
		}
	}
	require.FailNow(t, "no such process in the sandbox's cgroup", prefix)
	return 0
}

func TestKataFailsWhenAnyPartOfItDies(t *testing.T) {
	eachOf(t, onKata, func(t *testing.T, runtime driver.Info) {
		for _, die := range []func(*box){
			func(b *box) { require.NoError(t, syscall.Kill(b.processNamed(t, "qemu"), syscall.SIGKILL)) },
			func(b *box) { require.NoError(t, syscall.Kill(b.processNamed(t, "containerd-shim"), syscall.SIGKILL)) },
			func(b *box) {
				_, _ = b.processes.Start(t.Context(), &guestv1.StartRequest{
					Id: "crash", Command: &guestv1.Command{Shell: "echo c >/proc/sysrq-trigger", User: "root"},
				}) // The answer may not get out.
			},
		} {
			b := start(t, runtime)
			die(b)
			require.Contains(t, b.awaitState(t, agentv1.State_STATE_FAILED).GetProblem().GetDetail(), "machine stopped")
			b.delete(t)
			b.requireGone(t)
		}
	})
}

func TestKataKeepsTheGuestsFilesFromTheHost(t *testing.T) {
	eachOf(t, onKata, func(t *testing.T, runtime driver.Info) {
		// No sandbox is placed on a host with fewer processors than it asks for.
		b := start(t, runtime, func(spec *agentv1.Spec) { spec.Vcpus, spec.MemoryMib = uint32(min(2, goruntime.NumCPU())), 512 })
		loops := b.mentions("/sys/block/loop*/loop/backing_file")
		require.Len(t, loops, 1)
		// This folder shows a mount in any namespace.
		require.NoDirExists(t, "/sys/fs/ext4/"+strings.Split(loops[0], "/")[3])
		require.Equal(t, "ext4", b.run(t, "findmnt -no FSTYPE /"))
		require.Empty(t, b.exec(t, "findmnt -n -O rw -t virtiofs,9p").GetStdout())
		require.Regexp(t, "^ro,", b.run(t, `findmnt -no VFS-OPTIONS "$(sudo readlink /proc/1/exe)"`))

		status, err := os.ReadFile("/proc/" + strconv.Itoa(b.processNamed(t, "qemu")) + "/status")
		require.NoError(t, err)
		require.Contains(t, string(status), "Seccomp:\t2")

		toolsShowTheSandboxsSize(t, b)
		require.InDelta(t, 512*40/100, b.number(t, "df -m --output=size /dev/shm | tail -1"), 2)
	})
}

func TestKataWithoutItsShimSaysSo(t *testing.T) {
	eachOf(t, onKata, func(t *testing.T, runtime driver.Info) {
		shim, runtimes := filepath.Join(t.TempDir(), "containerd-shim-kata-v2"), host.config.Runtimes
		config := kataConfig()
		config.Shim, config.Configuration = config.Locate()
		require.NoError(t, os.Symlink(config.Shim, shim))
		config.Shim = shim
		ways, err := waysToRun(kata.Runtime, config)
		require.NoError(t, err)
		restartHost(t, func() { host.config.Runtimes = ways })
		defer restartHost(t, func() { host.config.Runtimes = runtimes })
		b := start(t, runtime)
		require.NoError(t, b.write(t.Context(), "file", "precious"))
		require.NoError(t, os.Rename(shim, shim+".away"))

		b.pause(t)
		status, err := b.tryResume(t, false)
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_PAUSED, status.GetState())
		require.Contains(t, status.GetProblem().GetDetail(), "shim is missing")
		b.requireNothingRuns(t)

		require.NoError(t, os.Rename(shim+".away", shim))
		b.resume(t)
		require.Equal(t, "precious", b.run(t, "cat file"))
		b.delete(t)
	})
}
