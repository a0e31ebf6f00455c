package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const maxLinks = 40

var (
	// memoryFolders are always writable.
	memoryFolders = []string{"/run", "/dev/shm"}
	kernelFolders = []string{"/proc", "/sys", "/dev"}
)

// trail is where a folder's name leads, and the symbolic links on the way.
type trail struct {
	end   string
	links []string
	err   error
}

// resolveFolders returns the true paths that must be mounted writable. It passes over a name that leads through a link
// in a writable folder, where the sandbox could have aimed it anywhere before a start from its disk. root is empty but
// in tests.
func resolveFolders(root string, names []string) ([]string, error) {
	trails, open := make([]trail, len(names)), slices.Clone(memoryFolders)
	for i, name := range names {
		if trails[i] = follow(root, name); trails[i].err == nil && trails[i].end != "/" {
			open = append(open, trails[i].end)
		}
	}
	var folders []string
	for i, t := range trails {
		switch {
		case slices.ContainsFunc(t.links, func(link string) bool { return withinAny(link, open) }), withinAny(t.end, memoryFolders):
		case t.err != nil:
			return nil, fmt.Errorf("the writable folder %q: %w", names[i], t.err)
		case !path.IsAbs(names[i]) || t.end == "/" || withinAny(t.end, kernelFolders):
			return nil, fmt.Errorf("the writable folder %q must be absolute, and lead to a folder of the disk other than its root", names[i])
		default:
			folders = append(folders, t.end)
		}
	}
	return outermost(folders), nil
}

// TruePath follows the links in a path of which any part may be missing.
func TruePath(name string) (string, error) {
	t := follow("", name)
	return t.end, t.err
}

func follow(root, name string) trail {
	t := trail{end: "/"}
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(t.end, part)
		target, err := os.Readlink(root + next)
		if err != nil {
			t.end = next
			continue
		}
		if t.links = append(t.links, next); len(t.links) > maxLinks {
			t.err = errors.New("it leads through too many symbolic links")
			return t
		}
		if rest = target + "/" + rest; path.IsAbs(target) {
			t.end = "/"
		}
	}
	return t
}

func (p Policy) makeFolders(owner Owner) error {
	for _, folder := range p.writable {
		if err := MakeFolder(folder, owner); err != nil {
			return err
		}
	}
	// Those within other writable folders are the sandbox's to remove or replace.
	for _, name := range p.named {
		if end := follow("", name).end; withinAny(end, p.writable) || withinAny(end, memoryFolders) {
			_ = MakeFolder(end, owner)
		}
	}
	return nil
}

// MakeFolder makes a folder and its parents, and leaves what exists as it is.
func MakeFolder(folder string, owner Owner) error {
	if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	if folder == "/tmp" || folder == "/var/tmp" {
		return os.Chmod(folder, 0o777|fs.ModeSticky)
	}
	return os.Lchown(folder, int(owner.UID), int(owner.GID))
}
