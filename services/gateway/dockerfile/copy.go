package dockerfile

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"

	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// copyFiles is a COPY or an ADD.
type copyFiles struct {
	Source   *source
	Heredocs []inlineFile
	Path     string
	// IsFolder means that the path was written as a folder's.
	IsFolder bool
	Owner    string
	Mode     *uint64
	Unpack   bool
}

// inlineFile is a heredoc.
type inlineFile struct{ Name, Content string }

func (p *planner) planOrigin(ctx context.Context, s *stage, from string) (*plan, error) {
	source, err := p.file.originOf(s, from)
	if err != nil {
		return nil, err
	}
	return p.planOf(ctx, source)
}

func (p *planner) planCopy(ctx context.Context, s *stage, planned *plan, command *instructions.CopyCommand, unpack bool) (action, error) {
	if err := command.ExpandRaw(p.counted(planned.vars.expandHeredoc)); err != nil {
		return nil, err
	}
	from, err := p.planOrigin(ctx, s, command.From)
	if err != nil {
		return nil, err
	}
	last := command.DestPath[strings.LastIndexByte(command.DestPath, '/')+1:]
	c := &copyFiles{
		Source: &source{from: from, paths: command.SourcePaths, excludes: command.ExcludePatterns},
		Path:   planned.absolute(command.DestPath), IsFolder: last == "" || last == "." || last == "..",
		Owner: command.Chown, Unpack: unpack,
	}
	if _, err := strconv.ParseUint(c.Owner, 10, 32); err == nil {
		c.Owner += ":" + c.Owner
	}
	for _, heredoc := range command.SourceContents {
		c.Heredocs = append(c.Heredocs, inlineFile{Name: path.Base(heredoc.Path), Content: heredoc.Data})
	}
	c.Mode, err = parseMode(command.Chmod)
	return c, err
}

func (c *copyFiles) sources() []*source { return []*source{c.Source} }

func (c *copyFiles) perform(ctx context.Context, w *workshop) error {
	files := *c.Source
	files.found = slices.Clone(files.found)
	if len(files.found)+len(c.Heredocs) == 0 {
		_, _ = fmt.Fprintln(w.job.Log, "No file matches, so nothing is copied.")
		return nil
	}
	for i, entry := range files.found {
		if !c.Unpack {
			break
		}
		if root, err := w.unpack(ctx, entry); err != nil {
			return err
		} else if root != nil {
			files.found[i] = match{Entry: filetree.Entry{Name: entry.Name, Node: root}, keepsOwners: true}
		}
	}
	at := ops.Placement{Path: c.Path, As: guestlink.Folder, Owner: c.Owner}
	if !c.IsFolder && !slices.ContainsFunc(files.found, func(m match) bool { return m.Node.IsDir() }) {
		if at.As = guestlink.FolderOrFile; len(files.found)+len(c.Heredocs) > 1 {
			at.As = guestlink.ExistingFolder
		}
	}
	if len(files.found) > 0 {
		if err := w.place(ctx, at, files.writer(ctx, c.Mode)); err != nil {
			return err
		}
	}
	for _, heredoc := range c.Heredocs {
		mode := uint64(0o644)
		if c.Mode != nil {
			mode = *c.Mode
		}
		if err := w.place(ctx, at, heredoc.writer(mode)); err != nil {
			return err
		}
	}
	return nil
}

func (f inlineFile) writer(mode uint64) func(io.Writer) error {
	return func(w io.Writer) error {
		archive := tar.NewWriter(w)
		header := &tar.Header{Name: f.Name, Mode: int64(mode), Size: int64(len(f.Content)), ModTime: time.Now().Truncate(time.Second)}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, f.Content); err != nil {
			return err
		}
		return archive.Close()
	}
}

// makeFolder is a WORKDIR.
type makeFolder struct{ Path, Owner string }

func (*makeFolder) sources() []*source { return nil }

func (m *makeFolder) perform(ctx context.Context, w *workshop) error {
	return w.place(ctx, ops.Placement{Path: m.Path, As: guestlink.Folder, Owner: m.Owner}, noFiles)
}

func folder(name string) ops.Placement { return ops.Placement{Path: name, As: guestlink.Folder} }

func noFiles(w io.Writer) error { return tar.NewWriter(w).Close() }
