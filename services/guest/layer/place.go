package layer

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/guest/confine"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const newDirMode = 0o755

// placer unpacks a tar as COPY does. It follows links to directories wherever they lead: all of it is the sandbox.
type placer struct {
	// owner is nil if the entries keep theirs.
	owner *account.Account
	block []byte
	// dirs get their times last, since new entries would change them.
	dirs []*tar.Header
}

func receiveFiles(_ http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	p := placer{block: make([]byte, blockBytes)}
	if name := query.Get("owner"); name != "" {
		owner, err := account.Load().Lookup(name)
		if err != nil {
			return err
		}
		p.owner = &owner
	}
	mode, err := strconv.ParseUint(cmp.Or(query.Get("mode"), "755"), 8, 12)
	if err != nil {
		return problem.New(problem.InvalidRequest, "a mode is an octal number up to 7777")
	}
	return p.place(query.Get("path"), guestlink.Destination(query.Get("as")), uint32(mode), bufio.NewReaderSize(r.Body, blockBytes))
}

func (p *placer) place(destination string, as guestlink.Destination, mode uint32, body io.Reader) error {
	dir, err := resolve(destination)
	if err != nil {
		return err
	}
	var rename string
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		switch as {
		case guestlink.FolderOrFile:
			dir, rename = path.Split(dir)
		case guestlink.ExistingFolder:
			return problem.New(problem.InvalidRequest, "%q is not a folder, so it cannot take several files; end it with a slash", destination)
		case guestlink.Folder:
		}
	}
	// A folder that is there already may be asked for anywhere, as a working directory.
	target := path.Join(dir, rename)
	kept := guestlink.InLayers(target) || strings.HasPrefix(target, guestlink.ScratchDir+"/")
	errNotKept := problem.New(problem.InvalidRequest, "a template cannot keep %q, which each sandbox gets afresh; choose another path", target)
	if _, err := os.Stat(dir); err != nil && !kept {
		return errNotKept
	}
	if err := p.makeDir(path.Clean(dir), mode); err != nil {
		return err
	}
	archive := tar.NewReader(body)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return p.finish()
		case err != nil:
			return problem.New(problem.InvalidRequest, "the files did not arrive whole: %v", err)
		case !kept:
			return errNotKept
		case !filepath.IsLocal(header.Name), header.Typeflag == tar.TypeLink && !filepath.IsLocal("./"+header.Linkname):
			return problem.New(problem.InvalidRequest, "the entry %.500q leads outside its folder", header.Name)
		}
		header.Name = path.Join(dir, cmp.Or(rename, header.Name))
		if header.Typeflag == tar.TypeLink {
			header.Linkname = path.Join(dir, header.Linkname)
		}
		// A copy of a whole root has such entries.
		if guestlink.InLayers(target) && !guestlink.InLayers(header.Name) {
			continue
		}
		if err := p.entry(header, archive); err != nil {
			return aboutFile(header.Name, err)
		}
	}
}

// resolve follows the links in a path whose end need not exist.
func resolve(name string) (string, error) {
	end, err := confine.TruePath(name)
	return end, aboutFile(name, err)
}

// makeDir makes a directory and its parents, and leaves those that exist as they are.
func (p *placer) makeDir(dir string, mode uint32) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	} else if err == nil {
		return aboutFile(dir, unix.ENOTDIR)
	}
	if err := p.makeDir(path.Dir(dir), newDirMode); err != nil {
		return err
	}
	if err := os.Mkdir(dir, newDirMode); err != nil {
		return err
	}
	return p.setAttributes(&tar.Header{Name: dir, Mode: int64(mode)})
}

func (p *placer) entry(header *tar.Header, content io.Reader) error {
	existing, err := os.Lstat(header.Name)
	switch isDir := header.Typeflag == tar.TypeDir; {
	case err != nil:
		err = p.makeDir(path.Dir(header.Name), newDirMode)
	case isDir && existing.Mode().Type() == fs.ModeSymlink:
		// Such as /lib, which is to stay a link.
		var dir string
		if dir, err = resolve(header.Name); err == nil {
			err = p.makeDir(dir, newDirMode)
		}
		return err
	case isDir && !existing.IsDir():
		return unix.ENOTDIR
	case !isDir && existing.IsDir():
		return unix.EISDIR
	case !isDir:
		err = unix.Unlink(header.Name)
	}
	if err != nil {
		return err
	}
	if err := p.create(header, content); err != nil || header.Typeflag == tar.TypeLink {
		return err
	}
	if err := p.setAttributes(header); err != nil {
		return err
	}
	return setTime(header)
}

func (p *placer) create(header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		p.dirs = append(p.dirs, header)
		return os.MkdirAll(header.Name, newDirMode)
	case tar.TypeSymlink:
		return unix.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return unix.Link(header.Linkname, header.Name)
	case tar.TypeFifo:
		return unix.Mkfifo(header.Name, 0o600)
	case tar.TypeReg:
		file, err := os.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, p.block) // The wrapper hides ReadFrom and its own buffer.
		return cmp.Or(err, file.Close())
	default:
		return errors.New("it is a device, which cannot be copied")
	}
}

// setAttributes begins with the owner, since a change of owner clears set-id bits and capabilities.
func (p *placer) setAttributes(header *tar.Header) error {
	uid, gid := header.Uid, header.Gid
	if p.owner != nil {
		uid, gid = int(p.owner.UID), int(p.owner.GID)
	}
	if err := os.Lchown(header.Name, uid, gid); err != nil || header.Typeflag == tar.TypeSymlink {
		return err
	}
	for record, value := range header.PAXRecords {
		if key, found := strings.CutPrefix(record, attributePrefix); found {
			if err := unix.Lsetxattr(header.Name, key, []byte(value), 0); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
				return err
			}
		}
	}
	return unix.Chmod(header.Name, uint32(header.Mode&0o7777))
}

func (p *placer) finish() error {
	for _, dir := range p.dirs {
		if err := setTime(dir); err != nil {
			return aboutFile(dir.Name, err)
		}
	}
	return nil
}

func setTime(header *tar.Header) error {
	modified := unix.Timespec{Sec: header.ModTime.Unix()}
	return unix.UtimesNanoAt(unix.AT_FDCWD, header.Name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

func aboutFile(name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	return &fs.PathError{Op: "place", Path: name, Err: err}
}
