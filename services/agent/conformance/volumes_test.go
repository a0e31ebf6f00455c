package conformance

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// testVolume is a volume, reached as a scheduler and a gateway reach it.
type testVolume struct{ *agentv1.OpenVolumeRequest }

func newVolume(t *testing.T, sizeMiB, entries uint64) testVolume {
	v := testVolume{&agentv1.OpenVolumeRequest{VolumeId: ids.New(), Epoch: 1, MaxBytes: sizeMiB << 20, MaxEntries: entries}}
	v.open(t)
	t.Cleanup(func() { v.drop(t) })
	return v
}

func (v testVolume) open(t *testing.T) *agentv1.VolumeStatus {
	t.Helper()
	status, err := host.Volumes().OpenVolume(t.Context(), v.OpenVolumeRequest)
	require.NoError(t, err)
	return status
}

func (v testVolume) drop(t *testing.T) {
	_, err := host.Volumes().DropVolume(context.Background(), &agentv1.DropVolumeRequest{VolumeId: v.VolumeId, Epoch: v.Epoch})
	require.NoError(t, err)
}

func (v testVolume) at(path string, readOnly bool) func(*agentv1.Spec) {
	return func(spec *agentv1.Spec) {
		spec.Mounts = append(spec.Mounts, &agentv1.Mount{VolumeId: v.VolumeId, Path: path, ReadOnly: readOnly})
	}
}

func (v testVolume) send(t *testing.T, method, path, contents string) string {
	t.Helper()
	query := url.Values{"volume": {v.VolumeId}, "epoch": {strconv.FormatUint(v.Epoch, 10)}, "path": {path}}
	request, err := http.NewRequestWithContext(t.Context(), method, host.server.URL+volumelink.FilePath+"?"+query.Encode(), strings.NewReader(contents))
	require.NoError(t, err)
	response, err := host.server.Client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, problem.FromResponse(response))
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(answer)
}

func (v testVolume) write(t *testing.T, path, contents string) {
	v.send(t, http.MethodPut, path, contents)
}
func (v testVolume) read(t *testing.T, path string) string {
	return v.send(t, http.MethodGet, path, "")
}

func (b *box) requireFailure(t *testing.T, shell, reason string) {
	t.Helper()
	result := b.execWith(t, shell, asRoot)
	require.NotZero(t, result.GetExit().GetCode(), shell)
	require.Contains(t, string(result.GetStderr()), reason, shell)
}

func TestAVolumeIsAFilesystem(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		data, small := newVolume(t, 64, 10_000), newVolume(t, 1, 4)
		b := start(t, runtime, data.at("/mnt/data", false), data.at("/mnt/the view", true), small.at("/mnt/small", false))
		check := func(name string, test func(*testing.T, *box, testVolume)) {
			t.Run(name, func(t *testing.T) { test(t, b, data) })
		}
		check("each side sees the other's changes at once", changesShowAtOnce)
		check("programs run from it", programsRunFromAVolume)
		if affords(runtime) {
			check("owners, modes, links and times hold", metadataHolds)
			check("a read-only mount stays so for root", aReadOnlyMountStaysSo)
			t.Run("its limits hold", func(t *testing.T) { volumeLimitsHold(t, b, small) })
			check("a mount that root has broken comes back", aBrokenMountComesBack)
			check("git, sqlite and libraries work", toolsWorkInAVolume)
		}
		if os.Getenv("GLOVEBOX_TEST_THOROUGH") != "" {
			check("pip installs into it", pipInstallsIntoAVolume)
		}
		t.Run("a shared mapping writes through or is refused", func(t *testing.T) { sharedMappingsAreHonest(t, b, data, runtime) })
		t.Run("fsync waits for the host's answer", func(t *testing.T) {
			small.write(t, "empty", "")
			syncer := b.startJob(t, `perl -e '$| = 1; open F, "/mnt/small/empty" or die; do { print syscall(74, fileno F) ? "$!" : "synced" } while <STDIN>'`, withOpenStdin)
			output := syncer.attach(t, nil, true).until(t, "synced")
			small.drop(t)
			require.NoError(t, syncer.input(t.Context(), "\n", true))
			output.until(t, "Input/output error")
		})
	})
}

func changesShowAtOnce(t *testing.T, b *box, v testVolume) {
	for _, word := range []string{"one", "two"} {
		v.write(t, "in/word", word)
		b.requireFile(t, "/mnt/data/in/word", word)
		b.requireFile(t, "/mnt/the view/in/word", word)
	}
	large := randomMiB(1) + "tail"
	require.NoError(t, b.write(t.Context(), "/mnt/data/out/large", large))
	require.True(t, v.read(t, "out/large") == large)
	b.requireFile(t, "/mnt/the view/out/large", large)
	require.Equal(t, "two,three", b.run(t, `cd /mnt/data/in; exec 3<"/mnt/the view/in/word"; read -n 3 a <&3; printf ,three >>word; read b <&3; echo $a$b`))
	require.Equal(t, "300", b.run(t, `cd /mnt/data/out; for i in {1..299}; do : >a-name-that-fills-the-pages-of-a-listing-$i; done; set -- *; echo $#`))
}

func metadataHolds(t *testing.T, b *box, v testVolume) {
	require.Equal(t, "1000:1000 2 86400 4750\n../f\nhi\nhi\nfifo", b.run(t, `set -e; mkdir -p /mnt/data/m/d; cd /mnt/data/m
		echo hi >e; mv e f; ln f g; ln -s ../f d/l; chmod 4750 f; touch -d @86400 f; sync f .
		stat -c '%u:%g %h %Y %a' g; readlink d/l; cat d/l; exec 3<g; rm f g; cat <&3; mkfifo p; stat -c %F p`))
	b.runAsRoot(t, `cd /mnt/data/m; echo secret >own; chown 7:8 own; chmod 600 own; cp /usr/bin/id .; chmod 4755 id`)
	require.Equal(t, "1000", b.run(t, `! cat /mnt/data/m/own && ! chmod 666 /mnt/data/m/own && /mnt/data/m/id -u`))
	b.run(t, `cd /mnt/data/m; [ -L d/l ] && chmod 600 d && ! [ -L d/l ] && chmod 700 d && [ -L d/l ]`)
	b.requireFailure(t, "mknod /mnt/data/m/disk b 8 0", "Operation not permitted")
	b.requireFailure(t, "rmdir /mnt/data/m/d", "Directory not empty")
	own, err := host.Volumes().StatEntry(t.Context(), &agentv1.StatEntryRequest{At: &agentv1.VolumePath{VolumeId: v.VolumeId, Epoch: v.Epoch, Path: []byte("m/own")}})
	require.NoError(t, err)
	require.Equal(t, []uint32{7, 8, 0o600}, []uint32{own.GetUid(), own.GetGid(), own.GetMode()})
}

// The daemon stands still while such a command starts.
func programsRunFromAVolume(t *testing.T, b *box, _ testVolume) {
	b.run(t, "cp /usr/bin/pwd /mnt/data/pwd")
	result := b.execWith(t, "", func(request *guestv1.ExecRequest) {
		request.Command.Argv, request.Command.Cwd = []string{"/mnt/data/pwd"}, "/mnt/the view"
	})
	require.Equal(t, "/mnt/the view\n", string(result.GetStdout()), string(result.GetStderr()))
}

func sharedMappingsAreHonest(t *testing.T, b *box, v testVolume, runtime driver.Info) {
	v.write(t, "mapped", "old")
	result := b.exec(t, `perl -e 'open F, "+</mnt/data/mapped" or die; $at = syscall(9, 0, 3, 3, 1, fileno F, 0); die "$!" if $at == -1;
		syscall(0, 0, $at, 3) == 3 && syscall(26, $at, 3, 4) == 0 or die "$!"' <<<new`)
	if runtime.Isolation == driver.UserspaceKernel {
		require.Contains(t, string(result.GetStderr()), "No such device")
	} else {
		require.Equal(t, "new", v.read(t, "mapped"), string(result.GetStderr()))
	}
}

func aReadOnlyMountStaysSo(t *testing.T, b *box, v testVolume) {
	v.write(t, "kept", "kept")
	b.requireFailure(t, `echo >"/mnt/the view/new"`, "Read-only file system")
	b.runAsRoot(t, mountCall(`"", "/mnt/the view", "", 32, ""`)+"; grep 'view fuse rw' /proc/mounts")
	for _, change := range []string{"echo >new", "echo >>kept", "rm kept", "chmod 0 kept"} {
		b.requireFailure(t, `cd "/mnt/the view"; `+change, "Read-only file system")
	}
	require.Equal(t, "kept", v.read(t, "kept"))
}

func volumeLimitsHold(t *testing.T, b *box, v testVolume) {
	const full = "No space left on device"
	require.Equal(t, "256 4096 4", b.run(t, "stat -f -c '%b %S %c' /mnt/small"))
	b.requireFailure(t, "head -c 2M /dev/zero >/mnt/small/a", full)
	b.requireFailure(t, "truncate -s 1T /mnt/small/a", full)
	b.requireFailure(t, "cd /mnt/small; : >b; : >c; : >d; : >e", full)
	requireProblem(t, problem.DiskFull, b.write(t.Context(), "/mnt/small/f", "more"))
	b.run(t, "rm /mnt/small/*; head -c 1M /dev/zero >/mnt/small/whole")
	status := v.open(t)
	require.Equal(t, []uint64{1 << 20, 1}, []uint64{status.GetUsedBytes(), status.GetEntries()})
}

func aBrokenMountComesBack(t *testing.T, b *box, v testVolume) {
	v.write(t, "back", "")
	// The agent comes back later each time, until a call is waiting on the new mount before its pump has started.
	for range 7 {
		b.runAsRoot(t, `pumps=$(pgrep -f '^glovebox-guest volume'); kill -KILL $pumps
			while pgrep -f '^glovebox-guest volume' | grep -qxF "$pumps"; do :; done
			until [ -e /mnt/data/back -a -e "/mnt/the view/back" -a -e /mnt/small/whole ]; do :; done`)
	}
}

func toolsWorkInAVolume(t *testing.T, b *box, v testVolume) {
	require.Equal(t, "one\ntwo", b.run(t, `set -e; cd /mnt/data; git init -q repo; cd repo; git config user.name a; git config user.email a@example.com
		echo one >f; git add f; git commit -qm 1; echo two >>f; git commit -qam 2; git gc -q; git fsck; git clone -q . ../copy; cat ../copy/f`))
	v.write(t, "use.py", `
import _bz2, os, sqlite3, tempfile
print(os.path.dirname(_bz2.__file__))
with sqlite3.connect("db") as db:
    db.execute("create table t (n)")
    db.executemany("insert into t values (?)", [(n,) for n in range(5000)])
db = sqlite3.connect("db")
db.executescript("pragma locking_mode = exclusive; pragma journal_mode = wal; delete from t where n >= 100")
print(*db.execute("select count(*) from t").fetchone(), *db.execute("pragma integrity_check").fetchone())
with tempfile.TemporaryFile(dir=".") as scratch:
    scratch.write(b"x"), scratch.seek(0), print(scratch.read().decode())
`)
	require.Equal(t, "/mnt/data\n100 ok\nx", b.run(t, "cd /mnt/data && cp /usr/lib/python3*/lib-dynload/_bz2.* . && python3 -S use.py"))
}

func pipInstallsIntoAVolume(t *testing.T, b *box, v testVolume) {
	v.write(t, "pack.py", `
import zipfile
with zipfile.ZipFile("tiny-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("tiny.py", "print('installed')")
    wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("tiny-1.dist-info/RECORD", "")
`)
	require.Equal(t, "installed", b.run(t, `set -e; cd /mnt/data; python3 pack.py
		pip install -q --no-index --target site tiny-1-py3-none-any.whl; cd site; python3 -c 'import tiny'`))
}

func TestAPoolsMachineGetsAVolumeUnderAFilesystemPolicy(t *testing.T) {
	eachOwnKernel(t, func(t *testing.T, runtime driver.Info) {
		if !affords(runtime) {
			return
		}
		v := newVolume(t, 1, 10)
		setPool(t, newSpec(runtime), 1, ampleRoom)
		awaitStandbys(t, 1)
		b := start(t, runtime, v.at("/srv/new/data", false), withFilesystem(&guestv1.FilesystemPolicy{ReadOnlyRoot: true, NoRoot: true}))
		require.EqualValues(t, 1, host.Pools()[0].Taken)
		b.run(t, "echo written >/srv/new/data/file && ! touch /srv/new/other")
		require.Equal(t, "written\n", v.read(t, "file"))
	})
}

func TestAMountThatCannotBeMadeFailsTheStart(t *testing.T) {
	runtime := anyRuntime(t)
	v, absent := newVolume(t, 1, 10), testVolume{&agentv1.OpenVolumeRequest{VolumeId: ids.New()}}
	for reason, mount := range map[string]func(*agentv1.Spec){
		`"bin" is a file or a symbolic link`: v.at("/bin/data", false),
		"needs /proc as it is":               v.at("/proc/data", false),
		"is not on the sandbox's host":       absent.at("/mnt/data", false),
	} {
		b, status := tryRestore(t, newSpec(runtime, mount), "", false)
		require.Equal(t, agentv1.State_STATE_FAILED, status.GetState())
		require.Contains(t, status.GetProblem().GetDetail(), reason)
		b.requireNothingRuns(t)
	}
	require.False(t, v.open(t).GetMounted())
}
