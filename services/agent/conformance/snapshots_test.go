package conformance

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestForksOfForksOutliveTheirAncestors(t *testing.T) {
	eachAffordable(t, func(t *testing.T, runtime driver.Info) {
		parent, word := start(t, runtime), "first"
		parent.startMemo(t, word, 64)
		parent.run(t, "echo first >file")
		for depth := range 3 {
			children := parent.fork(t, 2)
			parent.run(t, "echo parent >file; "+memoCommand("parent"))
			randomness := map[string]bool{}
			for _, child := range children {
				fields := strings.Fields(child.run(t, "od -An -N16 -tx8 /dev/urandom | tr -d ' '; cat file; hostname; "+memoCommand("")))
				require.Equal(t, []string{word, child.id, word}, fields[1:])
				randomness[fields[0]] = true
				child.run(t, "echo mine >file; "+memoCommand("mine"))
			}
			require.Len(t, randomness, 2)
			require.Equal(t, "parent\nparent", parent.run(t, "cat file; "+memoCommand("")))
			parent.delete(t)
			children[1].delete(t)
			parent, word = children[0], "depth"+strconv.Itoa(depth)
			parent.run(t, "echo "+word+" >file; "+memoCommand(word))
		}
	})
}

func TestAForkIsAllOrNone(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		parent := start(t, runtime)
		children, request := parent.unborn(t, 4)
		// The last child fails, since its machine's folder is already there.
		require.NoError(t, os.MkdirAll(filepath.Join(children[3].dir(), "machine"), 0o700))
		response, err := host.Fork(t.Context(), request)
		require.NoError(t, err)
		require.NotNil(t, response.GetProblem())
		for _, child := range children {
			child.requireGone(t)
		}
		require.Equal(t, "alive", parent.run(t, "echo alive"))
	})
}

func TestAStreamOutlivesASnapshot(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "large", 64) // Enough to move a qemu sandbox onto its new image.
		id := ids.New()
		_, err := b.processes.Start(t.Context(), &guestv1.StartRequest{Id: id, Command: &guestv1.Command{Shell: "cat"}, OpenStdin: true})
		require.NoError(t, err)
		stream, err := b.processes.Output(t.Context(), &guestv1.OutputRequest{Id: id, Follow: true})
		require.NoError(t, err)
		defer stream.Close()
		require.True(t, stream.Receive())
		for _, word := range []string{"one", "two"} {
			b.snapshot(t)
			_, err = b.processes.WriteStdin(t.Context(), &guestv1.WriteStdinRequest{Id: id, Data: []byte(word)})
			require.NoError(t, err)
			require.True(t, stream.Receive(), stream.Err())
			require.Equal(t, word, string(stream.Msg().GetStdout()))
		}
		require.Equal(t, "large", b.memo(t, ""))
	})
}

func TestASnapshotStartsFromItsDiskAlone(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "forgotten", 0)
		b.run(t, `set -e; mkdir d; cd d; echo text >plain; chmod 4751 plain; ln plain hard; ln -s plain soft; mkfifo fifo
			truncate -s 300M sparse; echo end >>sparse; printf x >"$(printf 'odd\xff\n name')"; echo t >/tmp/temporary
			python3 -S -c 'import socket; socket.socket(socket.AF_UNIX).bind("/tmp/socket")'
			sudo sh -c 'rm /usr/bin/git; rm -r /etc/apt; mkdir /etc/apt; echo more >>/etc/profile'`)
		const describe = `cd d; stat -c '%N %a %h %U %F %Y' *; cat hard /tmp/temporary; tail -c4 sparse; ls -A /etc/apt /usr/bin/git 2>&1; tail -1 /etc/profile`
		want := b.run(t, describe)
		snapshot := b.snapshot(t)
		b.delete(t)

		booted := restore(t, b.spec, snapshot, true)
		require.Equal(t, want, booted.run(t, describe))
		require.NotZero(t, booted.exec(t, "pgrep -x python3").GetExit().GetCode())

		// And once more, by way of a pause that keeps no memory.
		booted.run(t, "echo later >later")
		status, err := booted.tryPause(t, true)
		requireState(t, agentv1.State_STATE_PAUSED, status, err)
		booted.requireNothingRuns(t)
		booted.resume(t)
		require.Equal(t, "later\n"+want, booted.run(t, "cat later; "+describe))
	})
}

func largestFile(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	var largest fs.FileInfo
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		if largest == nil || info.Size() > largest.Size() {
			largest = info
		}
	}
	require.NotNil(t, largest, pattern)
	return filepath.Join(filepath.Dir(paths[0]), largest.Name())
}

func flipByte(t *testing.T, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	one := make([]byte, 1)
	_, err = file.ReadAt(one, 1100)
	require.NoError(t, err)
	one[0]++
	_, err = file.WriteAt(one, 1100)
	require.NoError(t, err)
}

func TestABadSnapshotIsRefusedWithTheReason(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		require.NoError(t, b.write(t.Context(), "file", "saved"))
		snapshot := b.snapshot(t)
		require.NoError(t, b.write(t.Context(), "file", "current"))
		dir := filepath.Join(host.config.DataDir, "snapshots", snapshot)
		refused := func(diskOnly bool, code problem.Code, reason string) {
			t.Helper()
			copied, status := tryRestore(t, b.spec, snapshot, diskOnly)
			require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
			require.Equal(t, string(code), status.GetProblem().GetCode())
			require.Contains(t, status.GetProblem().GetDetail(), reason)
			copied.requireNothingRuns(t)
		}
		manifest, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
		require.NoError(t, err)
		withManifest := func(old, replacement string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(strings.Replace(string(manifest), old, replacement, 1)), 0o600))
		}
		withManifest(`"version":1`, `"version":99`)
		refused(true, problem.SnapshotIncompatible, "format 99")
		if savesMemory(runtime) {
			withManifest(runtime.Build, "another-build")
			refused(false, problem.SnapshotIncompatible, "another-build")
		} else {
			require.NotContains(t, string(manifest), runtime.Build, "a disk needs no particular build")
		}
		withManifest(`"shape"`, `"shape`)
		refused(false, problem.SnapshotDamaged, "manifest")
		withManifest(`"files"`, `"flies"`)
		refused(false, problem.SnapshotDamaged, "manifest")
		withManifest("", "")

		damaged := "disk*"
		if savesMemory(runtime) {
			damaged = "memory*"
		}
		flipByte(t, largestFile(t, filepath.Join(dir, damaged)))
		refused(false, problem.SnapshotDamaged, "checksum")
		status, err := b.tryRollback(t, snapshot)
		require.NoError(t, err)
		require.Equal(t, string(problem.SnapshotDamaged), status.GetProblem().GetCode())
		require.Equal(t, "current", b.run(t, "cat file"))
		if savesMemory(runtime) {
			require.Equal(t, "saved", restore(t, b.spec, snapshot, true).run(t, "cat file"))
		}

		require.NoError(t, os.Remove(largestFile(t, filepath.Join(dir, "disk*"))))
		refused(true, problem.SnapshotDamaged, "missing")
	})
}

// settledFreeMiB is the room on the host's disk, with that of every file that has been deleted.
func settledFreeMiB(t *testing.T) int64 {
	t.Helper()
	reflinkfs.Settle(host.config.DataDir)
	_, freeMiB, err := host.DiskMiB()
	require.NoError(t, err)
	return freeMiB
}

func TestADeletedFilesRoomIsFreeOnceTheDiskHasSettled(t *testing.T) {
	file, err := os.Create(filepath.Join(host.config.DataDir, "scattered"))
	require.NoError(t, err)
	for piece := range int64(200) {
		require.NoError(t, unix.Fallocate(int(file.Fd()), 0, piece<<21, 1<<20))
	}
	require.NoError(t, file.Close())
	before := settledFreeMiB(t)
	require.NoError(t, os.Remove(file.Name()))
	require.Greater(t, settledFreeMiB(t), before+150)
}

// fillDisk leaves the host's disk with about so much room, and returns what empties it.
func fillDisk(t *testing.T, leaveMiB int64) func() {
	t.Helper()
	file, err := os.Create(filepath.Join(host.config.DataDir, "filler"))
	require.NoError(t, err)
	defer file.Close()
	for size := int64(0); ; {
		freeMiB := settledFreeMiB(t)
		if freeMiB <= leaveMiB {
			return func() { require.NoError(t, os.Truncate(file.Name(), 0)) }
		}
		more := max((freeMiB-leaveMiB)/2, 1) << 20
		require.NoError(t, unix.Fallocate(int(file.Fd()), 0, size, more))
		size += more
	}
}

func TestASaveOnAFullDiskLeavesTheSandboxRunning(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "whole", 128)
		b.run(t, "echo whole >file; sync")
		refused := func() {
			status, err := b.tryPause(t, false)
			require.NoError(t, err)
			require.Equal(t, agentv1.State_STATE_RUNNING, status.GetState())
			require.Contains(t, status.GetProblem().GetDetail(), "disk is too full")
			id, response := b.trySnapshot(t)
			require.Contains(t, response.GetProblem().GetDetail(), "disk is too full")
			leftovers, err := filepath.Glob(filepath.Join(host.config.DataDir, "snapshots", id+"*"))
			require.NoError(t, err)
			require.Empty(t, leftovers)
			require.Equal(t, "whole\nwhole", b.run(t, "cat file; "+memoCommand("")))
		}
		empty := fillDisk(t, 24)
		defer empty()
		leaveMiB := int64(1100)
		if savesMemory(runtime) {
			refused()
		} else {
			b.snapshot(t) // A clone takes next to no room.
			leaveMiB = 1000
		}

		// With a reserve, the save is refused before it can take the room that neighbours need.
		empty()
		restartHost(t, func() { host.config.DiskReserveMiB = 1024 })
		defer restartHost(t, func() { host.config.DiskReserveMiB = 0 })
		fillDisk(t, leaveMiB)
		refused()
		if runtime.Runtime == "gvisor" { // It copies the disk, whose size shows only in the save.
			b.run(t, "yes | head -c 64M >large")
			fillDisk(t, 1024+32)
			status, err := b.tryPause(t, true)
			require.NoError(t, err)
			require.Contains(t, status.GetProblem().GetDetail(), "disk is too full")
		}

		empty()
		b.pause(t)
		b.resume(t)
		require.Equal(t, "whole", b.memo(t, ""))
	})
}

func TestStorageThatNothingNeedsIsFreed(t *testing.T) {
	eachAffordable(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		before := settledFreeMiB(t)
		b.run(t, "yes | head -c 64M >file")
		snapshot := b.snapshot(t)
		child := restore(t, b.spec, snapshot, false)
		deleteSnapshot(t, snapshot)
		b.delete(t)
		child.pause(t)
		child.resume(t)
		require.Equal(t, "67108864 file", child.run(t, "wc -c file"))
		require.Less(t, settledFreeMiB(t), before-48)
		child.delete(t)
		require.Eventually(t, func() bool { return settledFreeMiB(t) > before-8 }, patience, 50*time.Millisecond)
	})
}
