//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// engineDir is set only beside the engine of testdata/docker-host.sh.
var engineDir = os.Getenv("GLOVEBOX_TEST_ENGINE_DIR")

func TestOnDockerEngine(t *testing.T) {
	if engineDir == "" {
		// All that follows needs the engine's namespaces, so the test starts itself again in them.
		inner := exec.Command("testdata/docker-host.sh", os.Args[0], "-test.v", "-test.timeout", "25m", "-test.run", "^"+t.Name()+"$")
		output, err := inner.CombinedOutput()
		t.Log(string(output))
		require.NoError(t, err)
		return
	}
	succeed(t, exec.Command("testdata/make-images.sh"))
	docker(t, "run", "--rm", "--network", "none", "--workdir", "/usr/share/doc/glovebox", "--entrypoint", "grep", "glovebox:local",
		"--quiet", "Apache License", "LICENSE")
	t.Run("testcontainers", testTestcontainers)
	t.Run("compose", testCompose)
}

func testTestcontainers(t *testing.T) {
	program, err := harness.Bin("testenv.test")
	require.NoError(t, err)
	tests := exec.Command(program, "-test.v")
	// The reaper's image cannot be had, and the engine ends with this test.
	tests.Env = append(os.Environ(), "GLOVEBOX_TEST_SERVERS=docker", "TESTCONTAINERS_RYUK_DISABLED=true")
	output := succeed(t, tests)
	assert.Contains(t, output, "--- PASS: TestDatabasesAreMigratedAndSeparate")
	assert.Contains(t, output, "--- PASS: TestRedisServersAreSeparate")

	// Each Redis went with its test.
	left := strings.Fields(docker(t, "ps", "--all", "--filter", "label=org.testcontainers", "--format", "{{.Image}} {{.ID}}"))
	require.Len(t, left, 2)
	assert.Equal(t, "postgres:17-alpine", left[0])
	docker(t, "rm", "--force", left[1])
}

func docker(t *testing.T, arguments ...string) string {
	t.Helper()
	return succeed(t, exec.Command("docker", arguments...))
}

// succeed returns the standard output of a command that must not fail.
func succeed(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s\n%s", command, output, &complaints)
	return strings.TrimSpace(string(output))
}
