package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func TestPrintedCurlLineRunsPython(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		stack := harness.Shared(t)
		line := regexp.MustCompile(`(?m)^curl .*$`).FindString(stack.Output())
		require.Contains(t, line, stack.Key, stack.Output())
		// Another tenant's key makes the new sandbox easy to find.
		tenant := stack.NewTenant(t)
		line = strings.NewReplacer(stack.Key, tenant.Key, `"gvisor"`, `"`+runtime+`"`).Replace(line)

		shell := exec.CommandContext(t.Context(), "sh", "-c", line)
		shell.Env = []string{"PATH=" + os.Getenv("PATH")}
		output, err := shell.CombinedOutput()
		require.NoError(t, err, "%s", output)
		var result harness.ExecResult
		require.NoError(t, json.Unmarshal(output, &result), "%s", output)
		assert.Regexp(t, `^42 \d+\.\d+`, result.Stdout, "%s", output)

		sandboxes, err := tenant.ListSandboxes(t.Context(), "")
		require.NoError(t, err)
		require.Len(t, sandboxes, 1)
		assert.Equal(t, runtime, tenant.Adopt(t, sandboxes[0]).Runtime)
	})
}

// A start is slow, so one stack goes through every stage in turn.
func TestLifeOfALocalStack(t *testing.T) {
	neighbour := harness.Shared(t)
	runtimes := slices.DeleteFunc(slices.Clone(harness.Runtimes), func(runtime string) bool { return !harness.InDepth(runtime) })
	stack := harness.Private(t, harness.Options{
		Folder: filepath.Join("it's long, and odd", strings.Repeat("x", 120)), Env: []string{"GLOVEBOX_RUNTIMES=" + strings.Join(runtimes, ",")},
	})

	t.Log("A first start is killed, twice.")
	for _, step := range []string{"Starting Postgres", "Finding out which runtimes"} {
		require.NoError(t, stack.Launch())
		harness.Eventually(t, func() error {
			if output := stack.Output(); !strings.Contains(output, step) {
				return errors.New(output)
			}
			return nil
		})
		stack.Crash()
	}
	require.NoError(t, stack.Start())
	require.NotContains(t, stack.Output(), "Warning")
	envPath := filepath.Join(stack.Dir, "env")
	env, err := os.ReadFile(envPath)
	require.NoError(t, err)
	var witnesses []witness
	for _, runtime := range runtimes {
		witnesses = append(witnesses, plantWitness(t, stack.Create(t, harness.Object{"runtime": runtime})))
	}

	t.Log("It runs beside another, and shares neither keys, folder nor port.")
	bystander := plantWitness(t, neighbour.Create(t, harness.Object{"runtime": "gvisor"}))
	stranger := harness.Client{URL: stack.URL, Key: neighbour.Key}
	stranger.Call(t, http.MethodGet, "/v1/sandboxes", nil).Problem(t, http.StatusUnauthorized, "unauthenticated")
	assert.Contains(t, refusedStart(t, stack.Dir, "127.0.0.1:0"), "another `gloveboxd dev` is using")
	assert.Contains(t, refusedStart(t, t.TempDir(), strings.TrimPrefix(stack.URL, "http://")), "already in use")

	t.Log("Its sandboxes run on when it is killed.")
	stack.Crash()
	require.NoError(t, stack.Start())
	for _, witness := range witnesses {
		witness.check(t)
	}

	t.Log("A clean stop leaves nothing on the host, and a second start has everything, paused.")
	require.NoError(t, stack.Stop())
	require.NoError(t, stack.AwaitNoResidue())
	require.NoError(t, stack.Start())
	envAgain, err := os.ReadFile(envPath)
	require.NoError(t, err)
	assert.Equal(t, string(env), string(envAgain))
	sandboxes, err := stack.ListSandboxes(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, sandboxes, len(witnesses))
	resumeAll := func() {
		for _, witness := range witnesses {
			assert.Equal(t, "paused", witness.sandbox.Get(t).State)
			witness.sandbox.Call(t, http.MethodPost, "/resume", nil).Expect(t, http.StatusOK)
			witness.check(t)
		}
	}
	resumeAll()

	t.Log("It still stops and starts after its only host was drained and removed.")
	host := "/v1/admin/hosts/" + only(t, stack.Admin, "/v1/admin/hosts")["id"].(string)
	for _, witness := range witnesses {
		witness.sandbox.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)
	}
	require.NoError(t, stack.Admin.JSON(t.Context(), http.MethodPost, host+"/drain", nil, nil))
	harness.Eventually(t, func() error { return stack.Admin.JSON(t.Context(), http.MethodDelete, host, nil, nil) })
	require.NoError(t, stack.Stop())
	require.NoError(t, stack.Start())
	assert.Contains(t, stack.Output(), "so it joins again")
	assert.NotContains(t, stack.Output(), "Warning")
	assert.Equal(t, "ready", only(t, stack.Admin, "/v1/admin/hosts")["state"])
	resumeAll()
	bystander.check(t)
}

// refusedStart returns the output of a `gloveboxd dev` that must fail.
func refusedStart(t *testing.T, dataDir, listen string) string {
	t.Helper()
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, "dev", "--data-dir", dataDir, "--listen", listen)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	output, err := command.CombinedOutput()
	require.Error(t, err, "%s", output)
	return string(output)
}
