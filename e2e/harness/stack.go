// Package harness runs bin/gloveboxd as a user would, for black-box tests and benchmarks. It needs root and `make build`.
package harness

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// Patience bounds every wait. It is long because only a failing test ever waits it out.
	Patience     = 3 * time.Minute
	startTimeout = 10 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// Service names a child of `gloveboxd dev`.
type Service string

// The children of `gloveboxd dev`.
const (
	Gateway   Service = "gateway"
	Scheduler Service = "scheduler"
	Agent     Service = "agent"
	Postgres  Service = "postgres"
	Redis     Service = "redis"
)

// Options change a stack from the default.
type Options struct {
	// Folder is the data folder's path below a temporary one that only root can enter.
	Folder string
	// Env has variables for the services, such as "GLOVEBOX_RUNTIMES=gvisor".
	Env []string
}

// Stack is one `gloveboxd dev` and its data folder. It is also a client with the first tenant's key.
type Stack struct {
	*Client
	Admin *Client
	Dir   string

	options Options
	// root holds Dir, and what the harness itself writes.
	root    string
	janitor *janitor
	dev     *exec.Cmd
	exited  chan struct{}

	mutex   sync.Mutex
	tenants []*Client
}

// Bin returns the path of a file that `make build` made.
func Bin(name string) (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "bin", "gloveboxd")); err == nil {
			return filepath.Join(dir, "bin", name), nil
		}
	}
	return "", errors.Join(errors.New("there is no bin/gloveboxd here or above: run `make build`"), err)
}

// Prepare makes a stack that is not yet started. Destroy removes it.
func Prepare(options Options) (*Stack, error) {
	// Unlike /tmp, /var/tmp is never held in memory.
	root, err := os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "glovebox-e2e-")
	if err != nil {
		return nil, err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	options.Folder = cmp.Or(options.Folder, "data")
	s := &Stack{Client: &Client{}, Admin: &Client{}, Dir: filepath.Join(root, options.Folder), options: options, root: root}
	s.janitor, err = hireJanitor(root, s.Dir)
	return s, err
}

// Launch starts `gloveboxd dev` without waiting for it. It keeps the port of the start before.
func (s *Stack) Launch() error {
	program, err := Bin("gloveboxd")
	if err != nil {
		return err
	}
	output, err := os.Create(s.outputPath())
	if err != nil {
		return err
	}
	defer output.Close()
	listen := cmp.Or(strings.TrimPrefix(s.URL, "http://"), "127.0.0.1:0")
	dev := exec.Command(program, "dev", "--data-dir", s.options.Folder, "--listen", listen)
	dev.Dir = s.root
	network, err := internetEnv(s.root)
	if err != nil {
		return err
	}
	dev.Env = slices.Concat(os.Environ(), network, runtimeEnv(), s.options.Env)
	dev.Stdout, dev.Stderr = output, output
	dev.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Pdeathsig follows the death of this thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- dev.Start()
		_ = dev.Wait() // Stop reads the status.
	}()
	if err := <-started; err != nil {
		return err
	}
	s.dev, s.exited = dev, exited
	return nil
}

// Start starts `gloveboxd dev`, for the first time or again, and returns once it is ready.
func (s *Stack) Start() error {
	if err := s.Launch(); err != nil {
		return err
	}
	for deadline := time.Now().Add(startTimeout); !strings.Contains(s.Output(), "Glovebox is ready"); time.Sleep(pollInterval) {
		if !s.running() || time.Now().After(deadline) {
			return fmt.Errorf("gloveboxd dev did not come up:\n%s", s.Output())
		}
	}
	env, err := os.ReadFile(filepath.Join(s.Dir, "env"))
	if err != nil {
		return err
	}
	values := map[string]string{}
	for line := range strings.Lines(string(env)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		values[name] = value
	}
	*s.Client = Client{URL: values["GLOVEBOX_URL"], Key: values["GLOVEBOX_API_KEY"]}
	*s.Admin = Client{URL: s.URL, Key: values["GLOVEBOX_ADMIN_KEY"]}
	return nil
}

func (s *Stack) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.dev != nil
	}
}

// Stop does what Ctrl-C in a terminal does, and fails unless the stack then stops cleanly.
func (s *Stack) Stop() error {
	if !s.running() {
		return fmt.Errorf("gloveboxd dev is not running:\n%s", s.Output())
	}
	if err := syscall.Kill(-s.dev.Process.Pid, syscall.SIGINT); err != nil {
		return err
	}
	select {
	case <-s.exited:
	case <-time.After(startTimeout):
		s.Crash()
	}
	if !s.dev.ProcessState.Success() {
		return fmt.Errorf("gloveboxd dev ended with %s:\n%s", s.dev.ProcessState, s.Output())
	}
	return nil
}

// Crash kills `gloveboxd dev` itself with SIGKILL.
func (s *Stack) Crash() {
	_ = s.dev.Process.Kill() // It may have ended already.
	<-s.exited
}

// Destroy deletes the sandboxes, stops the stack and removes its folder. It fails if it had to clear anything else away.
func (s *Stack) Destroy() error {
	var problems error
	if s.running() {
		if s.URL != "" {
			for _, tenant := range append(s.tenants, s.Client) {
				// A test may have revoked the key. The stop then pauses what is left.
				_ = tenant.deleteSandboxes(context.Background())
			}
		}
		if problems = s.Stop(); problems == nil {
			problems = s.AwaitNoResidue()
		}
	}
	return errors.Join(problems, s.sweep(), s.janitor.finish())
}

func (s *Stack) outputPath() string { return filepath.Join(s.root, "output") }

// Output returns what the latest `gloveboxd dev` has printed.
func (s *Stack) Output() string {
	output, _ := os.ReadFile(s.outputPath())
	return string(output)
}

// PID reads a service's pid file. It fails while the service is down.
func (s *Stack) PID(service Service) (int, error) {
	text, err := os.ReadFile(filepath.Join(s.Dir, "run", string(service)+".pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// Kilobytes reads a figure of a process, such as "VmHWM" in "status" or "Pss" in "smaps_rollup".
func Kilobytes(pid int, file, field string) (int64, error) {
	figures, err := os.Open(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	defer figures.Close()
	for lines := bufio.NewScanner(figures); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) > 1 && words[0] == field+":" {
			return strconv.ParseInt(words[1], 10, 64)
		}
	}
	return 0, fmt.Errorf("%s has no %s", figures.Name(), field)
}
