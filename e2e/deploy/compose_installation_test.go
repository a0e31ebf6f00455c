//go:build deploy

package deploy

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// composeOverride spares the time of the second template, and lets QEMU run without KVM.
const composeOverride = `
services:
  init:
    environment: {GLOVEBOX_TEMPLATES: base}
  agent:
    environment: {GLOVEBOX_ALLOW_EMULATION: "true", GLOVEBOX_KVM_BOOT_TIMEOUT: 1s, GLOVEBOX_RUNTIMES: "${RUNTIMES:-}"}
`

// lesserPrivileges continues composeOverride where root lacks a capability. Docker then cannot start a privileged
// container, so the agent gets what root does have.
func lesserPrivileges(t *testing.T) string {
	_, held, found := strings.Cut(succeed(t, exec.Command("setpriv", "--dump")), "Capability bounding set: ")
	require.True(t, found)
	held, _, _ = strings.Cut(held, "\n")
	lacking := slices.DeleteFunc(strings.Fields(succeed(t, exec.Command("setpriv", "--list-caps"))), func(name string) bool {
		return slices.Contains(strings.Split(held, ","), name)
	})
	if len(lacking) == 0 {
		return ""
	}
	t.Logf("ROOT LACKS %v HERE, so `privileged: true` is replaced by the other capabilities", lacking)
	return `
    privileged: false
    cap_add: [ALL]
    cap_drop: [` + strings.ToUpper(strings.Join(lacking, ",")) + `]
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    devices: [/dev/net/tun]
`
}

// composed is a copy of the shipped Compose files, handled as docs/deploy.md says.
type composed struct {
	dir           string
	admin, tenant *harness.Client
}

func newComposed(t *testing.T) *composed {
	dir, err := os.MkdirTemp(engineDir, "compose-")
	require.NoError(t, err)
	files := exec.Command("cp", "--recursive", "--parents", "docker-compose.yml", "deploy/compose", dir)
	files.Dir = "../.."
	succeed(t, files)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "docker-compose.override.yml"), []byte(composeOverride+lesserPrivileges(t)), 0o600))
	return &composed{dir: dir}
}

func (c *composed) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir, command.Env = c.dir, []string{"COMPOSE_PROGRESS=quiet"}
	// Nothing of the caller's may stand in for a value in .env.
	for _, name := range []string{"PATH", "DOCKER_HOST", "DOCKER_CONFIG"} {
		command.Env = append(command.Env, name+"="+os.Getenv(name))
	}
	return command
}

func (c *composed) run(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	return succeed(t, c.command(program, arguments...))
}

func (c *composed) compose(t *testing.T, arguments ...string) string {
	t.Helper()
	return c.run(t, "docker", append([]string{"compose"}, arguments...)...)
}

func (c *composed) refuses(t *testing.T, reason, program string, arguments ...string) {
	t.Helper()
	output, err := c.command(program, arguments...).CombinedOutput()
	require.Error(t, err, string(output))
	require.Contains(t, string(output), reason)
}

// set adds to .env, where a later line wins.
func (c *composed) set(t *testing.T, name, value string) {
	path := filepath.Join(c.dir, ".env")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, fmt.Appendf(before, "%s=%s\n", name, value), 0o600))
}

// newHostDisk gives the agent an empty data folder.
func (c *composed) newHostDisk(t *testing.T) {
	folder, err := os.MkdirTemp(c.dir, "host-")
	require.NoError(t, err)
	c.run(t, "truncate", "--size", "32G", folder+".xfs")
	c.run(t, "mkfs.xfs", "-q", folder+".xfs")
	c.run(t, "mount", "-o", "loop", folder+".xfs", folder)
	c.set(t, "GLOVEBOX_HOST_DIR", folder)
}

func (c *composed) install(t *testing.T) {
	c.run(t, "deploy/compose/make-env.sh")
	// The sandboxes' cgroup has this name too.
	c.set(t, "COMPOSE_PROJECT_NAME", strings.ToLower(filepath.Base(engineDir)+"-"+filepath.Base(c.dir)))
	c.newHostDisk(t)
	c.compose(t, "up", "--detach", "--wait")

	settings, err := os.ReadFile(filepath.Join(c.dir, ".env"))
	require.NoError(t, err)
	c.admin = &harness.Client{URL: "http://127.0.0.1:8080", Key: string(regexp.MustCompile(`gb_\w+`).Find(settings))}
	c.awaitHost(t, "")
	c.tenant = c.admin.AddTenant(t)
}

// awaitHost returns the id of a host, other than the given one, that takes sandboxes.
func (c *composed) awaitHost(t *testing.T, other string) (id string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var hosts struct{ Items []struct{ ID, State string } }
		if err := c.admin.JSON(t.Context(), http.MethodGet, "/v1/admin/hosts", nil, &hosts); err != nil {
			return err
		}
		for _, host := range hosts.Items {
			if id = host.ID; id != other && host.State == "ready" {
				return nil
			}
		}
		return fmt.Errorf("the hosts are %v", hosts.Items)
	})
	return id
}

// worker is a sandbox with a file, and a process that must never be started again.
type worker struct {
	*harness.Sandbox
	mark string
}

const showMark = `cat note && pgrep -x sleep && cut -d' ' -f22 "/proc/$(pgrep -x sleep)/stat"`

func (c *composed) newWorker(t *testing.T, runtime string) worker {
	sandbox := c.tenant.Create(t, harness.Object{"runtime": runtime, "timeout_seconds": 3600})
	sandbox.Run(t, "echo "+sandbox.ID+" >note; sleep 9999 >/dev/null 2>&1 & until pgrep -x sleep >/dev/null; do :; done")
	w := worker{Sandbox: sandbox}
	w.mark = w.currentMark(t)
	require.Contains(t, w.mark, sandbox.ID)
	return w
}

// currentMark waits out a restart of the services.
func (w worker) currentMark(t *testing.T) string {
	t.Helper()
	var result harness.ExecResult
	harness.Eventually(t, func() error {
		return w.Client.JSON(t.Context(), http.MethodPost, w.Path("/exec"), harness.Object{"command": showMark}, &result)
	})
	require.Zero(t, result.ExitCode, "%+v", result)
	return result.Stdout
}

func (w worker) requireUnharmed(t *testing.T) {
	t.Helper()
	require.Equal(t, w.mark, w.currentMark(t))
}
