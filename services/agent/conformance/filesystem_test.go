package conformance

import (
	"archive/tar"
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func withFilesystem(policy *guestv1.FilesystemPolicy) func(*agentv1.Spec) {
	return func(spec *agentv1.Spec) { spec.Policy = &agentv1.Policy{Filesystem: policy} }
}

func asRoot(request *guestv1.ExecRequest) { request.Command.User = "root" }

// allFail runs each line as the given user, and expects none to succeed.
func (b *box) allFail(t *testing.T, user string, lines ...string) {
	t.Helper()
	script := ""
	for _, line := range lines {
		script += "if (" + line + ") >/dev/null 2>&1; then echo '" + strings.ReplaceAll(line, "'", "") + "'; elif [ $? = 127 ]; then echo missing; fi\n"
	}
	result := b.execWith(t, script, func(r *guestv1.ExecRequest) { r.Command.User = user })
	assert.Empty(t, string(result.GetStdout())+string(result.GetStderr()))
}

func (b *box) requireReadOnly(t *testing.T) {
	t.Helper()
	b.allFail(t, "root", "touch /etc/new", "rm /etc/profile", "mkdir /new", "touch /var/tmp/new")
	require.Equal(t, b.id, b.run(t, "touch ~/new /data/made/new /dev/shm/new; cat /etc/hostname"))
}

// mountCall is mount(2), since the base template has no program for it.
func mountCall(arguments string) string {
	return `perl -e 'my @a = (` + arguments + `); exit(syscall(165, @a) != 0)'`
}

var readOnlyRoot = &guestv1.FilesystemPolicy{ReadOnlyRoot: true, Writable: []string{"/home/user", "/tmp", "/data/made", "/lib/with space", "/var/run/app"}}

func TestAReadOnlyRoot(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime, withFilesystem(readOnlyRoot))
		b.requireReadOnly(t)
		require.Equal(t, "0", b.run(t, "touch '/usr/lib/with space/new' /run/app/new; sudo chown 7 /tmp/. && sudo id -u"))

		t.Run("root has no way round it", func(t *testing.T) {
			b.allFail(t, "root",
				mountCall(`"", "/", "", 4128, ""`), mountCall(`"none", "/etc", "tmpfs", 0, ""`),
				"unshare -m true", "unshare -Urm "+mountCall(`"", "/", "", 4128, ""`),
				"find /dev -type b | grep .", "mknod /tmp/disk b 254 0", "ln /etc/profile /tmp/link",
				"ls /proc/1/root/", "readlink /proc/1/fd/0", "exec 3<>/proc/1/mem", `perl -e 'exit(syscall(101, 16, 1, 0, 0) != 0)'`,
				"test -w /proc/sys/kernel/hostname", "test -w /proc/sys/kernel/core_pattern", "test -w /sys/kernel",
				"ip link set lo mtu 1500")
			if runtime.Runtime == "qemu" {
				assert.Empty(t, b.run(t, "cat /proc/sys/kernel/modprobe"))
			}
		})

		t.Run("file requests obey it", func(t *testing.T) {
			var archive bytes.Buffer
			require.NoError(t, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "new", Mode: 0o644}))
			b.run(t, "ln -s /proc/self/root/etc aimed")
			for _, folder := range []string{"/etc", "aimed", "/proc/1/root/etc"} {
				for route, path := range map[string]string{guestlink.FilePath: folder + "/new", guestlink.ArchivePath: folder} {
					_, err := b.send(t.Context(), http.MethodPut, route, url.Values{"path": {path}, "user": {"root"}}, nil, bytes.NewReader(archive.Bytes()))
					requireProblem(t, problem.PermissionDenied, err)
				}
			}
			_, err := b.files.Remove(t.Context(), &guestv1.RemoveRequest{Path: []byte("/etc/profile"), User: "root"})
			requireProblem(t, problem.PermissionDenied, err)
			require.NoError(t, b.write(t.Context(), "/data/made/kept", "kept"))
		})

		t.Run("it outlasts every change of state", func(t *testing.T) {
			b.startMemo(t, "alive", 0)
			dry, err := b.transactions.Transact(t.Context(), &agentv1.TransactRequest{Exec: execRequest("echo lost >/data/made/kept"), DryRun: true})
			require.NoError(t, err)
			require.Len(t, dry.GetExec().GetChanges(), 1)
			assert.Equal(t, "/data/made/kept", string(dry.GetExec().GetChanges()[0].GetPath()))
			b.requireReadOnly(t)

			snapshot := b.snapshot(t)
			b.pause(t)
			b.resume(t)
			b.requireReadOnly(t)
			status, err := b.tryRollback(t, snapshot)
			requireState(t, agentv1.State_STATE_RUNNING, status, err)
			children, fork := b.unborn(t, 1)
			fork.Policy = b.spec.GetPolicy()
			_, err = host.Fork(t.Context(), fork)
			require.NoError(t, err)
			assert.Equal(t, "alive", children[0].memo(t, ""))
			for _, each := range []*box{b, children[0], restore(t, b.spec, snapshot, true)} {
				each.requireReadOnly(t)
				assert.Equal(t, "kept", each.mustRead(t, "/data/made/kept"))
			}
		})
	})
}

// eachOwnKernel leaves out runc, where forbidding user namespaces would change the host.
func eachOwnKernel(t *testing.T, test func(t *testing.T, runtime driver.Info)) {
	t.Helper()
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if runtime.Runtime != kata.RuncRuntime {
			test(t, runtime)
		}
	})
}

func TestATighterPolicyEndsWhatRanBeforeAndLeavesNoWayToRoot(t *testing.T) {
	eachOwnKernel(t, func(t *testing.T, runtime driver.Info) {
		loose := start(t, runtime)
		prepared := loose.execWith(t, `set -e; cp /usr/bin/id setid; chmod 4755 setid; cp /usr/bin/cat capable; setcap cap_dac_override+ep capable
			mkdir /second; `+mountCall(`"/", "/second", "", 4096, ""`)+`
			setsid sleep 987 >>/var/log/held 2>&1 &`, asRoot)
		require.Zero(t, prepared.GetExit().GetCode(), string(prepared.GetStderr()))
		ways := []string{"sudo -n true", "./setid -u | grep -x 0", "./capable /etc/shadow", "unshare -Ur true"}
		loose.run(t, strings.Join(ways, " && "))
		snapshot := loose.snapshot(t)

		b := restore(t, newSpec(runtime, withFilesystem(readOnlyRoot)), snapshot, false)
		assert.Equal(t, "0", b.sleepers(t, "987"))
		b.requireReadOnly(t)
		b.allFail(t, "root", "touch /second/etc/new")

		// A running sandbox can be tightened too, and what the new policy leaves out stays in force.
		b.startJob(t, "sudo sleep 986")
		_, err := host.SetPolicy(t.Context(), &agentv1.SetPolicyRequest{
			SandboxId: b.id, Policy: &agentv1.Policy{Version: 1, Filesystem: &guestv1.FilesystemPolicy{NoRoot: true}},
		})
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			_, err := b.files.Stat(t.Context(), &guestv1.StatRequest{User: "root"})
			return problem.Is(err, problem.PermissionDenied)
		}, patience, 20*time.Millisecond)
		assert.Equal(t, "0", b.sleepers(t, "986"))
		if savesMemory(runtime) { // A boot from the disk knows the latest policy alone.
			b.pause(t)
			b.resume(t)
		}
		b.allFail(t, "", append(ways, "touch /var/tmp/new")...)

		for _, user := range []string{"root", "0", "000:1000", "root:user"} {
			command := &guestv1.Command{Shell: "true", User: user}
			_, err = b.processes.Exec(t.Context(), &guestv1.ExecRequest{Id: ids.New(), Command: command})
			requireProblem(t, problem.PermissionDenied, err)
			_, err = b.processes.Start(t.Context(), &guestv1.StartRequest{Id: ids.New(), Command: command, Terminal: &guestv1.TerminalSize{Cols: 80, Rows: 24}})
			requireProblem(t, problem.PermissionDenied, err)
			_, err = b.send(t.Context(), http.MethodGet, guestlink.FilePath, url.Values{"path": {"/etc/shadow"}, "user": {user}}, nil, nil)
			requireProblem(t, problem.PermissionDenied, err)
		}
		request := &agentv1.TransactRequest{Exec: execRequest("true")}
		asRoot(request.GetExec())
		_, err = b.transactions.Transact(t.Context(), request)
		requireProblem(t, problem.PermissionDenied, err)
		b.startJob(t, "sudo -n true || echo refused", inTerminal).attach(t, nil, true).until(t, "refused")
	})
}

func TestATemplateOfRootRunsAsAnotherUserWhereRootIsForbidden(t *testing.T) {
	image := bareImage(t, v1.Config{User: "root", Env: []string{"PATH=/opt"}})
	eachOwnKernel(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime, image, withFilesystem(&guestv1.FilesystemPolicy{NoRoot: true, ReadOnlyRoot: true, Writable: []string{"/out"}}))
		assert.Regexp(t, `Uid:\s+1000\s`, b.mustRead(t, b.inspectTool(t)+"status"))
		require.NoError(t, b.write(t.Context(), "/out/made", ""))
	})
}
