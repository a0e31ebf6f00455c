package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/localdb"
)

// hostPostgres starts the host's Postgres for the rest of this process's life, and returns its URL.
func hostPostgres() (string, error) {
	dir, err := os.MkdirTemp("", "glovebox-postgres-")
	if err != nil {
		return "", err
	}
	if err := removeAfterExit(dir); err != nil {
		return "", err
	}
	address, err := child.FreeAddress()
	if err != nil {
		return "", err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	server := localdb.Postgres{Dir: dir, Address: address, Password: rand.Text(), Disposable: true}
	if _, err := server.Start(context.Background(), log); err != nil {
		output, _ := os.ReadFile(log.Name())
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return server.SuperuserURL("postgres"), nil
}

// removeAfterExit leaves a shell behind that removes dir once this process, and then the server that locks dir, is gone.
func removeAfterExit(dir string) error {
	// The writing end is a bare descriptor, which nothing closes but the end of this process.
	var pipe [2]int
	if err := syscall.Pipe2(pipe[:], syscall.O_CLOEXEC); err != nil {
		return err
	}
	lifeline := os.NewFile(uintptr(pipe[0]), "lifeline")
	defer lifeline.Close()
	command := exec.Command("sh", "-c", `read -r _; flock "$1" rm -rf "$1"`, "sh", dir)
	command.Stdin = lifeline
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command.Start()
}

// hostRedis starts the host's Redis for one test, and returns its URL.
func hostRedis(t testing.TB) (string, error) {
	address, err := child.FreeAddress()
	if err != nil {
		return "", err
	}
	server := localdb.Redis{Dir: t.TempDir(), Address: address, Password: rand.Text()}
	process, err := server.Start(context.Background(), nil)
	if err != nil {
		return "", err
	}
	t.Cleanup(func() { _ = process.Stop(syscall.SIGKILL, time.Minute) })
	return server.SuperuserURL(), nil
}
