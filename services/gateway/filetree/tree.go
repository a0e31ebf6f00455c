// Package filetree reads stored tars as a filesystem, without unpacking them. Nothing in them touches the host's files.
package filetree

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	whiteoutPrefix  = ".wh."
	opaqueWhiteout  = ".wh..wh..opq"
	attributePrefix = "SCHILY.xattr."
	blockBytes      = 512
	maxLinks        = 40
	maxDepth        = 2048
)

// Node is a file, a link or a folder.
type Node struct {
	// stored is shared by the names of one file, and is nil for a folder that only its entries imply.
	stored   *stored
	children map[string]*Node // Nil unless it is a folder.
	// archive numbers the last archive that had the node or something below it.
	archive int
}

// stored is where an entry begins. Its header is read again when needed, since a hostile one can be large.
type stored struct {
	archive io.ReaderAt
	offset  int64
	kind    byte
}

// New returns an empty root.
func New() *Node { return &Node{children: map[string]*Node{}} }

// IsDir reports whether the node is a folder.
func (n *Node) IsDir() bool { return n.children != nil }

// Graft makes another tree the entry of that name in the folder n.
func (n *Node) Graft(name string, tree *Node) { n.children[name] = tree }

// Count returns how many entries lie below n.
func (n *Node) Count() (count int64) {
	for _, child := range n.children {
		count += 1 + child.Count()
	}
	return count
}

func (n *Node) names() []string { return slices.Sorted(maps.Keys(n.children)) }

// Open returns the node's header, with no name and only what a copy keeps, and its content.
func (n *Node) Open() (*tar.Header, io.Reader, error) {
	if n.stored == nil {
		return &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(0, 0)}, strings.NewReader(""), nil
	}
	content := tar.NewReader(io.NewSectionReader(n.stored.archive, n.stored.offset, math.MaxInt64-n.stored.offset))
	found, err := content.Next()
	if err != nil {
		return nil, nil, err
	}
	header := &tar.Header{
		Typeflag: found.Typeflag, Mode: found.Mode & 0o7777, Uid: found.Uid, Gid: found.Gid,
		ModTime: time.Unix(found.ModTime.Unix(), 0), PAXRecords: found.PAXRecords,
	}
	maps.DeleteFunc(header.PAXRecords, func(key, _ string) bool { return !strings.HasPrefix(key, attributePrefix) })
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		header.Typeflag, header.Size = tar.TypeReg, found.Size
	case tar.TypeSymlink:
		header.Linkname, header.Mode = found.Linkname, 0o777
	case tar.TypeChar, tar.TypeBlock:
		header.Devmajor, header.Devminor = found.Devmajor, found.Devminor
	}
	return header, content, nil
}

// AddArchive adds a tar's entries to a root. The tar must have passed the image store's checks, which bound it.
func (n *Node) AddArchive(ctx context.Context, archive io.ReaderAt) error {
	return n.add(ctx, archive, false)
}

// AddLayer is AddArchive for an OCI layer, whose whiteouts delete.
func (n *Node) AddLayer(ctx context.Context, layer io.ReaderAt) error { return n.add(ctx, layer, true) }

func (n *Node) add(ctx context.Context, archive io.ReaderAt, whiteouts bool) error {
	n.archive++
	source := io.NewSectionReader(archive, 0, math.MaxInt64)
	entries := tar.NewReader(source)
	for offset := int64(0); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeXGlobalHeader {
			if err := n.addEntry(header, &stored{archive, offset, header.Typeflag}, whiteouts); err != nil {
				return err
			}
		}
		unread := header.Size
		if header.Typeflag != tar.TypeReg || isSparse(header) {
			if _, err := io.Copy(io.Discard, entries); err != nil {
				return err
			}
			unread = 0
		}
		offset, _ = source.Seek(0, io.SeekCurrent) // Asking cannot fail.
		offset = (offset + unread + blockBytes - 1) / blockBytes * blockBytes
	}
	return context.Cause(ctx)
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return false
}

func (n *Node) addEntry(header *tar.Header, entry *stored, whiteouts bool) error {
	dir, name := path.Split(path.Join("/", header.Name))
	if name == "" {
		return nil
	}
	parent, err := n.resolve(dir, true)
	if err != nil || !parent.IsDir() {
		return problem.New(problem.InvalidRequest, "the entry %.200q is not inside a folder; make the archive without it", header.Name)
	}
	hidden, hides := strings.CutPrefix(name, whiteoutPrefix)
	existing := parent.children[name]
	node := &Node{stored: entry, archive: n.archive}
	switch {
	case whiteouts && name == opaqueWhiteout:
		parent.keepOnly(n.archive)
		return nil
	case whiteouts && hides:
		delete(parent.children, hidden)
		return nil
	case header.Typeflag == tar.TypeDir && existing != nil && existing.IsDir():
		node.children = existing.children
	case header.Typeflag == tar.TypeDir:
		node.children = map[string]*Node{}
	case header.Typeflag == tar.TypeLink:
		dir, name := path.Split(path.Join("/", header.Linkname))
		folder, err := n.resolve(dir, false)
		if err != nil || folder.children[name] == nil || folder.children[name].IsDir() {
			return problem.New(problem.InvalidRequest, "the entry %.200q is a hard link to no file; make the archive without it", header.Name)
		}
		node.stored = folder.children[name].stored
	}
	parent.children[strings.Clone(name)] = node
	return nil
}

func (n *Node) keepOnly(archive int) {
	for name, child := range n.children {
		if child.archive != archive {
			delete(n.children, name)
		} else {
			child.keepOnly(archive)
		}
	}
}

// Find returns what a path names below a root, or fs.ErrNotExist. It follows links, which cannot leave the root.
func (n *Node) Find(name string) (*Node, error) { return n.resolve(name, false) }

func (n *Node) resolve(name string, making bool) (*Node, error) {
	trail, rest := []*Node{n}, strings.Split(name, "/")
	for links, fromLinks := 0, 0; len(rest) > 0; {
		at, part, named := trail[len(trail)-1], rest[0], fromLinks == 0
		rest, fromLinks = rest[1:], max(fromLinks-1, 0)
		next := at.children[part]
		switch {
		case part == "" || part == ".":
			continue
		case part == "..":
			trail = trail[:max(len(trail)-1, 1)]
			continue
		// Only what the archive itself names is made, so that links cannot multiply what the store counted.
		case next == nil && making && at.IsDir() && named:
			next = New()
			at.children[strings.Clone(part)] = next
		case next == nil:
			return nil, fs.ErrNotExist
		}
		if next.stored == nil || next.stored.kind != tar.TypeSymlink {
			if making {
				next.archive = n.archive
			}
			if trail = append(trail, next); len(trail) > maxDepth {
				return nil, fs.ErrNotExist
			}
			continue
		}
		link, _, err := next.Open()
		if err != nil {
			return nil, err
		}
		if links++; links > maxLinks {
			return nil, fs.ErrNotExist
		}
		if path.IsAbs(link.Linkname) {
			trail = trail[:1]
		}
		target := strings.Split(link.Linkname, "/")
		rest, fromLinks = slices.Concat(target, rest), fromLinks+len(target)
	}
	return trail[len(trail)-1], nil
}
