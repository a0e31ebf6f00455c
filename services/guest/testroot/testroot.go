// Package testroot lets a test unpack a hostile archive where even an escape cannot reach the host's files.
package testroot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Inside is the folder that a test may change.
const Inside = "/inside"

// Run gives action a root of its own, which has Inside and the file /outside/secret. It returns the path of Inside on
// the host, and whether all else is as it was. It needs root, and action must start no goroutine.
func Run(t *testing.T, action func()) (inside string, confined bool) {
	root := t.TempDir()
	require.NoError(t, errors.Join(os.Mkdir(root+Inside, 0o755), os.Mkdir(root+"/outside", 0o700),
		os.WriteFile(root+"/outside/secret", []byte("precious"), 0o600)))
	before := survey(t, root)

	ended := make(chan error)
	go func() {
		runtime.LockOSThread() // For good, so that the thread does nothing else.
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = errors.Join(unix.Chroot(root), unix.Chdir("/"))
		}
		if err == nil {
			action()
		}
		ended <- err
	}()
	require.NoError(t, <-ended, "change the root")
	return root + Inside, slices.Equal(before, survey(t, root))
}

func survey(t *testing.T, root string) (found []string) {
	require.NoError(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if name == root+Inside && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || unix.Lstat(name, &stat) != nil {
			found = append(found, name) // It is too deep to be read, and so is new.
			return nil
		}
		found = append(found, fmt.Sprint(name, stat.Ino, stat.Mode, stat.Nlink, stat.Uid, stat.Size, stat.Mtim))
		return nil
	}))
	return found
}
