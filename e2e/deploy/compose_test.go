//go:build deploy

package deploy

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// testCompose takes one installation through its life.
func testCompose(t *testing.T) {
	c := newComposed(t)
	c.refuses(t, "run deploy/compose/make-env.sh", "docker", "compose", "up", "--detach")
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := c.command("docker", "compose", "logs", "--tail", "20").CombinedOutput()
			t.Log(string(logs))
		}
	})
	c.install(t)

	t.Run("settings", c.testSettings)
	t.Run("image", c.testImage)
	t.Run("restart and rolling upgrade", c.testRestartAndUpgrade)
	t.Run("traces", c.testTraces)
	t.Run("down and up", c.testDownAndUp)
	t.Run("backup and restore", c.testBackupAndRestore)
	t.Run("HTTPS", c.testHTTPS)
}

func (c *composed) testSettings(t *testing.T) {
	info, err := os.Stat(filepath.Join(c.dir, ".env"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	c.refuses(t, "already there", "deploy/compose/make-env.sh")

	var config struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []struct {
				HostIP    string `json:"host_ip"`
				Published string
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(c.compose(t, "config", "--format", "json")), &config))
	var published []string
	for name, service := range config.Services {
		for _, port := range service.Ports {
			published = append(published, name+" "+port.HostIP+":"+port.Published)
		}
	}
	for _, name := range []string{"init", "scheduler", "gateway", "agent"} {
		known := append(settingsOf(t, name), "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
		assert.Subset(t, known, slices.Collect(maps.Keys(config.Services[name].Environment)), name)
	}
	assert.Equal(t, []string{"gateway 127.0.0.1:8080"}, published)
	for _, secret := range []string{"GLOVEBOX_DATABASE_URL", "GLOVEBOX_REDIS_URL", "GLOVEBOX_ENCRYPTION_KEYS", "GLOVEBOX_S3_SECRET_KEY"} {
		assert.Contains(t, config.Services["scheduler"].Environment, secret)
		assert.NotContains(t, config.Services["agent"].Environment, secret)
	}

	assert.Equal(t, "403", c.compose(t, "exec", "-T", "gateway", "curl", "-so", "/dev/null", "-w", "%{http_code}", "http://s3:8333/glovebox"))
	assert.Contains(t, c.compose(t, "exec", "-T", "redis", "env", "-u", "REDISCLI_AUTH", "redis-cli", "ping"), "NOAUTH")
}

func (c *composed) testImage(t *testing.T) {
	assert.Equal(t, "65532", c.compose(t, "exec", "-T", "gateway", "id", "-u"))
	readable := c.compose(t, "exec", "-T", "--workdir", "/usr/lib/glovebox", "gateway", "find", ".", "-name", "*.tar", "-readable")
	assert.ElementsMatch(t, []string{"./base/rootfs.tar", "./code/packages.tar", "./code/kernels.tar"}, strings.Fields(readable))
}

func (c *composed) testRestartAndUpgrade(t *testing.T) {
	workers := []worker{c.newWorker(t, "gvisor"), c.newWorker(t, "qemu")}
	requireUnharmed := func() {
		t.Helper()
		for _, worker := range workers {
			worker.requireUnharmed(t)
		}
	}
	c.compose(t, "restart", "agent")
	requireUnharmed()

	next := c.command("docker", "build", "--quiet", "--tag", "glovebox:next", "-")
	next.Stdin = strings.NewReader("FROM glovebox:local\nLABEL version=next\n")
	image := succeed(t, next)
	c.set(t, "GLOVEBOX_IMAGE", "glovebox:next")
	c.compose(t, "run", "--rm", "init")
	for _, service := range []string{"scheduler", "gateway", "agent"} {
		c.compose(t, "up", "--detach", "--wait", "--no-deps", service)
		require.Equal(t, image, docker(t, "inspect", "--format", "{{.Image}}", c.compose(t, "ps", "--quiet", service)))
		requireUnharmed()
	}
	c.newWorker(t, "gvisor")
	c.requireConsistent(t)
}

func (c *composed) requireConsistent(t *testing.T) {
	t.Helper()
	c.compose(t, "exec", "-T", "scheduler", "gloveboxd", "check")
}

func (c *composed) testTraces(t *testing.T) {
	c.newWorker(t, "gvisor")
	for _, service := range []string{"gateway", "scheduler", "agent"} {
		address := docker(t, "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", c.compose(t, "ps", "--quiet", service))
		harness.Eventually(t, func() error {
			for line := range strings.Lines(c.compose(t, "logs", "jaeger")) {
				if strings.Contains(line, address) && strings.Contains(line, "/v1/traces") {
					return nil
				}
			}
			return fmt.Errorf("the %s has sent no traces", service)
		})
	}
	assert.NotContains(t, c.compose(t, "logs", "jaeger"), "/v1/logs", "audit events are not for the trace viewer")
}

func (c *composed) testDownAndUp(t *testing.T) {
	running, paused := c.newWorker(t, "gvisor"), c.newWorker(t, "gvisor")
	paused.Pause(t, nil)
	host := c.awaitHost(t, "")

	c.compose(t, "down")
	require.Empty(t, c.compose(t, "ps", "--all", "--quiet"))
	c.compose(t, "up", "--detach", "--wait")

	require.Equal(t, host, c.awaitHost(t, ""))
	running.requireUnharmed(t)
	paused.Resume(t, nil)
	paused.requireUnharmed(t)
}

func (c *composed) testBackupAndRestore(t *testing.T) {
	running, paused := c.newWorker(t, "gvisor"), c.newWorker(t, "gvisor")
	snapshot := running.Snapshot(t, nil)
	paused.Pause(t, nil)
	for _, path := range []string{snapshot.Path(), paused.Path("")} {
		harness.Eventually(t, func() error {
			var saved struct{ Storage string }
			if err := c.tenant.JSON(t.Context(), http.MethodGet, path, nil, &saved); err != nil || saved.Storage == "shared" {
				return err
			}
			return fmt.Errorf("the storage of %s is %q", path, saved.Storage)
		})
	}
	oldHost := c.awaitHost(t, "")

	c.run(t, "deploy/compose/backup.sh", "my backup")
	running.requireUnharmed(t)
	c.refuses(t, "exists", "deploy/compose/backup.sh", "my backup")
	c.refuses(t, "this installation has data", "deploy/compose/restore.sh", "my backup")

	// The machine is lost, with its processes. Nothing is left but .env and the backup.
	running.Delete(t)
	c.compose(t, "down", "--volumes")
	c.newHostDisk(t)
	c.set(t, "RUNTIMES", "gvisor") // Emulation is slow to set up.
	c.run(t, "cp", "--recursive", "my backup", "cut short")
	c.run(t, "truncate", "--size", "-1", "cut short/objects.tar")
	c.refuses(t, "unfinished or damaged", "deploy/compose/restore.sh", "cut short")
	c.run(t, "deploy/compose/restore.sh", "my backup")

	c.awaitHost(t, oldHost)
	c.admin.Call(t, http.MethodPost, "/v1/admin/hosts/"+oldHost+"/lost", nil).Expect(t, http.StatusOK)
	assert.Equal(t, "its host was lost", running.AwaitState(t, "failed").Reason)
	paused.Resume(t, nil)
	paused.requireUnharmed(t)
	worker{c.tenant.Create(t, harness.Object{"snapshot": snapshot.ID}), running.mark}.requireUnharmed(t)
	c.newWorker(t, "gvisor")
	c.requireConsistent(t)
}
