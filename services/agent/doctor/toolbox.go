package doctor

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/glovebox/glovebox/services/internal/imagestore"
)

// The checks run on a template of these few files of the base template, with their libraries. It is made in a moment,
// and a search can read all of it even under emulation.
var toolboxFiles = []string{
	"bin/bash", "bin/cat", "bin/curl", "bin/dd", "bin/find", "bin/grep", "bin/head", "bin/mknod", "bin/perl", "bin/rm", "bin/stat",
	"etc/group", "etc/hosts", "etc/nsswitch.conf", "etc/passwd", "root",
}

// maxLinks ends a loop of symbolic links.
const maxLinks = 16

// importToolbox stores the checks' template, and returns its digest.
func importToolbox(ctx context.Context, rootfs, objectStore string) (string, error) {
	var layer bytes.Buffer
	if err := cutToolbox(rootfs, &layer); err != nil {
		return "", err
	}
	store := imagestore.Store{Dir: objectStore}
	blob, err := store.Put(ctx, &layer)
	if err != nil {
		return "", err
	}
	image, err := store.PutImage(ctx, []imagestore.Blob{blob}, v1.Config{Env: []string{"PATH=/bin"}})
	return image.Digest, err
}

// rootfsEntry is a file in the tar of a root filesystem.
type rootfsEntry struct {
	tar.Header
	data *io.SectionReader
}

// cutting chooses entries of a root filesystem.
type cutting struct {
	entries, chosen map[string]rootfsEntry
	libraryDir      string
}

func cutToolbox(rootfs string, to io.Writer) error {
	file, err := os.Open(rootfs)
	if err != nil {
		return err
	}
	defer file.Close()
	c := cutting{entries: map[string]rootfsEntry{}, chosen: map[string]rootfsEntry{}}
	if err := c.index(file); err != nil {
		return fmt.Errorf("read %s: %w", rootfs, err)
	}
	for _, name := range toolboxFiles {
		if err := c.add(name); err != nil {
			return fmt.Errorf("%s: %w", rootfs, err)
		}
	}
	archive := tar.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(c.chosen)) {
		entry := c.chosen[name]
		header := &tar.Header{Name: name, Typeflag: entry.Typeflag, Linkname: entry.Linkname, Mode: entry.Mode, Size: entry.Size}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(archive, io.NewSectionReader(entry.data, 0, entry.Size)); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (c *cutting) index(file *os.File) error {
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		name := relative(header.Name)
		if header.Typeflag == tar.TypeLink {
			c.entries[name] = c.entries[relative(header.Linkname)]
		} else {
			c.entries[name] = rootfsEntry{*header, io.NewSectionReader(file, offset, header.Size)}
		}
		if path.Base(name) == "libc.so.6" {
			c.libraryDir = path.Dir(name)
		}
	}
}

func relative(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// add chooses a file, and all that is needed to run it.
func (c *cutting) add(name string) error {
	name, err := c.follow(name, maxLinks)
	if _, known := c.chosen[name]; err != nil || known {
		return err
	}
	c.chosen[name] = c.entries[name]
	program, err := elf.NewFile(c.entries[name].data)
	if err != nil {
		return nil // It is no program.
	}
	libraries, err := program.ImportedLibraries()
	for _, library := range libraries {
		err = errors.Join(err, c.add(path.Join(c.libraryDir, library)))
	}
	if loader := program.Section(".interp"); loader != nil {
		text, readErr := loader.Data()
		err = errors.Join(err, readErr, c.add(strings.TrimRight(string(text), "\x00")))
	}
	return err
}

// follow returns the entry to which a path leads, and chooses the folders and links on the way.
func (c *cutting) follow(name string, links int) (string, error) {
	dir, base := path.Split(relative(name))
	if dir != "" {
		var err error
		if dir, err = c.follow(dir, links); err != nil {
			return "", err
		}
		c.chosen[dir] = c.entries[dir]
	}
	name = path.Join(dir, base)
	switch entry := c.entries[name]; {
	case entry.data == nil || links == 0:
		return "", fmt.Errorf("there is no /%s", name)
	case entry.Typeflag != tar.TypeSymlink:
		return name, nil
	case path.IsAbs(entry.Linkname):
		c.chosen[name] = entry
		return c.follow(entry.Linkname, links-1)
	default:
		c.chosen[name] = entry
		return c.follow(path.Join(dir, entry.Linkname), links-1)
	}
}
