package files

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// kernelDirs are left empty in an archive or a watch of the root directory.
var kernelDirs = []string{"/proc", "/sys", "/dev"}

func downloadArchive(w http.ResponseWriter, _ *http.Request, at target) error {
	answer := &archiveAnswer{w: w}
	names := account.Load()
	err := at.who.Do(func() error { return pack(at, names, answer) })
	if err != nil && answer.begun {
		panic(http.ErrAbortHandler) // A tar that ends early could pass for a whole one.
	}
	return err
}

type archiveAnswer struct {
	w     http.ResponseWriter
	begun bool
}

func (a *archiveAnswer) Write(data []byte) (int, error) {
	if !a.begun {
		a.w.Header().Set("Content-Type", "application/x-tar")
		a.begun = true
	}
	return a.w.Write(data)
}

type inode struct{ device, number uint64 }

type packer struct {
	archive *tar.Writer
	names   account.Database
	block   []byte
	linked  map[inode]string // The first name of each file that has several.
}

// pack writes the contents of a directory. It leaves out pipes, sockets, devices, and what vanishes while it looks.
func pack(from target, names account.Database, w io.Writer) error {
	root, err := filepath.EvalSymlinks(from.path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, blockBytes)
	p := packer{archive: tar.NewWriter(buffered), names: names, block: make([]byte, blockBytes), linked: map[inode]string{}}
	err = filepath.WalkDir(root, func(found string, entry fs.DirEntry, err error) error {
		if found == root {
			if err == nil && !entry.IsDir() {
				return problem.New(problem.InvalidRequest, "%q is not a directory; download it as a file", from.path)
			}
			return err
		}
		at := target{who: from.who, path: found}
		if err == nil {
			name, _ := filepath.Rel(root, found) // Both are absolute.
			err = p.entry(at, name)
		}
		if err == nil && entry.IsDir() && slices.Contains(kernelDirs, found) {
			return fs.SkipDir
		}
		if errors.Is(err, unix.ENOENT) {
			return nil
		}
		return at.explain(err)
	})
	if err != nil {
		return err
	}
	return errors.Join(p.archive.Close(), buffered.Flush())
}

func (p *packer) entry(at target, name string) (err error) {
	var stat unix.Stat_t
	if err := unix.Lstat(at.path, &stat); err != nil {
		return err
	}
	header := &tar.Header{
		Name:    name,
		Mode:    int64(stat.Mode & maxMode),
		Uid:     int(stat.Uid),
		Gid:     int(stat.Gid),
		Uname:   p.names.UserName(stat.Uid),
		Gname:   p.names.GroupName(stat.Gid),
		ModTime: time.Unix(stat.Mtim.Sec, 0),
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
	case unix.S_IFLNK:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(at.path); err != nil {
			return err
		}
	case unix.S_IFREG:
		id := inode{stat.Dev, stat.Ino}
		if first, seen := p.linked[id]; seen {
			header.Typeflag, header.Linkname = tar.TypeLink, first
			break
		}
		if err = p.file(at, header); err == nil && stat.Nlink > 1 {
			p.linked[id] = name
		}
		return err
	default:
		return nil
	}
	return p.archive.WriteHeader(header)
}

func (p *packer) file(at target, header *tar.Header) error {
	file, size, err := at.openRegular()
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, size
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	copied, err := io.CopyBuffer(p.archive, io.LimitReader(file, size), p.block)
	if err == nil && copied < size {
		return problem.New(problem.WrongState, "%q shrank while it was read; try again when nothing writes it", at.path)
	}
	return err
}
