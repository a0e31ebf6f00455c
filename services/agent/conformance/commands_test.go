package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// behaviour is a named test that leaves its sandbox fit for the next.
type behaviour struct {
	name string
	test func(t *testing.T, b *box)
}

// inOneSandbox shares a sandbox of each runtime between behaviours, since emulation makes a fresh one slow.
func inOneSandbox(t *testing.T, behaviours []behaviour) {
	t.Helper()
	eachRuntime(t, inTurn(behaviours))
}

func inTurn(behaviours []behaviour) func(*testing.T, driver.Info) {
	return func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		for _, each := range behaviours {
			t.Run(each.name, func(t *testing.T) { each.test(t, b) })
		}
	}
}

func (b *box) execWith(t *testing.T, shell string, change func(*guestv1.ExecRequest)) *guestv1.ExecResponse {
	t.Helper()
	request := execRequest(shell)
	change(request)
	result, err := b.processes.Exec(t.Context(), request)
	require.NoError(t, err, shell)
	return result
}

// waitUntil returns once a shell condition holds in the sandbox.
func (b *box) waitUntil(t *testing.T, condition string) {
	t.Helper()
	b.run(t, "until "+condition+"; do sleep 0.05; done")
}

// sleepers counts the live processes that run "sleep" with the given argument.
func (b *box) sleepers(t *testing.T, argument string) string {
	t.Helper()
	return b.run(t, "pgrep -cfx 'sleep "+argument+"' || true")
}

func TestCommands(t *testing.T) {
	inOneSandbox(t, []behaviour{
		{"exit and streams", commandsReportExitAndStreams},
		{"standard input", commandsReadInput},
		{"timeout", timeoutsRemoveEveryDescendant},
		{"background children", backgroundChildrenOutliveTheirCommand},
		{"endless output", endlessOutputIsTruncated},
		{"environment", commandsGetDefaultsAndOverrides},
		{"accounts", commandsRunAsAnyAccount},
		{"bad input", badCommandsAreRefused},
		{"repeated id", aRepeatedExecRunsOnce},
		{"concurrency", concurrentCommandsKeepTheirOutput},
		{"changes", commandsListTheirChanges},
		{"init", theDaemonIsASoundInit},
		{"tracing", aChildThatAsksToBeTracedRunsOn},
		{"bare image", commandsNeedNoBashOrPasswd}, // Last, since it removes them.
	})
}

func commandsReportExitAndStreams(t *testing.T, b *box) {
	result := b.exec(t, `printf 'out\0\377' >/dev/stdout; echo err >/dev/stderr; [[ -n $BASH ]] && ! shopt -q login_shell && exit 3`)
	assert.EqualValues(t, 3, result.GetExit().GetCode())
	assert.Equal(t, "out\x00\xff", string(result.GetStdout()))
	assert.Equal(t, "err\n", string(result.GetStderr()))
	assert.False(t, result.GetTruncated() || result.GetExit().GetTimedOut() || result.GetExit().GetOomKilled())

	exit := b.exec(t, "kill -TERM $$").GetExit()
	assert.EqualValues(t, 143, exit.GetCode())
	assert.Equal(t, "SIGTERM", exit.GetSignal())

	result = b.execWith(t, "", func(r *guestv1.ExecRequest) { r.Command.Argv = []string{"printf", "%s|", "$HOME; *", ""} })
	assert.Equal(t, "$HOME; *||", string(result.GetStdout()))
}

func commandsReadInput(t *testing.T, b *box) {
	assert.Empty(t, b.run(t, "cat"))

	input := func(r *guestv1.ExecRequest) { r.Stdin = []byte(strings.Repeat("0123456789", 70_000)) }
	assert.Equal(t, strings.Repeat("0123456789", 70_000), string(b.execWith(t, "cat /dev/stdin", input).GetStdout()))
	assert.Zero(t, b.execWith(t, "true", input).GetExit().GetCode(), "a command need not read its input")
}

func timeoutsRemoveEveryDescendant(t *testing.T, b *box) {
	result := b.execWith(t, "echo begun; setsid sleep 901 & sleep 901 & wait", func(r *guestv1.ExecRequest) { r.Command.TimeoutMs = 2000 })
	assert.True(t, result.GetExit().GetTimedOut())
	assert.Equal(t, "SIGKILL", result.GetExit().GetSignal())
	assert.GreaterOrEqual(t, result.GetExit().GetDurationMs(), uint64(2000))
	assert.Equal(t, "0", b.sleepers(t, "901"))
}

func backgroundChildrenOutliveTheirCommand(t *testing.T, b *box) {
	result := b.exec(t, "sleep 902 & head -c 300000 /dev/zero")
	assert.False(t, result.GetExit().GetTimedOut())
	assert.Len(t, result.GetStdout(), 300_000)
	b.waitUntil(t, "pkill -fx 'sleep 902'")

	// The child writes more than a pipe holds after its command has ended.
	b.run(t, "mkfifo /tmp/go; (read </tmp/go; head -c 500000 /dev/zero && touch /tmp/drained) &")
	b.run(t, "echo >/tmp/go")
	b.waitUntil(t, "[ -e /tmp/drained ]")

	assert.Contains(t, string(b.exec(t, "yes >&2 & echo own").GetStdout()), "own")
	b.waitUntil(t, "pkill -x yes")
}

func endlessOutputIsTruncated(t *testing.T, b *box) {
	result := b.execWith(t, "echo note >&2; yes | head -c 20000000", func(r *guestv1.ExecRequest) { r.MaxOutputBytes = 1000 })
	assert.Zero(t, result.GetExit().GetCode())
	assert.True(t, result.GetTruncated())
	assert.Equal(t, strings.Repeat("y\n", 500), string(result.GetStdout()))
	assert.Equal(t, "note\n", string(result.GetStderr()))

	assert.True(t, b.execWith(t, "yes", func(r *guestv1.ExecRequest) { r.Command.TimeoutMs = 500 }).GetExit().GetTimedOut())
}

func commandsGetDefaultsAndOverrides(t *testing.T, b *box) {
	assert.Equal(t, fmt.Sprintf("user /home/user /home/user user user C.UTF-8 %s %[1]s", b.id),
		b.run(t, "echo $(id -un) $PWD $HOME $USER $LOGNAME $LANG $GLOVEBOX_SANDBOX_ID $HOSTNAME"))

	b.run(t, `mkdir -p tools; printf '#!/bin/sh\necho "$PWD $LANG $NOTE"' >tools/mine; chmod +x tools/mine`)
	result := b.execWith(t, "", func(r *guestv1.ExecRequest) {
		r.Command.Argv, r.Command.Cwd = []string{"mine"}, "tools"
		r.Command.Env = map[string]string{"PATH": "/home/user/tools", "LANG": "C", "NOTE": "a=b\n$c"}
	})
	assert.Equal(t, "/home/user/tools C a=b\n$c\n", string(result.GetStdout()))
}

func commandsRunAsAnyAccount(t *testing.T, b *box) {
	b.run(t, `sudo sh -c 'echo crew:x:4000:user >>/etc/group'`)
	for user, want := range map[string]string{
		"root":      "0 0 /root",
		"user":      "1000 1000 4000 /home/user",
		"1000:crew": "1000 4000 /home/user",
		"1234:5678": "1234 5678 /",
	} {
		result := b.execWith(t, "echo $(id -u) $(id -G) $HOME", func(r *guestv1.ExecRequest) { r.Command.User, r.Command.Cwd = user, "/" })
		assert.Equal(t, want+"\n", string(result.GetStdout()), user)
	}
}

func badCommandsAreRefused(t *testing.T, b *box) {
	b.run(t, "echo text >/tmp/not-a-program; chmod +x /tmp/not-a-program")
	for _, test := range []struct {
		command *guestv1.Command
		code    problem.Code
		cause   string
	}{
		{&guestv1.Command{}, problem.InvalidRequest, "argv"},
		{&guestv1.Command{Shell: "true", Argv: []string{"true"}}, problem.InvalidRequest, "not both"},
		{&guestv1.Command{Argv: []string{"no-such-program"}}, problem.InvalidRequest, "no-such-program"},
		{&guestv1.Command{Argv: []string{"/no/such/program"}}, problem.InvalidRequest, "/no/such/program"},
		{&guestv1.Command{Argv: []string{"/tmp/not-a-program"}}, problem.InvalidRequest, "#!"},
		{&guestv1.Command{Argv: []string{"/etc/passwd"}}, problem.PermissionDenied, "/etc/passwd"},
		{&guestv1.Command{Shell: "true", Cwd: "/no/such/dir"}, problem.InvalidRequest, "/no/such/dir"},
		{&guestv1.Command{Shell: "true", Cwd: "/root"}, problem.PermissionDenied, "/root"},
		{&guestv1.Command{Shell: "true", User: "no-such-user"}, problem.InvalidRequest, "no-such-user"},
		{&guestv1.Command{Shell: "echo \x00"}, problem.InvalidRequest, "NUL"},
		{&guestv1.Command{Shell: "true", Env: map[string]string{"A=B": ""}}, problem.InvalidRequest, "A=B"},
		{&guestv1.Command{Argv: []string{"echo", strings.Repeat("x", 200_000)}}, problem.InvalidRequest, "too long"},
		{&guestv1.Command{Argv: append([]string{"echo"}, strings.Fields(strings.Repeat(strings.Repeat("x", 100_000)+" ", 30))...)}, problem.InvalidRequest, "too long"},
	} {
		_, err := b.processes.Exec(t.Context(), &guestv1.ExecRequest{Id: ids.New(), Command: test.command})
		assert.ErrorContains(t, err, test.cause)
		requireProblem(t, test.code, err)
	}
}

func aRepeatedExecRunsOnce(t *testing.T, b *box) {
	request := execRequest("echo ran >>/tmp/runs; until [ -e /tmp/finish ]; do sleep 0.05; done; cat /tmp/runs")
	request.Remember = true
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() {
		_, err := b.processes.Exec(ctx, request)
		left <- err
	}()
	b.waitUntil(t, "[ -e /tmp/runs ]")
	leave()
	require.Error(t, <-left)

	b.run(t, "touch /tmp/finish")
	for range 2 {
		result, err := b.processes.Exec(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, "ran\n", string(result.GetStdout()))
	}
}

func concurrentCommandsKeepTheirOutput(t *testing.T, b *box) {
	var commands sync.WaitGroup
	for i := range 20 {
		commands.Go(func() {
			result, err := b.processes.Exec(t.Context(), execRequest(fmt.Sprintf("echo %d; exit %[1]d", i)))
			if assert.NoError(t, err) {
				assert.Equal(t, fmt.Sprintln(i), string(result.GetStdout()))
				assert.EqualValues(t, i, result.GetExit().GetCode())
			}
		})
	}
	commands.Wait()
}

func commandsListTheirChanges(t *testing.T, b *box) {
	b.run(t, "mkdir tracked; cd tracked; echo 1 | tee edited read removed")
	result := b.execWith(t, "cd tracked; echo 2 >edited; cat read; rm removed; mkdir new; touch new/file /tmp/made /dev/shm/passing; sudo rm /etc/debian_version",
		func(r *guestv1.ExecRequest) { r.TrackChanges = true })
	var changes []string
	for _, change := range result.GetChanges() {
		changes = append(changes, fmt.Sprintf("%s %s", change.GetKind(), change.GetPath()))
	}
	assert.Equal(t, []string{
		"KIND_DELETED /etc/debian_version",
		"KIND_MODIFIED /home/user/tracked/edited",
		"KIND_CREATED /home/user/tracked/new",
		"KIND_CREATED /home/user/tracked/new/file",
		"KIND_DELETED /home/user/tracked/removed",
		"KIND_CREATED /tmp/made",
	}, changes)
	assert.False(t, result.GetChangesTruncated())
}

func theDaemonIsASoundInit(t *testing.T, b *box) {
	b.run(t, `sudo bash -c 'for signal in {1..31}; do kill -$signal 1; done; true'`)
	assert.Equal(t, "0000000000000000\n0000000000000000\n65536\n0\n0 1 2 3",
		b.run(t, `grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2; ulimit -n; cat /proc/self/oom_score_adj; echo $(ls /proc/self/fd)`),
		"commands inherit nothing of the daemon's")

	for _, address := range []string{"127.0.0.1", guestlink.GuestIP} {
		result := b.exec(t, fmt.Sprintf(`exec 3<>/dev/tcp/%s/%s && printf 'GET /file?path=/etc/shadow&user=root HTTP/1.0\r\n\r\n' >&3 && cat <&3`,
			address, guestlink.Port))
		assert.Empty(t, result.GetStdout(), "the daemon must not serve the sandbox itself")
	}

	b.run(t, "(sleep 0.1 &); true")
	// Only the polling command's own cgroup is left, and no zombie orphan.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, "1 0", b.run(t, `sleep 0.3; echo $(ls -d /sys/fs/cgroup/commands/*/ | wc -l) $(ps -o stat= --ppid 1 | grep -c Z)`))
	}, patience, 10*time.Millisecond)
}

func aChildThatAsksToBeTracedRunsOn(t *testing.T, b *box) {
	const script = `
import ctypes, os, signal, time
def be_traced(name):
    signal.signal(signal.SIGUSR1, lambda *_: print(name, flush=True))
    assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0
    os.kill(os.getpid(), signal.SIGUSR1)
for _ in range(3):
    be_traced("command")
ended, held = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        while os.getppid() != 1:
            time.sleep(0.01)
        be_traced("orphan")
    os._exit(0)
os.close(held)
os.read(ended, 1)
assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0
os.execv("/bin/echo", ["echo", "exec"])`
	assert.Equal(t, "command command command orphan exec", strings.Join(strings.Fields(b.run(t, "exec python3 -c '"+script+"'")), " "))
}

func commandsNeedNoBashOrPasswd(t *testing.T, b *box) {
	b.run(t, "sudo rm /usr/bin/bash /etc/passwd /etc/group")
	result := b.execWith(t, "echo $0 $USER $HOME", func(r *guestv1.ExecRequest) { r.Command.User = "root" })
	assert.Equal(t, "sh root /root\n", string(result.GetStdout()))
}
