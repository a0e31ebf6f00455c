// Package etc writes the few files by which a sandbox's programs learn its name, its resolver and the certificate
// authority that they must trust. Those belong to one sandbox, so it also tells them from what a template may keep.
package etc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

const maxFileBytes = 8 << 20

// Root is the folder that stands for "/". It is empty but in tests.
type Root string

func (r Root) at(name string) string { return string(r) + name }

// Owned reports whether the file at an absolute path is wholly the daemon's, or made from one that is.
func Owned(name string) bool {
	return slices.Contains(anchors, name) || slices.Contains([]string{
		hostnamePath, machineIDPath, resolverPath, hostsPath, sudoersPath,
		"/etc/ssl/certs/glovebox.pem", "/etc/ssl/certs/ca-cert-glovebox.pem",
	}, name)
}

// overwrite writes in place, which needs no free block and works on a bind mount. Images often have a dangling link
// at these paths, so anything but a regular file is replaced.
func overwrite(name, content string, mode uint32) error {
	open := func() (int, error) {
		return unix.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, mode)
	}
	fd, err := open()
	switch {
	case errors.Is(err, unix.ENOENT):
		if err = os.MkdirAll(path.Dir(name), 0o755); err == nil {
			fd, err = open()
		}
	case errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENXIO), errors.Is(err, unix.EISDIR):
		if err = os.Remove(name); err == nil {
			fd, err = open()
		}
	}
	if err == nil {
		// Truncating is dear on ext4, and on the path of every start, where the length seldom changes.
		before, _ := unix.Seek(fd, 0, unix.SEEK_END)
		if err = writeAt(fd, []byte(content), 0); err == nil && before > int64(len(content)) {
			err = unix.Ftruncate(fd, int64(len(content)))
		}
		err = errors.Join(err, unix.Close(fd))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

func writeAt(fd int, data []byte, offset int64) error {
	written, err := unix.Pwrite(fd, data, offset)
	if err == nil && written < len(data) {
		return io.ErrShortWrite
	}
	return err
}

// readRegular fails with fs.ErrInvalid on what is not a regular file, whose reading could block.
func readRegular(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: %w", name, fs.ErrInvalid)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is too large to edit", name)
	}
	return os.ReadFile(name)
}
