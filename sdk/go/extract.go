package glovebox

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// maxSkipsNamed bounds the error that a hostile archive can make.
	maxSkipsNamed = 5
	// maxNameBytes is Linux's longest path. The work for a name grows with the square of its depth.
	maxNameBytes = 4096
)

// unsafeEntry is why an entry is left out.
type unsafeEntry string

func (reason unsafeEntry) Error() string { return string(reason) }

const (
	leadsOutside unsafeEntry = "leads outside the directory"
	leadsAstray  unsafeEntry = "leads outside the directory, or cannot be followed to its end"
	behindLink   unsafeEntry = "lies behind a link or a file"
	specialFile  unsafeEntry = "is not a file, directory or link"
	longName     unsafeEntry = "has too long a name"
)

// Extract unpacks a hostile tar into a local directory, which it makes if need be. Each file is either whole or as it
// was. Nothing is written outside dir or through a symbolic link, and nothing gets a set-id bit or another owner.
// Devices, and names and links that lead outside dir, are left out, and reported at the end with ErrSkipped.
func Extract(source io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	unpacking := extractor{root: root, archive: tar.NewReader(source), links: map[string]bool{}}
	if err := errors.Join(unpacking.entries(), unpacking.recheckLinks()); err != nil {
		return err
	}
	if unnamed := unpacking.skipped - maxSkipsNamed; unnamed > 0 {
		unpacking.named = append(unpacking.named, fmt.Sprintf("and %d more", unnamed))
	}
	if unpacking.skipped > 0 {
		return fmt.Errorf("%w: %s", ErrSkipped, strings.Join(unpacking.named, "; "))
	}
	return nil
}

type extractor struct {
	root    *os.Root
	archive *tar.Reader
	// lastDir is known to be a directory, as are all above it. No entry can replace one.
	lastDir string
	// links has the names of the symbolic links that were made.
	links   map[string]bool
	skipped int
	named   []string
}

func (e *extractor) entries() error {
	for {
		header, err := e.archive.Next()
		if err == io.EOF { //nolint:errorlint // A failure of the connection may wrap io.EOF.
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		err = e.entry(header)
		if reason, unsafe := errors.AsType[unsafeEntry](err); unsafe {
			e.skip(header.Name, reason)
		} else if err != nil {
			return fmt.Errorf("unpack %.200q: %w", header.Name, err)
		}
	}
}

func (e *extractor) skip(name string, reason unsafeEntry) {
	if e.skipped++; e.skipped <= maxSkipsNamed {
		e.named = append(e.named, fmt.Sprintf("%.200q %s", name, reason))
	}
}

// recheckLinks removes the links that a later one has made lead astray.
func (e *extractor) recheckLinks() (err error) {
	for _, name := range slices.Sorted(maps.Keys(e.links)) {
		if e.escapes(name) {
			e.skip(filepath.ToSlash(name), leadsAstray)
			err = errors.Join(err, e.root.Remove(name))
		}
	}
	return err
}

func (e *extractor) entry(header *tar.Header) error {
	name, err := localName(header.Name)
	if err != nil {
		return err
	}
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		return e.makeDir(name, mode|0o700)
	case tar.TypeReg:
		return e.place(name, func(draft string) error { return e.writeFile(draft, mode, header.ModTime) })
	case tar.TypeSymlink:
		target := filepath.FromSlash(header.Linkname)
		if !staysInside(name, target) {
			return leadsOutside
		} else if e.escapes(filepath.Join(filepath.Dir(name), target)) {
			return leadsAstray
		}
		if err = e.place(name, func(draft string) error { return e.root.Symlink(target, draft) }); err == nil {
			e.links[name] = true
		}
		return err
	case tar.TypeLink:
		// A second name for a symbolic link would give its target another meaning.
		source, err := localName(header.Linkname)
		if info, statErr := e.root.Lstat(source); err != nil || statErr != nil || !info.Mode().IsRegular() {
			return leadsOutside
		}
		return e.place(name, func(draft string) error { return e.root.Link(source, draft) })
	default:
		return specialFile
	}
}

func localName(name string) (string, error) {
	if len(name) > maxNameBytes {
		return "", longName
	}
	if name = filepath.FromSlash(name); !filepath.IsLocal(name) {
		return "", leadsOutside
	}
	return filepath.Clean(name), nil
}

// escapes reports whether a link that was in the folder before may take a name outside it. The root gives up on a chain
// of links sooner than the system does.
func (e *extractor) escapes(name string) bool {
	_, err := e.root.Stat(name)
	return err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// staysInside reports whether a link leads to a place below the root. It may climb only at its start, through real
// directories: after a name, which may be another link, ".." could lead anywhere.
func staysInside(name, target string) bool {
	if target == "" || filepath.VolumeName(target) != "" || os.IsPathSeparator(target[0]) {
		return false
	}
	descending := false
	for step := range strings.SplitSeq(target, string(filepath.Separator)) {
		if step == ".." && descending {
			return false
		}
		descending = descending || step != ".." && step != "." && step != ""
	}
	return filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
}

// makeDir makes a directory and those above it, and refuses any of them that is something else.
func (e *extractor) makeDir(name string, mode fs.FileMode) error {
	if separator := string(filepath.Separator); name == "." || strings.HasPrefix(e.lastDir+separator, name+separator) {
		return nil
	}
	if err := e.makeDir(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	info, err := e.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = e.root.Mkdir(name, mode)
	case err == nil && !info.IsDir():
		err = behindLink
	}
	if err == nil {
		e.lastDir = name
	}
	return err
}

// place has create make an entry under another name, and then moves it into place.
func (e *extractor) place(name string, create func(draft string) error) error {
	if err := e.makeDir(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".glovebox-"+rand.Text())
	// The draft also outlives a rename that succeeds, if both names were links to one file.
	defer func() { _ = e.root.Remove(draft) }()
	if err := create(draft); err != nil {
		return err
	}
	return e.root.Rename(draft, name)
}

func (e *extractor) writeFile(name string, mode fs.FileMode, modified time.Time) error {
	file, err := e.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, e.archive)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return e.root.Chtimes(name, time.Time{}, modified)
}
