//go:build deploy

package deploy

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

const chart = "../../deploy/helm/glovebox"

var neededValues = []string{"--set", "image=example.com/glovebox:1,objectStore.url=s3://glovebox,objectStore.endpoint=https://s3.example.com"}

type container struct {
	Image string
	Args  []string
	Env   []struct{ Name, Value string }
}

// containers returns what the cluster would run, by gloveboxd's command.
func (c cluster) containers(t *testing.T) map[string]container {
	listing, err := c.kubectl("get", "deployments,daemonsets,jobs", "--output", "jsonpath-as-json={.items[*].spec.template.spec.containers[*]}")
	require.NoError(t, err)
	var all []container
	require.NoError(t, json.Unmarshal([]byte(listing), &all))
	found := map[string]container{}
	for _, one := range all {
		found[one.Args[0]] = one
	}
	require.Len(t, found, 4)
	return found
}

func (c container) setting(name string) string {
	for _, variable := range c.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// release installs or upgrades, and marks the job of init as done, which a kubelet and a controller would otherwise do.
func (c cluster) release(t *testing.T, image string, arguments ...string) {
	ended := make(chan error, 1)
	go func() {
		_, err := c.helm(slices.Concat([]string{"upgrade", "--install", "glovebox", chart}, neededValues, []string{"--set", "image=" + image}, arguments)...)
		ended <- err
	}()
	harness.Eventually(t, func() error {
		found, err := c.kubectl("get", "job/glovebox-init", "--output", "jsonpath={..image}")
		if found != image && len(ended) == 0 {
			return errors.Join(errors.New("there is no new job"), err)
		}
		return nil
	})
	services, err := c.kubectl("get", "deployments,daemonsets", "--output", "jsonpath={..image}")
	require.NoError(t, err)
	assert.NotContains(t, services, image, "init goes first")
	_, err = c.kubectl("patch", "job/glovebox-init", "--subresource=status", "--type=merge", "--patch",
		`{"status": {"startTime": "2030-01-01T00:00:00Z", "completionTime": "2030-01-01T00:00:01Z", "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`)
	require.NoError(t, errors.Join(<-ended, err))
}

func TestTheChartInstallsAndUpgrades(t *testing.T) {
	c := newCluster(t)
	_, err := c.helm(append([]string{"lint", "--strict", chart}, neededValues...)...)
	require.NoError(t, err)
	_, err = c.helm("install", "glovebox", chart)
	require.ErrorContains(t, err, "/image")
	_, err = c.helm(append([]string{"install", "glovebox", chart, "--set", "gateway.replica=3"}, neededValues...)...)
	require.ErrorContains(t, err, "replica")

	c.release(t, "example.com/glovebox:1")
	first := c.containers(t)
	assert.Equal(t, "glovebox-scheduler.default.svc:7071", first["agent"].setting("GLOVEBOX_SCHEDULER"))
	assert.Equal(t, "16384", first["gateway"].setting("GLOVEBOX_CACHE_MIB"))

	c.release(t, "example.com/glovebox:2", "--set", "agent.kataDir=/opt/kata,gateway.env.GLOVEBOX_SHUTDOWN_DELAY=3s,env.GLOVEBOX_LOG_LEVEL=debug",
		"--set", "ingress.host=api.example.com,ingress.serviceDomain=example.net,ingress.tlsSecret=certificate", "--set-json", "gateway.cacheMiB=2000000,agent.env.GLOVEBOX_MEMORY_OVERCOMMIT=1.5")
	second := c.containers(t)
	assert.Equal(t, "3s", second["gateway"].setting("GLOVEBOX_SHUTDOWN_DELAY"))
	assert.Equal(t, "2000000", second["gateway"].setting("GLOVEBOX_CACHE_MIB"))
	assert.Equal(t, "1.5", second["agent"].setting("GLOVEBOX_MEMORY_OVERCOMMIT"))
	hosts, err := c.kubectl("get", "ingress/glovebox-gateway", "--output", "jsonpath={.spec.rules[*].host}")
	require.NoError(t, err)
	assert.Equal(t, "api.example.com *.example.net", hosts)

	for command, one := range second {
		assert.Equal(t, "example.com/glovebox:2", one.Image)
		for _, variable := range one.Env {
			if strings.HasPrefix(variable.Name, "GLOVEBOX_") && variable.Name != "GLOVEBOX_LOG_LEVEL" {
				assert.Contains(t, settingsOf(t, command), variable.Name, command)
			}
			if command == "agent" {
				assert.NotRegexp(t, "DATABASE|REDIS|ENCRYPTION|S3|ADMIN", variable.Name, "a host holds none of the installation's secrets")
			}
		}
	}

	_, err = c.helm("uninstall", "glovebox")
	require.NoError(t, err)
	left, err := c.kubectl("get", "deployments,daemonsets,ingresses,poddisruptionbudgets", "--output", "name")
	require.NoError(t, err)
	assert.Empty(t, left)
}
