// Package files serves a sandbox's files, with the permissions of the account that a request names.
package files

import (
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/guest/settings"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	blockBytes  = 256 << 10
	maxMode     = 0o7777
	newFileMode = 0o644
	newDirMode  = 0o755
)

// Service implements FileService and the plain HTTP routes of package guestlink.
type Service struct {
	settings *settings.Store
	watchers watchers
}

// NewService returns a service that takes its defaults from current.
func NewService(current *settings.Store) *Service { return &Service{settings: current} }

// Route adds the plain HTTP routes.
func (s *Service) Route(mux *http.ServeMux) {
	mux.Handle("GET "+guestlink.FilePath, s.plain(download))
	mux.Handle("PUT "+guestlink.FilePath, s.plain(upload))
	mux.Handle("GET "+guestlink.ArchivePath, s.plain(downloadArchive))
	mux.Handle("PUT "+guestlink.ArchivePath, s.plain(uploadArchive))
}

// plain adapts a handler that returns an error only before it has begun to answer.
func (s *Service) plain(handle func(http.ResponseWriter, *http.Request, target) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		at, err := s.target(query.Get("user"), []byte(query.Get("path")), &guestv1.FileOptions{Elevated: query.Has("elevated")})
		if err == nil {
			err = at.explain(handle(w, r, at))
		}
		if err != nil {
			problem.Write(w, r, err)
		}
	}
}

// target is an absolute path, and who acts on it.
type target struct {
	who     account.Account
	path    string
	options *guestv1.FileOptions
}

func (s *Service) target(user string, path []byte, options *guestv1.FileOptions) (target, error) {
	current := s.settings.Load()
	who, err := current.Account(user)
	if err != nil {
		return target{}, err
	}
	who.Elevated = options.GetElevated() && !current.Filesystem.NoRoot
	resolved, err := current.Resolve(who, string(path))
	return target{who: who, path: resolved, options: options}, err
}

// do runs action with the account's permissions, and explains its error.
func (t target) do(action func() error) error { return t.explain(t.who.Do(action)) }

// explain turns the kernel's error about the target into a problem, if it is the caller's to fix.
func (t target) explain(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	switch errno {
	case unix.ENOENT:
		return problem.New(problem.FileNotFound, "%q does not exist", t.path)
	case unix.EACCES, unix.EPERM:
		return problem.New(problem.PermissionDenied, "user %q lacks permission for %q; change its permissions, or give another user", t.who.Name, t.path)
	case unix.EROFS:
		return problem.New(problem.PermissionDenied, "%q is on a read-only filesystem; write in a folder that the sandbox's policy leaves writable", t.path)
	case unix.ENOSPC, unix.EDQUOT:
		return problem.New(problem.DiskFull, "there is no room for %q; remove files, or use a sandbox with a larger disk", t.path)
	case unix.EFBIG:
		return problem.New(problem.TooLarge, "%q would be larger than its filesystem allows", t.path)
	case unix.EEXIST:
		return problem.New(problem.AlreadyExists, "%q already exists", t.path)
	case unix.EISDIR:
		return problem.New(problem.InvalidRequest, "%q is a directory; give the path of a file", t.path)
	case unix.ENOTDIR:
		return problem.New(problem.InvalidRequest, "%q or one of its parents is not a directory", t.path)
	case unix.ENOTEMPTY:
		return problem.New(problem.InvalidRequest, "the directory %q is not empty; remove it recursively", t.path)
	case unix.EBUSY:
		return problem.New(problem.WrongState, "%q is a mount point or otherwise in use", t.path)
	case unix.EMFILE, unix.ENFILE, unix.ENOMEM:
		return problem.New(problem.SandboxLimit, "the sandbox is at a limit (%v); end some processes or watches and try again", errno)
	case unix.ELOOP, unix.ENAMETOOLONG, unix.EINVAL, unix.EMLINK, unix.EXDEV, unix.ENXIO, unix.EOPNOTSUPP, unix.ETXTBSY:
		return problem.New(problem.InvalidRequest, "cannot use %q: %v", t.path, errno)
	default:
		return fmt.Errorf("%s: %w", t.path, err)
	}
}

// requireRegular refuses a file whose opening could block or have effects.
func (t target) requireRegular(stat *unix.Stat_t) error {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFDIR:
		return unix.EISDIR
	default:
		return problem.New(problem.InvalidRequest, "%q is a pipe, socket or device; use a command to read or write it", t.path)
	}
}
