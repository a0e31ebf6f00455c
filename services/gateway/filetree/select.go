package filetree

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/moby/patternmatcher"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxMatches = 100_000

// Entry is a node under a name.
type Entry struct {
	Name string
	Node *Node
}

// Glob returns, in order, what a pattern of path.Match finds below a root, with links followed.
func (n *Node) Glob(ctx context.Context, pattern string) ([]Entry, error) {
	found := []Entry{{"/", n}}
	for part := range strings.SplitSeq(strings.TrimPrefix(path.Join("/", pattern), "/"), "/") {
		if _, err := path.Match(part, ""); err != nil {
			return nil, problem.New(problem.InvalidRequest, "%.200q is not a valid pattern; write a literal [ as [[]", pattern)
		}
		var deeper []Entry
		for _, dir := range found {
			for _, name := range dir.Node.names() {
				if matches, _ := path.Match(part, name); !matches {
					continue
				}
				name = path.Join(dir.Name, name)
				if node, err := n.Find(name); err == nil {
					deeper = append(deeper, Entry{name, node})
				} else if !errors.Is(err, fs.ErrNotExist) {
					return nil, err
				}
			}
			if len(deeper) > maxMatches {
				return nil, problem.New(problem.TooLarge, "%.200q matches more than %d paths; name their folder instead", pattern, maxMatches)
			}
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
		found = deeper
	}
	return found, nil
}

// Without returns a folder without what the patterns of a .dockerignore leave out. It shares its files with n.
func (n *Node) Without(ctx context.Context, patterns []string) (*Node, error) {
	if len(patterns) == 0 {
		return n, nil
	}
	matcher, err := patternmatcher.New(patterns)
	if err != nil {
		return nil, badPattern(err)
	}
	return n.filter(ctx, matcher, "", patternmatcher.MatchInfo{})
}

// Exclude applies such patterns to the entries of a folder, or to the name of a file, for which it may return nil.
func Exclude(ctx context.Context, entry Entry, patterns []string) (*Node, error) {
	if entry.Node.IsDir() {
		return entry.Node.Without(ctx, patterns)
	}
	name := path.Base(entry.Name)
	kept, err := (&Node{children: map[string]*Node{name: entry.Node}}).Without(ctx, patterns)
	if err != nil {
		return nil, err
	}
	return kept.children[name], nil
}

func (n *Node) filter(ctx context.Context, matcher *patternmatcher.PatternMatcher, dir string, above patternmatcher.MatchInfo) (*Node, error) {
	kept := &Node{stored: n.stored, children: map[string]*Node{}}
	for name, child := range n.children {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		ignored, info, err := matcher.MatchesUsingParentResults(path.Join(dir, name), above)
		if err != nil {
			return nil, badPattern(err)
		}
		if child.IsDir() && (!ignored || matcher.Exclusions()) {
			if child, err = child.filter(ctx, matcher, path.Join(dir, name), info); err != nil {
				return nil, err
			}
			ignored = ignored && len(child.children) == 0
		}
		if !ignored {
			kept.children[name] = child
		}
	}
	return kept, nil
}

func badPattern(err error) error {
	return problem.New(problem.InvalidRequest, "a pattern of files to leave out is not valid: %.200s", err.Error())
}

// Walk visits all that is in a folder, in order and each folder before its entries. The names are relative to it.
func (n *Node) Walk(visit func(Entry) error) error { return n.walk("", visit) }

func (n *Node) walk(dir string, visit func(Entry) error) error {
	for _, name := range n.names() {
		entry := Entry{path.Join(dir, name), n.children[name]}
		if err := visit(entry); err != nil {
			return err
		}
		if err := entry.Node.walk(entry.Name, visit); err != nil {
			return err
		}
	}
	return nil
}

// Writer writes entries as a tar, in which the names of one file are hard links.
type Writer struct {
	archive *tar.Writer
	adjust  func(*tar.Header)
	// first has the name under which each file was written, for as long as no other has taken that name.
	first map[*stored]string
	named map[string]*stored
}

// NewWriter returns a writer that lets adjust change each header. It must be closed.
func NewWriter(w io.Writer, adjust func(*tar.Header)) *Writer {
	return &Writer{archive: tar.NewWriter(w), adjust: adjust, first: map[*stored]string{}, named: map[string]*stored{}}
}

// Write writes one entry, without what is in it if it is a folder.
func (w *Writer) Write(entry Entry) error {
	header, content, err := entry.Node.Open()
	if err != nil {
		return err
	}
	header.Name = entry.Name
	w.adjust(header)
	delete(w.first, w.named[entry.Name])
	delete(w.named, entry.Name)
	switch first, written := w.first[entry.Node.stored]; {
	case header.Typeflag == tar.TypeDir:
		header.Name += "/"
	case written:
		header.Typeflag, header.Linkname, header.Size = tar.TypeLink, first, 0
	case header.Typeflag == tar.TypeReg:
		w.first[entry.Node.stored], w.named[entry.Name] = entry.Name, entry.Node.stored
	}
	if err := w.archive.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	_, err = io.Copy(w.archive, content)
	return err
}

// Close ends the tar.
func (w *Writer) Close() error { return w.archive.Close() }
