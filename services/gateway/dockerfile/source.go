package dockerfile

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/moby/patternmatcher/ignorefile"

	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

// source is the files that a step takes from the context, a stage or an image.
type source struct {
	// from is nil for the context.
	from            *plan
	paths, excludes []string
	// literal means that the paths hold no wildcards.
	literal bool

	found []match
	// Sum covers what was found, without its times.
	Sum string
}

// match is what one path names. Of a folder, the entries are copied.
type match struct {
	filetree.Entry
	keepsOwners bool
}

// find looks the paths up below root, and sums what they name.
func (s *source) find(ctx context.Context, root *filetree.Node, limits imagestore.Limits) error {
	for _, name := range s.paths {
		entries, err := s.lookUp(ctx, root, name)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Node, err = filetree.Exclude(ctx, entry, s.excludes); err != nil {
				return err
			} else if entry.Node != nil {
				s.found = append(s.found, match{Entry: entry, keepsOwners: s.from != nil})
			}
		}
		if len(s.found) > int(limits.Files) {
			return errCopiesTooMuch
		}
	}
	sum := sha256.New()
	for _, m := range s.found {
		// A folder with one file and that file alone make the same tar, but may land in different places.
		_, _ = fmt.Fprintln(sum, m.Node.IsDir())
	}
	err := s.write(ctx, &boundedWriter{to: sum, room: limits.Bytes}, func(header *tar.Header) { header.ModTime = time.Time{} })
	s.Sum = hex.EncodeToString(sum.Sum(nil))
	return err
}

func (s *source) lookUp(ctx context.Context, root *filetree.Node, name string) ([]filetree.Entry, error) {
	clean := path.Join("/", name)
	node, err := root.Find(clean)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !s.literal && strings.ContainsAny(name, "*?["):
		return root.Glob(ctx, name)
	case missing && s.from != nil:
		return nil, problem.New(problem.FileNotFound, "there is no %.500q in the stage or image to copy from", clean)
	case missing:
		return nil, problem.New(problem.FileNotFound,
			"there is no %.500q in the context; check that it is inside the context's folder, and not in .dockerignore", name)
	default:
		return []filetree.Entry{{Name: clean, Node: node}}, err
	}
}

// writer returns a function that writes the files as a tar, all with the mode if there is one.
func (s *source) writer(ctx context.Context, mode *uint64) func(io.Writer) error {
	return func(w io.Writer) error {
		return s.write(ctx, w, func(header *tar.Header) {
			if mode != nil {
				header.Mode = int64(*mode)
			}
		})
	}
}

func (s *source) write(ctx context.Context, w io.Writer, adjust func(*tar.Header)) error {
	var current match
	out := filetree.NewWriter(w, func(header *tar.Header) {
		if !current.keepsOwners {
			header.Uid, header.Gid, header.PAXRecords = 0, 0, nil
		}
		adjust(header)
	})
	write := func(entry filetree.Entry) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return out.Write(entry)
	}
	for _, current = range s.found {
		err := current.Node.Walk(write)
		if !current.Node.IsDir() {
			err = write(filetree.Entry{Name: path.Base(current.Name), Node: current.Node})
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}

var errCopiesTooMuch = problem.New(problem.TooLarge, "the step's sources together pass the limit on an image; copy less")

// boundedWriter stops sources that name the same files over and over.
type boundedWriter struct {
	to   io.Writer
	room int64
}

func (w *boundedWriter) Write(data []byte) (int, error) {
	if w.room -= int64(len(data)); w.room < 0 {
		return 0, errCopiesTooMuch
	}
	return w.to.Write(data)
}

// withoutIgnored applies the context's .dockerignore, or the one that is named after the Dockerfile.
func withoutIgnored(ctx context.Context, root *filetree.Node, dockerfilePath string) (*filetree.Node, error) {
	for _, name := range []string{dockerfilePath + ".dockerignore", ".dockerignore"} {
		node, err := root.Find(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		header, content, err := node.Open()
		if err != nil {
			return nil, err
		}
		if header.Size > maxTextBytes {
			return nil, problem.New(problem.TooLarge, "%s has more than %d KiB; use wildcards", name, maxTextBytes>>10)
		}
		saved, err := io.ReadAll(content)
		if err != nil {
			return nil, err
		}
		patterns, err := ignorefile.ReadAll(strings.NewReader(textfile.Decode(saved)))
		if err == nil {
			root, err = root.Without(ctx, patterns)
		}
		if err != nil && ctx.Err() == nil {
			return nil, invalid("%s cannot be used: %.300s", name, err.Error())
		}
		return root, err
	}
	return root, nil
}
