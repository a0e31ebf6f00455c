package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	defaultPageSize = 1000
	maxPageSize     = 10_000
)

// Stat implements FileService. It describes a symbolic link, not its target.
func (s *Service) Stat(_ context.Context, request *guestv1.StatRequest) (*guestv1.StatResponse, error) {
	at, err := s.target(request.GetUser(), request.GetPath(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	names, response := account.Load(), new(guestv1.StatResponse)
	return response, at.do(func() (err error) {
		response.File, err = at.describe(at.path, names)
		return err
	})
}

// ListDir implements FileService.
func (s *Service) ListDir(_ context.Context, request *guestv1.ListDirRequest) (*guestv1.ListDirResponse, error) {
	at, err := s.target(request.GetUser(), request.GetPath(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	limit := int(cmp.Or(request.GetLimit(), defaultPageSize))
	if limit > maxPageSize {
		return nil, problem.New(problem.InvalidRequest, "a page holds at most %d entries", maxPageSize)
	}
	names, response := account.Load(), new(guestv1.ListDirResponse)
	return response, at.do(func() error {
		page, err := firstNames(at.path, string(request.GetAfter()), limit+1)
		if err != nil {
			return err
		}
		for _, name := range page[:min(limit, len(page))] {
			entry, err := at.describe(path.Join(at.path, name), names)
			if errors.Is(err, unix.ENOENT) {
				continue
			} else if err != nil {
				return err
			}
			response.Entries = append(response.Entries, entry)
		}
		response.More = len(page) > limit
		return nil
	})
}

// firstNames returns the first count names after a given one, in memory that does not grow with the directory.
func firstNames(dir, after string, count int) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var first []string
	for {
		batch, err := file.Readdirnames(max(count, defaultPageSize))
		if errors.Is(err, io.EOF) {
			return first, nil
		} else if err != nil {
			return nil, err
		}
		first = append(first, slices.DeleteFunc(batch, func(name string) bool { return name <= after })...)
		slices.Sort(first)
		first = first[:min(count, len(first))]
	}
}

// MakeDir implements FileService.
func (s *Service) MakeDir(_ context.Context, request *guestv1.MakeDirRequest) (*guestv1.MakeDirResponse, error) {
	at, err := s.target(request.GetUser(), request.GetPath(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	if request.GetMode() > maxMode {
		return nil, errBadMode()
	}
	names, response := account.Load(), new(guestv1.MakeDirResponse)
	return response, at.do(func() error {
		err := makeDir(at.path, request.Mode)
		if errors.Is(err, unix.EEXIST) {
			if info, statErr := os.Stat(at.path); statErr == nil && info.IsDir() {
				response.Existed, err = true, nil
			}
		}
		if err == nil {
			response.File, err = at.describe(at.path, names)
		}
		return err
	})
}

func makeDir(dir string, mode *uint32) error {
	if err := makeParents(dir); err != nil {
		return err
	}
	if mode == nil {
		return unix.Mkdir(dir, newDirMode)
	}
	if err := unix.Mkdir(dir, *mode); err != nil {
		return err
	}
	return unix.Chmod(dir, *mode) // The umask does not apply to a mode that was asked for.
}

func makeParents(name string) error { return os.MkdirAll(path.Dir(name), newDirMode) }

// Move implements FileService.
func (s *Service) Move(_ context.Context, request *guestv1.MoveRequest) (*guestv1.MoveResponse, error) {
	if len(request.GetSource()) == 0 || len(request.GetDestination()) == 0 {
		return nil, problem.New(problem.InvalidRequest, "give both a source and a destination")
	}
	from, err := s.target(request.GetUser(), request.GetSource(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	to, err := s.target(request.GetUser(), request.GetDestination(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	if from.path == "/" || strings.HasPrefix(to.path, from.path+"/") {
		return nil, problem.New(problem.InvalidRequest, "cannot move %q into itself", from.path)
	}
	names, response := account.Load(), new(guestv1.MoveResponse)
	return response, to.do(func() error {
		if _, err := os.Lstat(from.path); err != nil {
			return from.explain(err)
		}
		if err := makeParents(to.path); err != nil {
			return err
		}
		if err := rename(from, to, request.GetOverwrite()); err != nil {
			return err
		}
		response.File, err = to.describe(to.path, names)
		return err
	})
}

func rename(from, to target, overwrite bool) error {
	var flags uint = unix.RENAME_NOREPLACE
	if overwrite {
		flags = 0
	}
	switch err := unix.Renameat2(unix.AT_FDCWD, from.path, unix.AT_FDCWD, to.path, flags); {
	case errors.Is(err, unix.EXDEV):
		return problem.New(problem.InvalidRequest, "%q and %q are on different filesystems; run mv instead", from.path, to.path)
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		return problem.New(problem.PermissionDenied, "user %q may not move %q to %q; change the permissions of their directories, or give another user",
			from.who.Name, from.path, to.path)
	case errors.Is(err, unix.EEXIST) && !overwrite:
		return problem.New(problem.AlreadyExists, "%q already exists; ask to overwrite it, or give another destination", to.path)
	case errors.Is(err, unix.EEXIST), errors.Is(err, unix.ENOTEMPTY):
		return problem.New(problem.AlreadyExists, "%q is a directory that is not empty; remove it first", to.path)
	default:
		return err
	}
}

// Remove implements FileService.
func (s *Service) Remove(_ context.Context, request *guestv1.RemoveRequest) (*guestv1.RemoveResponse, error) {
	if len(request.GetPath()) == 0 {
		return nil, problem.New(problem.InvalidRequest, "give the path to remove")
	}
	at, err := s.target(request.GetUser(), request.GetPath(), request.GetOptions())
	if err != nil {
		return nil, err
	}
	if at.path == "/" {
		return nil, problem.New(problem.InvalidRequest, "the root directory cannot be removed; delete the sandbox instead")
	}
	return &guestv1.RemoveResponse{}, at.do(func() error {
		if !request.GetRecursive() {
			return os.Remove(at.path)
		}
		if _, err := os.Lstat(at.path); err != nil {
			return err
		}
		return os.RemoveAll(at.path)
	})
}

// describe needs the account's permissions.
func (t target) describe(name string, names account.Database) (*guestv1.FileInfo, error) {
	info, err := describePlainly(name, names)
	if err != nil {
		return nil, err
	}
	holder := name
	if info.Type == guestv1.FileInfo_TYPE_SYMLINK && t.options.GetResolveLinks() {
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			info.Resolved, _ = describePlainly(resolved, names) // It may have gone meanwhile.
			holder = resolved
		}
	}
	if prefix := t.options.GetAttributePrefix(); prefix != "" {
		info.Attributes = readAttributes(holder, prefix)
	}
	return info, nil
}

func describePlainly(name string, names account.Database) (*guestv1.FileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(name, &stat); err != nil {
		return nil, err
	}
	info := &guestv1.FileInfo{
		Path:       []byte(name),
		Type:       guestv1.FileInfo_TYPE_OTHER,
		SizeBytes:  uint64(stat.Size),
		Mode:       stat.Mode & maxMode,
		Owner:      names.UserName(stat.Uid),
		Group:      names.GroupName(stat.Gid),
		ModifiedAt: timestamppb.New(time.Unix(stat.Mtim.Unix())),
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Type = guestv1.FileInfo_TYPE_FILE
	case unix.S_IFDIR:
		info.Type = guestv1.FileInfo_TYPE_DIRECTORY
	case unix.S_IFLNK:
		link, _ := os.Readlink(name) // Some links in /proc can be seen but not read.
		info.Type, info.SymlinkTarget = guestv1.FileInfo_TYPE_SYMLINK, []byte(link)
	}
	return info, nil
}

func errBadMode() error {
	return problem.New(problem.InvalidRequest, "a mode is octal, from 0 to 7777, such as 644")
}
