//go:build deploy

package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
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

// systemdHost is the shipped units under a real systemd, in a mount namespace of their own.
type systemdHost struct {
	dir, url string
	script   *exec.Cmd
	input    io.WriteCloser
	output   io.Reader
	manager  int
}

func newSystemdHost(t *testing.T) *systemdHost {
	dir, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "glovebox-systemd-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	postgres, redis, gateway, scheduler, agent := freePort(t), freePort(t), freePort(t), freePort(t), freePort(t)
	const listenAndCall = "GLOVEBOX_LISTEN=127.0.0.1:%d\nGLOVEBOX_SCHEDULER=127.0.0.1:%d\n"
	for name, settings := range map[string]string{
		"installation": fmt.Sprintf("POSTGRES_PORT=%d\nREDIS_PORT=%d\nGLOVEBOX_TEMPLATES=base\n"+
			"GLOVEBOX_DATABASE_URL=postgres://glovebox@127.0.0.1:%[1]d/postgres\nGLOVEBOX_REDIS_URL=redis://127.0.0.1:%[2]d\n", postgres, redis),
		"scheduler": fmt.Sprintf("GLOVEBOX_LISTEN=127.0.0.1:%d\nGLOVEBOX_UPLOAD=always\n", scheduler),
		"gateway":   fmt.Sprintf(listenAndCall, gateway, scheduler),
		"agent":     fmt.Sprintf(listenAndCall+"GLOVEBOX_RUNTIMES=gvisor\nGLOVEBOX_CGROUP_PARENT=/%s-sandboxes\n", agent, scheduler, filepath.Base(dir)),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".env"), []byte(settings), 0o600))
	}
	repository, err := filepath.Abs("../..")
	require.NoError(t, err)

	h := &systemdHost{dir: dir, url: fmt.Sprint("http://127.0.0.1:", gateway)}
	h.script = exec.Command("unshare", "--mount", "testdata/systemd-host.sh", repository, dir)
	// It cleans up at the end of its input, which a signal to the tests must not cut short.
	h.script.SysProcAttr, h.script.Stderr = &syscall.SysProcAttr{Setsid: true}, os.Stderr
	h.input, err = h.script.StdinPipe()
	require.NoError(t, err)
	h.output, err = h.script.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, h.script.Start())
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(h.input.Close(), h.script.Wait()))
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Log(string(log[max(0, len(log)-8<<10):]))
		}
	})
	return h
}

// boot waits for the manager before it to end, and returns an admin once the host takes sandboxes.
func (h *systemdHost) boot(t *testing.T) *harness.Client {
	_, err := fmt.Fprintln(h.input)
	require.NoError(t, err)
	_, err = fmt.Fscanln(h.output, &h.manager)
	require.NoError(t, err)
	admin := &harness.Client{URL: h.url}
	harness.Eventually(t, func() error {
		key, err := os.ReadFile(filepath.Join(h.dir, "state", "admin-key"))
		admin.Key = strings.TrimSpace(string(key))
		var hosts struct{ Items []struct{ State string } }
		if err := cmp.Or(err, admin.JSON(t.Context(), http.MethodGet, "/v1/admin/hosts", nil, &hosts)); err != nil {
			return err
		}
		if len(hosts.Items) != 1 || hosts.Items[0].State != "ready" {
			return fmt.Errorf("the hosts are %v", hosts.Items)
		}
		return nil
	})
	return admin
}

func (h *systemdHost) systemctl(t *testing.T, arguments ...string) string {
	t.Helper()
	command := exec.Command("nsenter", append([]string{"--mount", "--target", strconv.Itoa(h.manager), "systemctl", "--user"}, arguments...)...)
	command.Env = append(os.Environ(), "XDG_RUNTIME_DIR=/run")
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func TestUnderSystemdARestartKeepsSandboxesAndAShutdownPausesThem(t *testing.T) {
	host := newSystemdHost(t)
	client := host.boot(t).AddTenant(t)
	sandbox := client.Create(t, nil)
	sleeper := sandbox.Run(t, "sleep 9999 >/dev/null 2>&1 & echo $!")
	requireSleeper := func() {
		t.Helper()
		var found harness.ExecResult
		harness.Eventually(t, func() error {
			return client.JSON(t.Context(), http.MethodPost, sandbox.Path("/exec"), harness.Object{"command": "pgrep -x sleep"}, &found)
		})
		require.Equal(t, sleeper, found.Stdout)
	}

	for _, unit := range []string{"glovebox-scheduler", "glovebox-gateway", "glovebox-agent"} {
		before := host.systemctl(t, "show", "--property", "MainPID", unit)
		host.systemctl(t, "restart", unit)
		require.NotEqual(t, before, host.systemctl(t, "show", "--property", "MainPID", unit))
		requireSleeper()
	}
	host.systemctl(t, "kill", "--signal", "KILL", "glovebox-agent")
	requireSleeper()

	host.systemctl(t, "exit")
	host.boot(t)
	harness.Eventually(t, func() error {
		var now struct{ State, Storage string }
		if err := client.JSON(t.Context(), http.MethodGet, sandbox.Path(""), nil, &now); err != nil || now.State+" "+now.Storage == "paused shared" {
			return err
		}
		return fmt.Errorf("the sandbox is %v", now)
	})
	sandbox.Call(t, http.MethodPost, "/resume", nil).Expect(t, http.StatusOK)
	requireSleeper()
}
