package files

import (
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// draftPrefix starts the name of a file that is still being written. Watches pass over it.
	draftPrefix = ".glovebox-upload-"
	// replacementSuffix ends the name of one that takes the place of another file.
	replacementSuffix = "-again"
	maxLinks          = 40
)

func draftName() string { return draftPrefix + strconv.FormatUint(rand.Uint64(), 36) }

// draft is the next content of a file, beside it until it is whole.
type draft struct {
	dir        int
	name       string
	finalName  string
	file       *os.File
	supersedes *unix.Stat_t
}

func upload(w http.ResponseWriter, r *http.Request, at target) error {
	query := r.URL.Query()
	if strings.HasSuffix(query.Get("path"), "/") {
		return problem.New(problem.InvalidRequest, "a path that ends in a slash names a directory; add the file's name")
	}
	var mode *uint32
	if text := query.Get("mode"); text != "" {
		parsed, err := strconv.ParseUint(text, 8, 32)
		if err != nil || parsed > maxMode {
			return errBadMode()
		}
		mode = new(uint32(parsed))
	}

	var next *draft
	err := at.who.Do(func() (err error) {
		next, err = at.openDraft()
		return err
	})
	if err != nil {
		return err
	}
	defer next.discard()
	if err := copyIn(next.file, requestBody{r.Body}, r.ContentLength); err != nil {
		return err
	}
	if err := next.extend(query["attribute"]); err != nil {
		return err
	}
	if err := next.setAttributes(at.who, mode); err != nil {
		return err
	}
	if err := next.file.Close(); err != nil {
		return err
	}
	if err := at.who.Do(func() error { return unix.Renameat(next.dir, next.name, next.dir, next.finalName) }); err != nil {
		return err
	}
	w.Header().Set(guestlink.PathHeader, url.QueryEscape(at.path))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (t target) openDraft() (*draft, error) {
	if err := makeParents(t.path); err != nil {
		return nil, err
	}
	final, existing, err := followLinks(t.path)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		if err := t.requireRegular(existing); err != nil {
			return nil, err
		}
		// A rename asks only the directory, but the caller means to write the file.
		if err := unix.Faccessat2(unix.AT_FDCWD, final, unix.W_OK, unix.AT_EACCESS); err != nil {
			return nil, err
		}
	}
	parent, finalName := path.Split(final)
	d := &draft{name: draftName(), finalName: finalName, supersedes: existing}
	if existing != nil {
		d.name += replacementSuffix
	}
	if d.dir, err = unix.Open(parent, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return nil, err
	}
	fd, err := unix.Openat(d.dir, d.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		_ = unix.Close(d.dir)
		return nil, err
	}
	d.file = os.NewFile(uintptr(fd), final)
	return d, nil
}

// followLinks returns the path that a write to name would reach, and what is there, if anything.
func followLinks(name string) (string, *unix.Stat_t, error) {
	for range maxLinks {
		var stat unix.Stat_t
		if err := unix.Lstat(name, &stat); errors.Is(err, unix.ENOENT) {
			return name, nil, nil
		} else if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			return name, &stat, err
		}
		link, err := os.Readlink(name)
		if err != nil {
			return "", nil, err
		}
		if !path.IsAbs(link) {
			dir, _ := path.Split(name)
			link = dir + link // Not cleaned: only the kernel knows where ".." leads.
		}
		name = link
	}
	return "", nil, unix.ELOOP
}

// setAttributes runs as root, to keep the owner of a file that the writer may write but does not own. It gives the
// writer no more than that: no set-id bit survives, and a writer who chooses the mode, or is elevated, gets a file
// of their own.
func (d *draft) setAttributes(writer account.Account, chosenMode *uint32) error {
	fd, mode := int(d.file.Fd()), uint32(newFileMode)
	if old := d.supersedes; old != nil {
		mayChmod := writer.UID == old.Uid || writer.UID == 0 && !writer.Elevated
		if mode = old.Mode & maxMode; !mayChmod {
			mode &^= unix.S_ISUID | unix.S_ISGID
		}
		if mayChmod || chosenMode == nil && !writer.Elevated {
			if err := unix.Fchown(fd, int(old.Uid), int(old.Gid)); err != nil {
				return err
			}
		}
	}
	if chosenMode != nil {
		mode = *chosenMode
	}
	return unix.Fchmod(fd, mode)
}

// discard finds nothing to remove once the draft has taken its final name.
func (d *draft) discard() {
	_ = d.file.Close()
	_ = unix.Unlinkat(d.dir, d.name, 0)
	_ = unix.Close(d.dir)
}

// requestBody keeps a broken connection from being taken for an error of the disk.
type requestBody struct{ io.Reader }

func (b requestBody) Read(block []byte) (int, error) {
	n, err := b.Reader.Read(block)
	if err != nil && !errors.Is(err, io.EOF) {
		err = problem.New(problem.InvalidRequest, "the upload broke off before its end; send it again")
	}
	return n, err
}

// copyIn writes in large blocks, since system calls are dear in a sandbox. The size is a hint, negative if unknown.
func copyIn(file *os.File, content io.Reader, size int64) error {
	if size < 0 || size > blockBytes {
		size = blockBytes
	}
	// The wrappers hide ReadFrom and WriteTo, which would bring small blocks of their own.
	_, err := io.CopyBuffer(struct{ io.Writer }{file}, struct{ io.Reader }{content}, make([]byte, max(size, 1)))
	return err
}
