// Package durable writes files that a crash leaves whole: either as they were or as they were meant to be.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces path with a file of mode 0600 and returns once that would survive a power cut.
func WriteFile(path string, contents []byte) error {
	if err := replace(path, contents, true); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// ReplaceFile is WriteFile for contents that need only survive the death of a process.
func ReplaceFile(path string, contents []byte) error {
	return replace(path, contents, false)
}

// CreateFile is WriteFile, but leaves a file that exists as it is. Of several that try at once, one wins whole.
func CreateFile(path string, contents []byte) error {
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	if err := replace(draft, contents, true); err != nil {
		return err
	}
	err := os.Link(draft, path)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return errors.Join(err, os.Remove(draft), Sync(filepath.Dir(path)))
}

func replace(path string, contents []byte, flush bool) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	if err == nil && flush {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// Sync flushes a file or a directory.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
