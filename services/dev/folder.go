package dev

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/glovebox/glovebox/services/internal/durable"
)

// layoutVersion rises when an older gloveboxd could no longer use the folder.
const layoutVersion = "1"

// What the data folder holds.
const (
	layoutFile         = "layout"
	envFile            = "env"
	welcomeFile        = "welcome"
	secretsFile        = "secrets.json"
	encryptionKeysFile = "encryption-keys"
	volumeFile         = "host.xfs"
	hostDir            = "host"
	objectsDir         = "objects"
	identityDir        = "identity"
	postgresDir        = "postgres"
	redisDir           = "redis"
	logsDir            = "logs"
	runDir             = "run"
)

// folder is a data folder that this process has to itself.
type folder struct {
	dir  string
	lock *os.File
}

func openFolder(dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("--data-dir is empty: name a folder")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, lock: lock}
	if err := f.claim(); err != nil {
		lock.Close()
		return nil, err
	}
	return f, nil
}

func (f *folder) claim() error {
	if err := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another `gloveboxd dev` is using %s: stop it, or choose another --data-dir", f.dir)
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", f.dir, err)
	}
	if err := f.checkLayout(); err != nil {
		return err
	}
	// A killed run leaves these behind, and they would tell of a stack that is up.
	return errors.Join(f.clearSignsOfLife(), os.MkdirAll(f.path(runDir), 0o755), os.MkdirAll(f.path(logsDir), 0o755))
}

func (f *folder) checkLayout() error {
	version, err := os.ReadFile(f.path(layoutFile))
	if errors.Is(err, fs.ErrNotExist) {
		for _, name := range []string{envFile, welcomeFile, secretsFile, volumeFile, hostDir, objectsDir, identityDir, postgresDir, redisDir, runDir} {
			if _, err := os.Lstat(f.path(name)); err == nil {
				return fmt.Errorf("%s is not a Glovebox data folder, yet has a %q that would be overwritten: choose another --data-dir", f.dir, name)
			}
		}
		return durable.WriteFile(f.path(layoutFile), []byte(layoutVersion+"\n"))
	} else if err != nil {
		return err
	}
	if found := string(bytes.TrimSpace(version)); found != layoutVersion {
		return fmt.Errorf("%s has layout %q and this gloveboxd knows only layout %s: use the gloveboxd that wrote it, or another --data-dir",
			f.dir, found, layoutVersion)
	}
	return nil
}

func (f *folder) clearSignsOfLife() error {
	return errors.Join(os.RemoveAll(f.path(envFile)), os.RemoveAll(f.path(welcomeFile)), os.RemoveAll(f.path(runDir)))
}

func (f *folder) close() error {
	return errors.Join(f.clearSignsOfLife(), f.lock.Close())
}

func (f *folder) path(names ...string) string {
	return filepath.Join(f.dir, filepath.Join(names...))
}

// publish writes a file for the user who started this process, who is not root if they did so through sudo.
func (f *folder) publish(name, contents string) error {
	draft := f.path(runDir, name)
	if err := durable.ReplaceFile(draft, []byte(contents)); err != nil {
		return err
	}
	if err := giveToInvoker(draft); err != nil {
		return err
	}
	return os.Rename(draft, f.path(name))
}

func giveToInvoker(path string) error {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr != nil || gidErr != nil {
		return nil
	}
	return os.Lchown(path, uid, gid)
}
