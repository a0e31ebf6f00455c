package fleet

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// service is the one program of a machine. Only the test restarts it.
type service struct {
	*machine
	address        string
	arguments, env []string
	logFile        string

	process *os.Process
	exited  chan struct{}
}

// newService returns one that is not yet started.
func (f *fleet) newService(on *machine, port int, env []string, arguments ...string) *service {
	s := &service{
		machine: on, address: fmt.Sprint(on.ip, ":", port), env: env, arguments: arguments,
		logFile: filepath.Join(f.logDir, on.name+".log"),
	}
	return s
}

// launch starts the service, unless it runs. Each start has a new mount namespace, as a container's does.
func (s *service) launch(t *testing.T) {
	t.Helper()
	if s.running() {
		return
	}
	log, err := os.OpenFile(s.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(t, err)
	defer log.Close()
	command := exec.Command("env", s.arguments...)
	command.Env, command.Stdout, command.Stderr = slices.Clone(s.env), log, log
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	require.NoError(t, s.start(command))
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		defer close(exited)
		_ = command.Wait() // Most are killed.
	}()
}

func (s *service) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// up launches the services, and returns once they accept connections.
func up(t *testing.T, services ...*service) {
	t.Helper()
	for _, s := range services {
		s.launch(t)
	}
	for _, s := range services {
		harness.Eventually(t, func() error {
			if !s.running() {
				require.FailNow(t, s.name+" has ended", contents(s.logFile))
			}
			connection, err := net.Dial("tcp", s.address)
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}
}

// down signals the services and waits for their end. They are up again at the test's end, if not before.
func down(t *testing.T, signal syscall.Signal, services ...*service) {
	t.Helper()
	t.Cleanup(func() { up(t, services...) })
	for _, s := range services {
		require.NoError(t, s.process.Signal(signal), s.name)
	}
	for _, s := range services {
		<-s.exited
	}
	harness.HTTP.CloseIdleConnections()
}
