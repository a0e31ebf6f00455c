//go:build deploy

package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

const installPackage = "apt-get install --yes --reinstall --no-install-recommends /dist/*.deb 2>&1"

// machine is a throwaway system with systemd as its pid 1, from testdata/boot.sh.
type machine struct {
	dir, dist string
	// profile comes before each command.
	profile string
	script  *exec.Cmd
	power   io.Closer
	pid     string
}

func newMachine(t *testing.T) *machine {
	dist, err := harness.Bin("test-dist")
	require.NoError(t, err)
	require.DirExists(t, dist, "`make test-deploy` makes it")
	dir, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "glovebox-machine-")
	require.NoError(t, err)
	m := &machine{dir: dir, dist: dist}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := m.command("journalctl --lines 80; tail -n 20 /var/lib/glovebox-local/logs/*").CombinedOutput()
			t.Log(string(logs))
		}
		if m.script != nil {
			assert.NoError(t, errors.Join(m.power.Close(), m.script.Wait()))
		}
		assert.NoError(t, os.RemoveAll(dir))
	})
	m.boot(t)
	// The machine that runs the tests may have the package.
	m.run(t, "dpkg --purge glovebox")
	return m
}

func (m *machine) boot(t *testing.T) {
	script := exec.Command("testdata/boot.sh", m.dir, m.dist)
	// It cleans up at the end of its input, which a signal to the tests must not cut short.
	script.SysProcAttr, script.Stderr = &syscall.SysProcAttr{Setsid: true}, os.Stderr
	power, err := script.StdinPipe()
	require.NoError(t, err)
	output, err := script.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, script.Start())
	m.script, m.power, m.pid = script, power, ""
	_, err = fmt.Fscanln(output, &m.pid)
	require.NoError(t, err)
	m.await(t, "systemctl is-active multi-user.target", "active")
}

// reboot leaves nothing but the disk: no process, mount, cgroup or namespace.
func (m *machine) reboot(t *testing.T) {
	// A command inside might be ended by the shutdown that it asked for.
	const powerOff = syscall.Signal(38) // SIGRTMIN+4, as systemd reads it.
	pid, err := strconv.Atoi(m.pid)
	require.NoError(t, err)
	systemd, err := os.FindProcess(pid)
	require.NoError(t, err)
	m.run(t, "true") // The id is still the machine's.
	require.NoError(t, systemd.Signal(powerOff))
	err = m.script.Wait()
	m.script = nil
	require.NoError(t, err)
	require.NoDirExists(t, filepath.Join("/proc", m.pid))
	m.boot(t)
}

func (m *machine) command(script string) *exec.Cmd {
	// Should the machine have died, its id may by now be that of a process outside.
	const guard = "[[ $(</run/systemd/container) == glovebox-test ]] || exit 1\n"
	command := exec.Command("nsenter", "--all", "--target", m.pid, "bash", "-euo", "pipefail", "-c", guard+m.profile+"\n"+script)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=/root", "DEBIAN_FRONTEND=noninteractive"}
	return command
}

func (m *machine) run(t *testing.T, script string) string {
	t.Helper()
	return succeed(t, m.command(script))
}

// await repeats a script until it prints what is wanted.
func (m *machine) await(t *testing.T, script, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if output, _ := m.command(script).CombinedOutput(); strings.TrimSpace(string(output)) != want {
			return fmt.Errorf("`%s` printed %q, and not %q", script, output, want)
		}
		return nil
	})
}

// witness is a sandbox with a process that lasts only as long as the sandbox's memory does.
type witness struct {
	machine *machine
	id, pid string
}

func (m *machine) newWitness(t *testing.T) witness {
	id := m.run(t, "glovebox create --lifetime 1h")
	return witness{m, id, m.run(t, "glovebox exec "+id+" sh -c 'sleep 9999 >/dev/null 2>&1 & echo $!'")}
}

func (w witness) awaitState(t *testing.T, state string) {
	t.Helper()
	w.machine.await(t, "glovebox inspect --json "+w.id+` | grep -oP '"state": ?"\K\w+'`, state)
}

func (w witness) requireRunning(t *testing.T) {
	t.Helper()
	w.awaitState(t, "running")
	w.machine.await(t, "glovebox exec "+w.id+" pgrep -x sleep", w.pid)
}

func (w witness) requirePausedThenResume(t *testing.T) {
	t.Helper()
	w.awaitState(t, "paused")
	w.machine.await(t, "glovebox resume "+w.id+" >/dev/null && echo resumed", "resumed")
	w.requireRunning(t)
}
