// Package schemathesis tries every operation of the API with input that Schemathesis generates from openapi.yaml.
//
// The test binary runs itself again in a network namespace that has only loopback, so no input can make the product
// connect to anything that is not the test's own.
package schemathesis

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

var (
	seed     = flag.Int("seed", 1, "what the input is drawn from")
	examples = flag.Int("examples", 3, "how many valid requests to draw for each operation, and as many invalid ones")
	deep     = flag.Bool("deep", false, "also try the edges of every field, and use the code template")
	only     = flag.String("only", "", "a pattern for the ids of the operations to try")
)

const enclosedVariable = "GLOVEBOX_TEST_ENCLOSED"

func TestMain(m *testing.M) {
	if os.Getenv(enclosedVariable) != "" {
		os.Exit(m.Run())
	}
	program, err := os.Executable()
	if err == nil {
		tests := exec.Command("sh", append([]string{"-c", `ip link set lo up && exec "$@"`, "sh", program}, os.Args[1:]...)...)
		tests.Env = append(os.Environ(), enclosedVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin", "no_proxy=*", "NO_PROXY=*")
		tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
		tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
		runtime.LockOSThread() // The signal follows the death of this thread.
		err = tests.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func TestNoAnswerIsOutsideTheSpec(t *testing.T) {
	links, err := net.Interfaces()
	require.NoError(t, err)
	for _, link := range links {
		require.True(t, link.Flags&net.FlagLoopback != 0 || link.Flags&net.FlagUp == 0, "%s leads out of the namespace", link.Name)
	}
	python, err := filepath.Abs("../../.tools/python/schemathesis/bin/python")
	require.NoError(t, err)
	require.FileExists(t, python, "run scripts/install-python.sh schemathesis")

	// The stack is the test's own, since admin routes change all of it.
	env := []string{"GLOVEBOX_RUNTIMES=gvisor", "GLOVEBOX_OPEN_RANGES=" + harness.OpenAddress, "GLOVEBOX_PLAIN_HTTP_REGISTRIES=" + harness.OpenAddress}
	if *deep {
		env = append(env, "GLOVEBOX_TEMPLATES=base,code")
	}
	stack := harness.Private(t, harness.Options{Env: env})
	require.NoError(t, stack.Start())
	defer stack.Crash() // The last operation removes the host, and its sandboxes may then run on.
	sink := harness.ServeHTTP(t, http.NotFoundHandler())

	run := exec.CommandContext(t.Context(), python, "-B", "run.py", "--url", stack.URL, "--sink", harness.OpenAddress+":"+strconv.Itoa(sink.Port),
		"--seed", strconv.Itoa(*seed), "--examples", strconv.Itoa(*examples), "--only", *only)
	if *deep {
		stack.UnpackCode(t, "gvisor")
		run.Args = append(run.Args, "--deep")
	}
	run.Env = append(os.Environ(), "GLOVEBOX_ADMIN_KEY="+stack.Admin.Key, "PYTHONHASHSEED=0", "HYPOTHESIS_STORAGE_DIRECTORY="+t.TempDir())
	run.Stdout, run.Stderr = t.Output(), t.Output()
	assert.NoError(t, run.Run(), "with -seed %d", *seed)

	// Work that goes on after its answer, such as a build, can fail only here.
	for _, service := range []harness.Service{harness.Gateway, harness.Scheduler, harness.Agent} {
		log, err := os.ReadFile(filepath.Join(stack.Dir, "logs", string(service)+".log"))
		require.NoError(t, err)
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "ERROR") || strings.HasPrefix(line, "panic") {
				t.Errorf("the %s logged %.1000s", service, line)
			}
		}
	}
}
