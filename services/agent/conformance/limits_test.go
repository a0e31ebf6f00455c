package conformance

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestLimits(t *testing.T) {
	eachAffordable(t, inTurn([]behaviour{
		{"size", toolsShowTheSandboxsSize},
		{"memory", aMemoryHogIsKilledAlone},
		{"many hogs", manyHogsDoNotEndTheSandbox},
		{"one huge call", oneHugeCallDoesNotEndTheSandbox},
		{"processes", aForkBombCanBeEnded},
		{"disk", aFullDiskLosesNothing},
	}))
}

func (b *box) number(t *testing.T, shell string) int64 {
	t.Helper()
	value, err := strconv.ParseInt(b.run(t, shell), 10, 64)
	require.NoError(t, err)
	return value
}

func toolsShowTheSandboxsSize(t *testing.T, b *box) {
	if b.spec.GetRuntime() == kata.RuncRuntime {
		t.Skip("runc shows the host's size")
	}
	assert.EqualValues(t, b.spec.GetVcpus(), b.number(t, "nproc"))
	most := int64(b.spec.GetMemoryMib())
	if b.spec.GetRuntime() == kata.Runtime {
		most += kata.GuestReserveMiB
	}
	// A virtual machine's kernel keeps some for itself.
	total := b.number(t, "free -m | awk '/^Mem/ {print $2}'")
	assert.LessOrEqual(t, total, most)
	assert.Greater(t, total, int64(b.spec.GetMemoryMib())*3/4)
}

// hog returns a command that fills so many MiB of memory.
func hog(mib int) string { return `python3 -S -c 'b"x" * (` + strconv.Itoa(mib) + ` << 20)'` }

func aMemoryHogIsKilledAlone(t *testing.T, b *box) {
	require.NoError(t, b.write(t.Context(), "before", "precious"))
	bystander := b.startJob(t, "cat", withOpenStdin)

	exit := b.exec(t, hog(2000)).GetExit()
	assert.True(t, exit.GetOomKilled())
	assert.EqualValues(t, 137, exit.GetCode())

	exit = b.exec(t, hog(120)).GetExit()
	assert.Zero(t, exit.GetCode(), "the memory is free again")
	assert.False(t, exit.GetOomKilled())
	assert.Equal(t, "precious", b.run(t, "cat before"))
	require.NoError(t, bystander.input(t.Context(), "", true))
	assert.Zero(t, bystander.awaitExit(t).GetCode())
	assert.False(t, bystander.awaitExit(t).GetOomKilled())
}

func manyHogsDoNotEndTheSandbox(t *testing.T, b *box) {
	exit := b.exec(t, strings.Repeat(hog(1000)+" & ", 4)+"wait").GetExit()
	assert.True(t, exit.GetOomKilled())
	assert.Zero(t, exit.GetCode(), "the shell is not the offender")
}

func oneHugeCallDoesNotEndTheSandbox(t *testing.T, b *box) {
	for _, shell := range []string{
		"dd if=/dev/zero of=/dev/null count=1 bs=2000M",
		"python3 -S -c 'import mmap; mmap.mmap(-1, 5 << 30, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)'",
	} {
		result := b.exec(t, shell)
		refused := strings.Contains(string(result.GetStderr()), "Cannot allocate memory")
		assert.True(t, refused || result.GetExit().GetOomKilled(), "%s: %v", shell, result)
	}
	b.run(t, "dd if=/dev/zero of=/dev/null count=1 bs=100M")
}

func aForkBombCanBeEnded(t *testing.T, b *box) {
	assert.EqualValues(t, b.spec.GetMemoryMib(), b.number(t, "cat /sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)/../pids.max"), "one for each MiB")

	// Each forks for as long as it can, and then holds its place.
	bomb := b.startJob(t, `exec perl -e '$| = 1; 1 while defined fork; print "refused\n"; sleep'`)
	bomb.attach(t, nil, true).until(t, "refused")
	assert.Equal(t, "alive", b.run(t, "echo alive"))
	require.NoError(t, bomb.signal(t.Context(), "SIGKILL"))
	bomb.awaitExit(t)
	b.waitUntil(t, "! pgrep -x perl")
}

func aFullDiskLosesNothing(t *testing.T, b *box) {
	require.NoError(t, b.write(t.Context(), "full/file", "precious"))
	result := b.exec(t, "dd if=/dev/zero of=/tmp/filler bs=1M count=1000")
	assert.Contains(t, string(result.GetStderr()), "No space left on device")
	assert.False(t, result.GetExit().GetOomKilled(), "files are not memory")
	assert.InEpsilon(t, b.spec.GetDiskMib()<<20, b.number(t, "stat -c %s /tmp/filler"), 0.15)

	// More than the blocks that ext4 holds back for a moment, or for root.
	large := strings.Repeat("x", 32<<20)
	requireProblem(t, problem.DiskFull, b.write(t.Context(), "full/file", large))
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "file", Size: int64(len(large))}))
	_, err := writer.Write([]byte(large))
	require.NoError(t, err)
	requireProblem(t, problem.DiskFull, b.put(t.Context(), guestlink.ArchivePath, &archive, "path", "full"))
	assert.Equal(t, "file precious", b.run(t, "cd full; echo $(ls -A) $(cat file)"))

	child := b.fork(t, 1)[0]
	assert.Equal(t, child.id, child.run(t, "hostname"), "a full disk does not keep a copy from starting")

	_, err = b.files.Remove(t.Context(), &guestv1.RemoveRequest{Path: []byte("/tmp/filler")})
	require.NoError(t, err)
	require.NoError(t, b.write(t.Context(), "full/file", large[:1<<20]))
}

func TestBaseTemplate(t *testing.T) {
	eachAffordable(t, inTurn([]behaviour{
		{"sudo", func(t *testing.T, b *box) {
			result := b.exec(t, "sudo id -u")
			assert.Equal(t, "0\n", string(result.GetStdout()))
			assert.Empty(t, string(result.GetStderr()))
		}},
		{"node", func(t *testing.T, b *box) { assert.Equal(t, "42", b.run(t, "node -p '6 * 7'")) }},
		{"git", func(t *testing.T, b *box) {
			assert.Equal(t, "first", b.run(t, `git init -q repo && cd repo && touch a && git add a &&
				git -c user.name=test -c user.email=test@example.com commit -qm first && git log --format=%s`))
		}},
		{"pip", pipInstallsWithoutFlags},
	}))
}

func pipInstallsWithoutFlags(t *testing.T, b *box) {
	var wheel bytes.Buffer
	writer := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"greet.py":                           "def main(): print('hello')\n",
		"greet-1.dist-info/METADATA":         "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
		"greet-1.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greet-1.dist-info/entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
		"greet-1.dist-info/RECORD":           "",
	} {
		file, err := writer.Create(name)
		require.NoError(t, err)
		_, err = file.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	require.NoError(t, b.write(t.Context(), "greet-1-py3-none-any.whl", wheel.String()))
	// The variables only keep pip from looking for an index.
	assert.Equal(t, "hello", b.run(t, "PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 pip install ./greet-1-py3-none-any.whl >&2 && greet"))
}
