// Package tests3 gives tests a real S3 service, SeaweedFS, which checks every request's signature.
package tests3

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/objectstore"
)

// ports is how many the service needs, in a row.
const ports = 8

// Server is a service that ends with its test.
type Server struct {
	Config  objectstore.Config
	process *child.Process
}

// Start returns once the service takes writes. That needs over 15 seconds, so let subtests share it.
func Start(t testing.TB) *Server {
	t.Helper()
	port := freePorts(t)
	address := "127.0.0.1:" + strconv.Itoa(port)
	s := &Server{Config: objectstore.Config{
		Location: "s3://glovebox/tests", Endpoint: "http://" + address, AccessKey: rand.Text(), SecretKey: rand.Text(),
	}}
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	command := exec.Command(script(t), dir, address)
	command.Env = append(os.Environ(), "GLOVEBOX_S3_ACCESS_KEY="+s.Config.AccessKey, "GLOVEBOX_S3_SECRET_KEY="+s.Config.SecretKey)
	command.Stdout, command.Stderr = log, log
	s.process, err = child.Start(command, syscall.SIGKILL)
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Kill()
		for used := range ports {
			sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-grpc-%d.sock", port+used))
			for _, socket := range sockets {
				_ = os.Remove(socket)
			}
		}
	})

	store, err := s.Config.Open()
	require.NoError(t, err)
	// Only the second write waits for the service's warm-up.
	for deadline, writes := time.After(5*time.Minute), 0; ; {
		if err = store.Put(t.Context(), "ready", strings.NewReader("yes"), 3); err == nil {
			if writes++; writes == 2 {
				return s
			}
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.process.Done():
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		require.FailNow(t, "the S3 service did not start", "%v\n%s", err, output)
	}
}

// Kill ends the service at once.
func (s *Server) Kill() { _ = s.process.Stop(syscall.SIGKILL, time.Minute) }

func script(t testing.TB) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "scripts", "run-s3.sh")
		if _, err := os.Stat(path); err == nil || dir == "/" {
			return path
		}
	}
}

// freePorts returns the first of a row, from below those that child.FreeAddress hands out.
func freePorts(t testing.TB) (first int) {
	require.Eventually(t, func() bool {
		first = 2000 + ports*mathrand.IntN(1000)
		for next := range ports {
			if child.CheckFree("127.0.0.1:"+strconv.Itoa(first+next)) != nil {
				return false
			}
		}
		return true
	}, time.Minute, time.Millisecond, "no ports are free")
	return first
}
