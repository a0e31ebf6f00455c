package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

// packContext heeds .dockerignore, as the server does, so that what it names never leaves this machine.
func packContext(dir, dockerfile string) (io.ReadCloser, error) {
	dockerfile = filepath.ToSlash(filepath.Clean(cmp.Or(dockerfile, "Dockerfile")))
	for _, name := range []string{dockerfile + ".dockerignore", ".dockerignore"} {
		saved, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		patterns, err := ignorefile.ReadAll(strings.NewReader(textfile.Decode(saved)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		ignored, err := patternmatcher.New(patterns)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return glovebox.Archive(dir, func(entry string, isDir bool) bool {
			matches, _ := ignored.MatchesOrParentMatches(entry) // The server reports a bad pattern.
			return !matches || isDir && hasExceptionBelow(ignored, entry) || entry == name || strings.HasPrefix(dockerfile+"/", entry+"/")
		}), nil
	}
	return glovebox.Archive(dir, nil), nil
}

// hasExceptionBelow reports whether a line with ! may bring back something below an ignored folder.
func hasExceptionBelow(ignored *patternmatcher.PatternMatcher, dir string) bool {
	return slices.ContainsFunc(ignored.Patterns(), func(pattern *patternmatcher.Pattern) bool {
		return pattern.Exclusion() && mayMatchBelow(filepath.ToSlash(pattern.String()), dir)
	})
}

func mayMatchBelow(pattern, dir string) bool {
	for name := range strings.SplitSeq(dir, "/") {
		step, rest, deeper := strings.Cut(pattern, "/")
		if strings.Contains(step, "**") || strings.Contains(step, "[") {
			return true // Either can match a slash.
		}
		if matches, _ := path.Match(step, name); !matches || !deeper {
			return false
		}
		pattern = rest
	}
	return true
}
