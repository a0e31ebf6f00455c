package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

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
