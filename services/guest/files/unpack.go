package files

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/padding"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var gzipMagic = []byte{0x1f, 0x8b}

func uploadArchive(w http.ResponseWriter, r *http.Request, at target) error {
	if err := at.who.Do(func() error { return unpack(at, requestBody{r.Body}) }); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// unpacker writes only below its root. A symbolic link may name anything, but nothing is written through one that
// leads outside. What it makes belongs to the account, whatever the archive says.
type unpacker struct {
	root *os.Root
	// dirs get their attributes last, since a mode could shut the rest out and new entries would change the time.
	dirs map[string]dirAttributes
}

type dirAttributes struct {
	mode     fs.FileMode
	modified time.Time
}

// unpack keeps the entries that came before a failure. Each file is either whole or as it was.
func unpack(into target, body io.Reader) error {
	content, err := decompressed(body)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(into.path, newDirMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(into.path)
	if err != nil {
		return err
	}
	defer root.Close()

	u := unpacker{root: root, dirs: map[string]dirAttributes{}}
	archive := tar.NewReader(content)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return damaged(err)
		}
		if err := u.entry(header, archiveContent{archive}); err != nil {
			return explainEntry(into, header.Name, err)
		}
	}
	// A gzip stream's checksum comes after the tar's end.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return damaged(err)
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(u.dirs))) {
		if err := u.finishDir(name); err != nil {
			return explainEntry(into, name, err)
		}
	}
	return nil
}

func decompressed(body io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(body, blockBytes)
	start, err := buffered.Peek(len(gzipMagic))
	if err != nil {
		return nil, damaged(err)
	}
	if !bytes.Equal(start, gzipMagic) {
		return buffered, nil
	}
	unzipped, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, damaged(err)
	}
	return padding.Gzip(buffered, unzipped), nil
}

func (u *unpacker) entry(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if len(header.Name) >= unix.PathMax {
		return problem.New(problem.InvalidRequest, "the archive's entry %.200q has a path of %d bytes, and the most is %d", header.Name, len(header.Name), unix.PathMax-1)
	}
	if !filepath.IsLocal(header.Name) {
		return errOutside(header.Name)
	}
	name := path.Clean(header.Name)
	switch header.Typeflag {
	case tar.TypeDir:
		if name == "." {
			return nil // The directory that was asked for keeps its own attributes.
		}
		u.dirs[name] = dirAttributes{mode: header.FileInfo().Mode(), modified: header.ModTime}
		return u.root.MkdirAll(name, newDirMode)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		return u.place(name, func(at string) error { return u.writeFile(at, header, content) })
	case tar.TypeSymlink:
		return u.place(name, func(at string) error { return u.writeSymlink(at, header) })
	case tar.TypeLink:
		if !filepath.IsLocal(header.Linkname) {
			return errOutside(header.Name)
		}
		return u.place(name, func(at string) error { return u.root.Link(header.Linkname, at) })
	default:
		return problem.New(problem.InvalidRequest, "the archive's entry %.500q is not a file, directory or link; leave it out", header.Name)
	}
}

// place gives an entry its name only once it is whole. A failure never removes that name, which on a volume may by then
// be another sandbox's file. create must read nothing if the parent is missing.
func (u *unpacker) place(name string, create func(at string) error) error {
	draft := path.Join(path.Dir(name), draftName())
	// The draft also outlives a rename that succeeds, if both names were links to one file.
	defer func() { _ = u.root.Remove(draft) }()
	err := create(draft)
	if errors.Is(err, unix.ENOENT) {
		if err = u.root.MkdirAll(path.Dir(name), newDirMode); err == nil {
			err = create(draft)
		}
	}
	if err != nil {
		return err
	}
	return u.root.Rename(draft, name)
}

func (u *unpacker) writeFile(name string, header *tar.Header, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = copyIn(file, content, header.Size); err == nil {
		err = file.Chmod(header.FileInfo().Mode())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return u.root.Chtimes(name, time.Time{}, header.ModTime)
}

func (u *unpacker) writeSymlink(name string, header *tar.Header) error {
	if err := u.root.Symlink(header.Linkname, name); err != nil {
		return err
	}
	dir, err := u.root.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: header.ModTime.Unix(), Nsec: int64(header.ModTime.Nanosecond())}}
	return unix.UtimesNanoAt(int(dir.Fd()), path.Base(name), times, unix.AT_SYMLINK_NOFOLLOW)
}

// finishDir leaves alone a directory that was there before and is someone else's.
func (u *unpacker) finishDir(name string) error {
	err := u.root.Chtimes(name, time.Time{}, u.dirs[name].modified)
	if err == nil {
		err = u.root.Chmod(name, u.dirs[name].mode)
	}
	if errors.Is(err, unix.EPERM) {
		return nil
	}
	return err
}

func explainEntry(into target, name string, err error) error {
	if _, ok := problem.As(err); ok {
		return err
	}
	if _, ok := errors.AsType[syscall.Errno](err); !ok {
		return errOutside(name) // os.Root has no exported error for an escape, but all its others are the kernel's.
	}
	return target{who: into.who, path: path.Join(into.path, name)}.explain(err)
}

func errOutside(name string) error {
	return problem.New(problem.InvalidRequest, "the archive's entry %.500q leads outside the directory; use relative names that stay inside it", name)
}

func damaged(err error) error {
	if _, ok := problem.As(err); ok {
		return err
	}
	return problem.New(problem.InvalidRequest, "the body is not a whole tar archive, plain or gzipped: %v", err)
}

// archiveContent keeps a damaged archive from being taken for an error of the disk.
type archiveContent struct{ io.Reader }

func (c archiveContent) Read(block []byte) (int, error) {
	n, err := c.Reader.Read(block)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
