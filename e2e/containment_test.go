package e2e

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// containmentRun is one run of the real command. services/agent/doctor shows that each of its checks can fail.
type containmentRun struct {
	*exec.Cmd
	scratch string
	// name is that of its folder in scratch, and of its cgroup.
	name   string
	lines  *bufio.Scanner
	errors bytes.Buffer
}

func startContainment(t *testing.T, runtime string) *containmentRun {
	t.Helper()
	program, err := harness.Bin("gloveboxd")
	require.NoError(t, err)
	r := &containmentRun{}
	r.scratch, err = os.MkdirTemp("/var/tmp", "containment-")
	require.NoError(t, err)
	r.Cmd = exec.Command(program, "doctor", "--containment", "--runtimes", runtime, "--scratch-dir", r.scratch)
	r.Env = append(os.Environ(), "GLOVEBOX_KATA_DIR="+os.Getenv("KATA_DIR"), "GLOVEBOX_KATA_SHIM="+os.Getenv("KATA_SHIM"))
	r.Stderr, r.SysProcAttr = &r.errors, &syscall.SysProcAttr{Setpgid: true}
	output, err := r.StdoutPipe()
	require.NoError(t, err)
	r.lines = bufio.NewScanner(output)
	require.NoError(t, r.Start())
	t.Cleanup(func() {
		if r.ProcessState == nil {
			r.interrupt()
			_, _ = io.Copy(io.Discard, output)
			_ = r.Wait() // The test has failed already.
		}
	})
	r.name = filepath.Base(r.await(t, "glovebox-doctor-*"))
	return r
}

// await returns the first path in the scratch folder that matches.
func (r *containmentRun) await(t *testing.T, pattern string) string {
	t.Helper()
	var paths []string
	require.Eventually(t, func() bool {
		paths, _ = filepath.Glob(filepath.Join(r.scratch, pattern))
		return len(paths) > 0
	}, 5*time.Minute, 5*time.Millisecond, pattern)
	return paths[0]
}

// interrupt does as Ctrl-C does.
func (r *containmentRun) interrupt() { _ = syscall.Kill(-r.Process.Pid, syscall.SIGINT) }

// finish returns the rest of the output and the exit code, and fails if anything is left on the host.
func (r *containmentRun) finish(t *testing.T) (report string, code int) {
	t.Helper()
	for r.lines.Scan() {
		t.Log(r.lines.Text())
		report += r.lines.Text() + "\n"
	}
	_ = r.Wait() // The code tells.
	t.Log(r.errors.String())
	assert.NoError(t, os.Remove(r.scratch), "files or mounts are left")
	assert.Equal(t, syscall.ESRCH, syscall.Kill(-r.Process.Pid, 0), "processes are left")
	// A sandbox's processes would keep their cgroup.
	cgroups, _ := exec.Command("find", "/sys/fs/cgroup", "-name", r.name).Output() // Others come and go meanwhile.
	assert.Empty(t, string(cgroups))
	assert.Eventually(t, func() bool {
		loops, err := exec.Command("losetup", "--list").Output()
		return err == nil && !strings.Contains(string(loops), r.scratch)
	}, time.Minute, 50*time.Millisecond, "loop devices are left")
	return report, r.ProcessState.ExitCode()
}

func TestContainment(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		if runtime == "gvisor" { // Where a sandbox costs least, the check runs beside a live agent's.
			bystander := harness.Shared(t).Create(t, harness.Object{"runtime": runtime})
			defer func() { assert.Equal(t, "alive\n", bystander.Run(t, "echo alive")) }()
		}
		report, code := startContainment(t, runtime).finish(t)
		assert.Zero(t, code)
		for check := range strings.FieldsSeq(`host-files host-processes host-devices host-sockets other-sandbox unlisted-server
			closed-address secrets-in-env secrets-on-disk exhaust-processes exhaust-memory exhaust-disk exhaust-output`) {
			assert.Regexp(t, `(?m)^ok +`+runtime+` \(\S+\) +`+check+` `, report)
		}
		assert.Contains(t, report, "All 13 checks passed.")
		assert.Equal(t, strings.Contains(report, "(emulated)"), strings.Contains(report, "Emulated qemu is no security boundary"))
	})
}

func TestAnInterruptedDoctorLeavesNothing(t *testing.T) {
	for moment, reach := range map[string]func(*testing.T, *containmentRun){
		"at the start":        func(*testing.T, *containmentRun) {},
		"pinning the runtime": func(t *testing.T, r *containmentRun) { r.await(t, "*/host/builds/*") },
		"starting a sandbox":  func(t *testing.T, r *containmentRun) { r.await(t, "*/host/templates/sha256*") },
		"between two checks":  func(t *testing.T, r *containmentRun) { require.True(t, r.lines.Scan()) },
	} {
		t.Run(moment, func(t *testing.T) {
			r := startContainment(t, harness.Runtimes[0])
			reach(t, r)
			r.interrupt()
			report, code := r.finish(t)
			assert.Equal(t, 1, code)
			assert.NotContains(t, report, "passed")
			assert.NotContains(t, r.errors.String(), "xfsprogs", "the interrupt is the cause")
		})
	}
}
