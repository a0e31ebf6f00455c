package objectstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/internal/durable"
)

// PartialDir is where in a folder objects are written before they get their names.
const PartialDir = "partial"

// Folder is a store whose objects are the files below a path.
type Folder string

func (f Folder) path(name string) (string, error) {
	return filepath.Join(string(f), name), checkName(name)
}

// Put implements Store.
func (f Folder) Put(_ context.Context, name string, contents io.Reader, size int64) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	return failed(f.write(path, contents, size))
}

func (f Folder) write(path string, contents io.Reader, size int64) error {
	partial := filepath.Join(string(f), PartialDir)
	if err := errors.Join(f.makeDir(partial), f.makeDir(filepath.Dir(path))); err != nil {
		return err
	}
	file, err := os.CreateTemp(partial, "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := io.CopyN(file, contents, size); err != nil {
		return err
	}
	if err := errors.Join(f.handOver(file.Name()), file.Sync()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(path))
}

// handOver gives what root has made to the owner of the store. An agent is root, and the other services need not be.
func (f Folder) handOver(path string) error {
	var owner syscall.Stat_t
	if os.Geteuid() != 0 || syscall.Stat(string(f), &owner) != nil || owner.Uid == 0 {
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

func (f Folder) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := errors.Join(f.makeDir(filepath.Dir(dir)), os.MkdirAll(dir, 0o700), f.handOver(dir)); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(dir))
}

// Get implements Store.
func (f Folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	path, err := f.path(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(name)
	} else if err != nil {
		return nil, failed(err)
	}
	return body{file}, nil
}

// Has implements Store.
func (f Folder) Has(_ context.Context, name string) (bool, error) {
	path, err := f.path(name)
	if err != nil {
		return false, err
	}
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, failed(err)
}

// Delete implements Store.
func (f Folder) Delete(_ context.Context, name string) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return failed(err)
	}
	return nil
}

// Sign implements Store. A folder cannot confine anyone: its guests see all of it.
func (Folder) Sign(_ context.Context, _, name string, _ time.Duration) (Link, error) {
	return Link{Name: name}, checkName(name)
}
