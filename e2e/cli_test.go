package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// cliUser runs bin/glovebox as a new tenant, in a folder of its own.
type cliUser struct {
	tenant       *harness.Client
	program, dir string
	env          []string
}

type cliResult struct {
	stdout, stderr string
	code           int
}

func newCLIUser(t *testing.T) *cliUser {
	stack := harness.Shared(t)
	tenant := stack.NewTenant(t)
	t.Cleanup(func() { stack.DeleteTenant(t, tenant) })
	return cliUserOf(t, stack, tenant)
}

func cliUserOf(t *testing.T, stack *harness.Stack, tenant *harness.Client) *cliUser {
	program, err := harness.Bin("glovebox")
	require.NoError(t, err)
	return &cliUser{tenant: tenant, program: program, dir: t.TempDir(), env: []string{
		"GLOVEBOX_URL=" + tenant.URL, "GLOVEBOX_API_KEY=" + tenant.Key, "GLOVEBOX_ADMIN_KEY=" + stack.Admin.Key,
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
	}}
}

// with returns the same user with another credential.
func (u cliUser) with(key string) *cliUser {
	u.env = append(u.env[:len(u.env):len(u.env)], "GLOVEBOX_API_KEY="+key)
	return &u
}

func (u *cliUser) command(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(patient(t), u.program, args...)
	command.Dir, command.Env = u.dir, u.env
	return command
}

func (u *cliUser) feed(t *testing.T, input string, args ...string) cliResult {
	t.Helper()
	command := u.command(t, args...)
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	require.NoError(t, command.Start())
	code := exitCodeOf(t, command)
	return cliResult{stdout.String(), stderr.String(), code}
}

func exitCodeOf(t *testing.T, command *exec.Cmd) int {
	t.Helper()
	if err := command.Wait(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return command.ProcessState.ExitCode()
}

// ok returns the output of a command that must succeed, without its last line feed.
func (u *cliUser) ok(t *testing.T, args ...string) string {
	t.Helper()
	result := u.feed(t, "", args...)
	require.Zero(t, result.code, "%q: %s", args, result.stderr)
	return strings.TrimSuffix(result.stdout, "\n")
}

func (u *cliUser) fails(t *testing.T, code int, message string, args ...string) {
	t.Helper()
	result := u.feed(t, "", args...)
	assert.Equal(t, code, result.code, "%q: %s", args, result.stderr)
	assert.Contains(t, result.stderr, message)
}

func (u *cliUser) json(t *testing.T, into any, args ...string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(u.ok(t, append([]string{"--json"}, args...)...)), into))
}

func (u *cliUser) start(t *testing.T, args ...string) (*exec.Cmd, io.ReadCloser) {
	command := u.command(t, args...)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() }) // It has usually ended.
	return command, output
}

func (u *cliUser) write(t *testing.T, name, contents string) {
	path := filepath.Join(u.dir, name)
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(contents), 0o644)))
}

func (u *cliUser) shell(t *testing.T, script string) string {
	t.Helper()
	return runScript(t, u.dir, u.env, script)
}

func TestCLIRun(t *testing.T) {
	t.Parallel()
	user := newCLIUser(t)
	run := func(args ...string) []string { return append([]string{"run", "--runtime", "gvisor"}, args...) }
	for name, test := range map[string]func(*testing.T){
		"input, output and exit code": func(t *testing.T) {
			user.write(t, ".env", "\ufeff# From Windows.\r\nexport A=\"one two\"\r\nB=file\r\n")
			input := strings.Repeat("\x00\xffbinary\n", 300_000)
			result := user.feed(t, input, run("--env-file", ".env", "-e", "B=flag", "sh", "-c", `cat; echo "$A,$B" >&2; exit 7`)...)
			assert.True(t, result.stdout == input, "%d bytes of %d", len(result.stdout), len(input))
			assert.Equal(t, "one two,flag\n", result.stderr)
			assert.Equal(t, 7, result.code)
		},
		"a signal, after a renewal of its lifetime": func(t *testing.T) {
			command, output := user.start(t, run("--lifetime", "8s", "sh", "-c", "trap 'echo caught; exit 9' INT; echo ready; sleep 999")...)
			readThrough(t, output, "ready\n")
			harness.Eventually(t, func() error {
				if user.ok(t, "audit", "ls", "-q", "--action", "sandbox.update") == "" {
					return errors.New("the lifetime has not been renewed")
				}
				return nil
			})
			require.NoError(t, command.Process.Signal(syscall.SIGINT))
			readThrough(t, output, "caught\n")
			assert.Equal(t, 9, exitCodeOf(t, command))
		},
		"a reader that leaves": func(t *testing.T) {
			command, output := user.start(t, run("yes")...)
			readThrough(t, output, "y\n")
			require.NoError(t, output.Close())
			assert.Equal(t, 128+int(syscall.SIGPIPE), exitCodeOf(t, command))
		},
		"a signal while the sandbox is made": func(t *testing.T) {
			proxy, made, signalled := newLossyProxy(t, user.tenant), make(chan struct{}), make(chan struct{})
			proxy.plan(t, "/sandboxes", func(*http.Response) error {
				close(made)
				<-signalled
				return nil
			})
			command := user.command(t, append([]string{"--url", proxy.client.URL()}, run("sleep", "999")...)...)
			stderr, err := command.StderrPipe()
			require.NoError(t, errors.Join(err, command.Start()))
			func() {
				defer close(signalled)
				<-made
				require.NoError(t, command.Process.Signal(syscall.SIGTERM))
				readThrough(t, stderr, "waiting for the sandbox")
			}()
			assert.Equal(t, 128+int(syscall.SIGTERM), exitCodeOf(t, command))
		},
		"no such program": func(t *testing.T) { user.fails(t, 125, `no program "nosuch"`, run("nosuch")...) },
	} {
		t.Run(name, func(t *testing.T) {
			test(t)
			assert.Empty(t, user.ok(t, "ls", "-q"), "the sandbox is left")
		})
	}
}

func TestCLISandboxes(t *testing.T) {
	t.Parallel()
	user := newCLIUser(t)
	const label = "a\x1b]0;title\a\nb"
	id := user.ok(t, "create", "--runtime", "gvisor", "--memory", "256M", "-l", "job="+label)

	t.Run("tables, JSON and completion", func(t *testing.T) {
		assert.Regexp(t, `^ID +STATE .*\n`+id+` +running +base +gvisor .* job=a\\x1b\]0;title\\a\\nb +-$`, user.ok(t, "ls"))
		var listed []harness.Sandbox
		user.json(t, &listed, "ls", "--state", "running", "-l", "job="+label)
		require.Len(t, listed, 1)
		assert.Equal(t, label, listed[0].Labels["job"])
		assert.Equal(t, 256, listed[0].MemoryMiB)
		assert.Equal(t, "[]", user.ok(t, "ls", "--json", "--state", "paused"))
		assert.Equal(t, id+"\n:4", user.ok(t, "__complete", "exec", id[:2]))
		assert.Equal(t, id+":\n:2", user.ok(t, "__complete", "cp", id[:2]))
		for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
			assert.Contains(t, user.ok(t, "completion", shell), "__complete")
		}
	})

	t.Run("mistakes", func(t *testing.T) {
		user.fails(t, 2, "SANDBOX is missing", "rm")
		user.fails(t, 2, `unknown command "lsit"`, "secrets", "lsit")
		user.fails(t, 2, "whole seconds", "create", "--lifetime", "soon")
		user.fails(t, 125, "COMMAND is missing", "exec", id, "--")
		user.fails(t, 125, "needs a terminal", "shell", id)
		user.fails(t, 1, "(not_found)", "inspect", "nosuch")
		user.with("wrong").fails(t, 1, "(unauthenticated)", "ls")
		user.with("").fails(t, 1, "GLOVEBOX_API_KEY is not set", "ls")
	})

	t.Run("exec", func(t *testing.T) {
		assert.Equal(t, "root /tmp -u", user.ok(t, "exec", "-u", "root", id, "-w", "/tmp", "--", "sh", "-c", `echo $(id -un) $PWD "$0"`, "-u"))
		assert.Equal(t, "--json", user.ok(t, "exec", id, "echo", "--json"))
		var result harness.ExecResult
		user.json(t, &result, "exec", id, "echo", "hello")
		assert.Equal(t, "hello\n", result.Stdout)
		user.fails(t, 124, "timed out", "exec", "--timeout", "1", id, "sleep", "999")
		user.fails(t, 3, "undone", "exec", "--transactional", id, "sh", "-c", "touch new; exit 3")
		user.fails(t, 1, "", "exec", id, "test", "-e", "new")

		command, output := user.start(t, "exec", id, "sh", "-c", "trap 'echo ignored' INT; echo $$ > pid; echo ready; while :; do sleep 0.05; done")
		for _, answer := range []string{"ready\n", "ignored\n", "ignored\n"} {
			readThrough(t, output, answer)
			require.NoError(t, command.Process.Signal(syscall.SIGINT))
		}
		assert.Equal(t, 130, exitCodeOf(t, command))
		user.ok(t, "exec", id, "sh", "-c", "while kill -0 $(cat pid); do sleep 0.02; done")
	})

	t.Run("cp", func(t *testing.T) { testCLICopy(t, user, id) })
	t.Run("port-forward", func(t *testing.T) { testCLIPortForward(t, user, id) })
	t.Run("shell", func(t *testing.T) { testCLIShell(t, user, id) })

	t.Run("snapshots, forks and pauses", func(t *testing.T) {
		user.ok(t, "exec", id, "sh", "-c", "echo saved > note")
		snapshot := user.ok(t, "snapshot", id, "--name", "before")
		user.ok(t, "exec", id, "rm", "note")
		user.ok(t, "rollback", id, snapshot)
		assert.Equal(t, snapshot, user.ok(t, "snapshots", "ls", "-q", id, "--name", "before"))
		user.ok(t, "snapshots", "rm", snapshot)
		forks := strings.Fields(user.ok(t, "fork", id, "-n", "2", "-l", "role=child"))
		assert.ElementsMatch(t, forks, strings.Fields(user.ok(t, "ls", "-q", "-l", "role=child")))
		user.ok(t, "pause", forks[0])
		assert.Equal(t, forks[0], user.ok(t, "ls", "-q", "--state", "paused"))
		user.ok(t, "resume", forks[0])
		assert.Equal(t, "saved", user.ok(t, "exec", forks[0], "cat", "note"))
		result := user.feed(t, "", "rm", forks[0], "nosuch", forks[1])
		assert.Equal(t, fmt.Sprintln(forks[0])+fmt.Sprintln(forks[1]), result.stdout)
		assert.Equal(t, 1, result.code)
		assert.Equal(t, id, user.ok(t, "ls", "-q"))
	})
}
