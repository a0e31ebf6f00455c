package files

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/byterange"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// maxGeneratedBytes bounds a file that has to be read whole to learn its size.
const maxGeneratedBytes = 8 << 20

func download(w http.ResponseWriter, r *http.Request, at target) error {
	var file *os.File
	var size int64
	err := at.who.Do(func() (err error) {
		file, size, err = at.openRegular()
		return err
	})
	if err != nil {
		return err
	}
	defer file.Close()

	var content io.ReadSeeker = file
	if isGenerated(file, size) {
		whole, err := at.readGenerated(file)
		if err != nil {
			return err
		}
		content, size = bytes.NewReader(whole), int64(len(whole))
	}
	return byterange.Serve(w, r, content, size)
}

// openRegular looks before it opens and again after, since a process may swap the file in between.
func (t target) openRegular() (*os.File, int64, error) {
	var stat unix.Stat_t
	if err := unix.Stat(t.path, &stat); err != nil {
		return nil, 0, err
	}
	if err := t.requireRegular(&stat); err != nil {
		return nil, 0, err
	}
	fd, err := unix.Open(t.path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	if err = unix.Fstat(fd, &stat); err == nil {
		err = t.requireRegular(&stat)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, 0, err
	}
	return os.NewFile(uintptr(fd), t.path), stat.Size, nil
}

// isGenerated reports whether a file's size may say nothing: /proc gives zero, and /sys a page.
func isGenerated(file *os.File, size int64) bool {
	var filesystem unix.Statfs_t
	return size == 0 ||
		size == int64(os.Getpagesize()) && unix.Fstatfs(int(file.Fd()), &filesystem) == nil && filesystem.Type == unix.SYSFS_MAGIC
}

// readGenerated reads past the poller, which would wait for ever on a file such as /proc/kmsg.
func (t target) readGenerated(file *os.File) ([]byte, error) {
	var whole []byte
	block := make([]byte, 16<<10)
	for len(whole) <= maxGeneratedBytes {
		n, err := unix.Read(int(file.Fd()), block)
		if n == 0 || errors.Is(err, unix.EAGAIN) {
			return whole, nil
		} else if err != nil {
			return nil, problem.New(problem.InvalidRequest, "cannot read %q: %v", t.path, err)
		}
		whole = append(whole, block[:n]...)
	}
	return nil, problem.New(problem.TooLarge, "%q has no size and yields more than %d bytes; read it with a command", t.path, maxGeneratedBytes)
}
