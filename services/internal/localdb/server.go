// Package localdb runs a private Postgres and Redis from the host's packages, for `gloveboxd dev` and for tests.
// Both listen on loopback, demand a password, run unprivileged, and die with the process that started them.
package localdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/internal/child"
)

const (
	// inheritedDir is how a server reaches its folder. Going through a descriptor works whatever the folder's path
	// holds, and even when only root may enter the folders above it.
	inheritedDir = "/proc/self/fd/3"
	startTimeout = 5 * time.Minute
	stopTimeout  = 2 * time.Minute
	pollInterval = 10 * time.Millisecond
)

// home is a server's folder and the account that it runs as.
type home struct {
	dir *os.File
	// account is nil when this process is not root, and the server runs as its user.
	account *syscall.Credential
}

// openHome makes and locks dir. Every process of the server inherits the lock, so holding it proves that the last
// server here is wholly gone.
func openHome(ctx context.Context, dir, accountName string) (*home, error) {
	account, err := unprivilegedAccount(accountName)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o711); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, nil, func(context.Context) error {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	})
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("wait for the previous server in %s to end: %w", dir, err)
	}
	return &home{dir: file, account: account}, nil
}

func unprivilegedAccount(name string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup(name)
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("find an unprivileged account to run %s as: %w", name, err)
		}
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// give hands a file to the server's account.
func (h *home) give(path string) error {
	if h.account == nil {
		return nil
	}
	return os.Lchown(path, int(h.account.Uid), int(h.account.Gid))
}

func (h *home) command(log io.Writer, program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir = "/"
	command.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	command.Stdout, command.Stderr = log, log
	command.ExtraFiles = []*os.File{h.dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: h.account}
	return command
}

// serve starts a server and returns once it answers ping.
func serve(ctx context.Context, command *exec.Cmd, quit syscall.Signal, ping func(context.Context) error) (*child.Process, error) {
	process, err := child.Start(command, quit)
	if err != nil {
		return nil, err
	}
	if err := poll(ctx, process.Done(), ping); err != nil {
		return nil, errors.Join(err, process.Stop(quit, stopTimeout))
	}
	return process, nil
}

func poll(ctx context.Context, exited <-chan struct{}, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, 10*time.Second)
		err := try(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return errors.New("the server exited")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}
