// Package fleet tests an installation of several machines under load, while its parts fail. docs/failures.md describes it.
//
// The test binary runs itself again inside new pid, mount and network namespaces. Nothing in there clears up after
// itself: when its first process ends, for whatever reason, the kernel takes every process, mount, loop device and link.
package fleet

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

var (
	seed   = flag.Uint64("seed", 1, "what the load and the faults are drawn from")
	length = flag.Duration("length", 0, "for how long to draw faults; with none, each comes once")
	logDir = flag.String("logs", "", "folder in which to keep the services' logs")
)

// dirVariable is set inside the namespaces, to the fleet's folder.
const dirVariable = "GLOVEBOX_TEST_FLEET_DIR"

func TestMain(m *testing.M) {
	if os.Getenv(dirVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runEnclosed(); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL: the fleet:", err)
		os.Exit(1)
	}
}

// janitorScript waits for the end of its input, and removes what no namespace holds: a folder, and then cgroups.
const janitorScript = `read -r _; dir=$1; shift
clear() {
	for group; do [ ! -d "$group" ] || find "$group" -depth -type d -exec rmdir {} + || return; done
	rm -rf --one-file-system "$dir"
}
for _ in $(seq 1800); do clear "$@" 2>/dev/null && exit; sleep 0.1; done
clear "$@"`

func runEnclosed() (err error) {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "glovebox-fleet-")
	if err != nil {
		return err
	}
	groups := ownCgroup().child(filepath.Base(dir))
	janitor := exec.Command("sh", append([]string{"-c", janitorScript, "sh", dir}, groups.dirs()...)...)
	janitor.Stderr, janitor.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	defer func() { err = errors.Join(err, lifeline.Close(), janitor.Wait(), awaitNoLoopDevice(dir)) }()
	// Beside other tests, all the hosts together would otherwise get the processor time of a single process.
	if err := errors.Join(groups.create(), groups.weighAs(8)); err != nil {
		return err
	}

	// The shell stays, to be the namespace's first process.
	tests := exec.Command("sh", append([]string{"-c", `mount -t proc proc /proc && "$@"; exit $?`, "sh", program}, os.Args[1:]...)...)
	tests.Env = append(os.Environ(), dirVariable+"="+dir, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	tests.Stdout, tests.Stderr, tests.SysProcAttr = os.Stdout, os.Stderr, newNamespaces()
	tests.SysProcAttr.Pdeathsig = syscall.SIGKILL
	runtime.LockOSThread() // The signal follows the death of this thread.
	return tests.Run()
}

func newNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS, // Unlike a clone, this also makes every mount private.
	}
}

func awaitNoLoopDevice(dir string) error {
	deadline := time.Now().Add(harness.Patience)
	files, err := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, file := range files {
		for strings.Contains(contents(file), filepath.Base(dir)) {
			if time.Now().After(deadline) {
				return fmt.Errorf("%s was left behind", filepath.Dir(filepath.Dir(file)))
			}
			time.Sleep(pollInterval)
		}
	}
	return err
}

// contents is empty for a file that is not there.
func contents(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
