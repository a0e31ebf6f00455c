package conformance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/sandbox"
)

// privateContainerd is the suite's own, with its own socket and folders.
type privateContainerd struct {
	dir     string
	process *exec.Cmd
}

var daemon privateContainerd

func usesContainerd(runtime string) bool {
	return runtime == kata.Runtime || runtime == kata.RuncRuntime
}

// defaultRuntimes leaves out Kata, which does not come with Glovebox, unless it is there.
func defaultRuntimes() string {
	names := slices.Clone(agent.RuntimeNames)
	if os.Getenv("KATA_DIR") == "" {
		names = slices.DeleteFunc(names, usesContainerd)
	}
	return strings.Join(names, ",")
}

func kataConfig() kata.Config {
	return kata.Config{Dir: os.Getenv("KATA_DIR"), Shim: os.Getenv("KATA_SHIM"), Containerd: daemon.socket()}
}

// setUpRuntimes fills host.config.Runtimes, and starts containerd if one of them needs it.
func setUpRuntimes() (stop func() error, err error) {
	stop = func() error { return nil }
	if slices.ContainsFunc(host.runtimes, usesContainerd) {
		if daemon.dir, err = os.MkdirTemp("/var/tmp", "glovebox-containerd-"); err != nil {
			return nil, err
		}
		// The Go shim writes to containerd's log as well, and runtime-rs to the journal alone.
		stopSyslog, syslogErr := standInForLog(kata.SyslogSocket, func(string) {})
		stopJournal, journalErr := standInForLog("/run/systemd/journal/socket", daemon.note)
		stop = func() error {
			daemon.kill()
			return errors.Join(stopSyslog(), stopJournal(), os.RemoveAll(daemon.dir))
		}
		err = errors.Join(syslogErr, journalErr, daemon.start())
	}
	for _, name := range host.runtimes {
		ways, wayErr := waysToRun(name, kataConfig())
		host.config.Runtimes, err = append(host.config.Runtimes, ways...), errors.Join(err, wayErr)
	}
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	return stop, nil
}

// standInForLog listens at a socket of the system log, on a host that has none, and passes each message to take.
func standInForLog(path string, take func(message string)) (stop func() error, err error) {
	stop = func() error { return nil }
	if _, err := os.Lstat(path); err == nil || !slices.Contains(host.runtimes, kata.Runtime) {
		return stop, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return stop, err
	}
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	if err != nil {
		return stop, err
	}
	go func() {
		for message := make([]byte, 64<<10); ; {
			length, err := socket.Read(message)
			if err != nil {
				return
			}
			take(string(message[:length]))
		}
	}()
	return func() error { return errors.Join(socket.Close(), os.Remove(path)) }, nil
}

func waysToRun(name string, config kata.Config) ([]sandbox.Runtime, error) {
	if name != kata.RuncRuntime {
		return agent.Runtimes([]string{name}, !needsKVMHost, config)
	}
	return []sandbox.Runtime{{Name: name, Isolation: "none", Open: func(ctx context.Context, host driver.Host) (driver.Driver, error) {
		return kata.NewRuncForTests(ctx, host, config.Containerd)
	}}}, nil
}

func (c *privateContainerd) socket() string { return filepath.Join(c.dir, "state", "containerd.sock") }

func (c *privateContainerd) start() error {
	// The longer timeouts keep a restarted containerd on a slow host from taking a live shim for dead.
	const settings = `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
[timeouts]
"io.containerd.timeout.shim.load" = "2m"
"io.containerd.timeout.shim.cleanup" = "2m"
`
	config, logFile := filepath.Join(c.dir, "config.toml"), filepath.Join(c.dir, "log")
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err := errors.Join(err, os.WriteFile(config, []byte(settings), 0o600)); err != nil {
		return err
	}
	defer log.Close()
	process := exec.CommandContext(context.Background(), "containerd", "--config", config, "--address", c.socket(),
		"--root", filepath.Join(c.dir, "root"), "--state", filepath.Join(c.dir, "state"))
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := process.Start(); err != nil {
		return err
	}
	c.process = process
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if conn, err := (&net.Dialer{}).DialContext(ctx, "unix", c.socket()); err == nil {
			return conn.Close()
		}
	}
	said, _ := os.ReadFile(logFile)
	return fmt.Errorf("containerd did not start: %s", said)
}

// note adds a line to containerd's log.
func (c *privateContainerd) note(message string) {
	if log, err := os.OpenFile(filepath.Join(c.dir, "log"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = fmt.Fprintf(log, "time=%s %q\n", time.Now().Format(time.TimeOnly), message)
		_ = log.Close()
	}
}

func (c *privateContainerd) kill() {
	if c.process != nil {
		_ = c.process.Process.Kill()
		_ = c.process.Wait()
		c.process = nil
	}
}

func (c *privateContainerd) containers(ctx context.Context) (names []string, err error) {
	client, err := containerd.New(c.socket())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	spaces, err := client.NamespaceService().List(ctx)
	for _, space := range spaces {
		containers, listErr := client.ContainerService().List(namespaces.WithNamespace(ctx, space))
		for _, container := range containers {
			names = append(names, container.ID)
		}
		err = errors.Join(err, listErr)
	}
	return names, err
}

// showContainerdsLog gives a failed test what the sandbox's shims said.
func (b *box) showContainerdsLog(t *testing.T) {
	t.Helper()
	if !t.Failed() || !usesContainerd(b.spec.GetRuntime()) {
		return
	}
	log, _ := os.ReadFile(filepath.Join(daemon.dir, "log"))
	for line := range strings.Lines(string(log)) {
		// A shim's panic names no sandbox.
		if strings.Contains(line, b.id) || !strings.HasPrefix(line, "time=") {
			t.Logf("containerd: %.1000s", strings.TrimSpace(line))
		}
	}
}

// mentions returns the files matching pattern whose path or contents name the sandbox.
func (b *box) mentions(pattern string) (found []string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if contents, _ := os.ReadFile(path); strings.Contains(path+string(contents), b.id) {
			found = append(found, path)
		}
	}
	return found
}

// requireNothingInContainerd checks that no container, shim, loop device or folder of the sandbox is left.
func (b *box) requireNothingInContainerd(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		containers, err := daemon.containers(t.Context())
		assert.NoError(c, err)
		assert.NotContains(c, strings.Join(containers, " "), b.id)
		for _, pattern := range []string{
			"/proc/[0-9]*/cmdline", "/sys/block/loop*/loop/backing_file", filepath.Join(daemon.dir, "state/*/*/*"),
			"/run/vc/*/*", "/run/kata/*", "/run/kata-containers/shared/sandboxes/*",
		} {
			assert.Empty(c, b.mentions(pattern))
		}
	}, patience, 100*time.Millisecond)
	require.Empty(t, b.cgroups(t), "a late clean-up made the cgroup again")
}
