package netrules

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPathBytes = 1024
	// separators end a segment for some servers and not for others, when they come escaped or, for some, bare.
	separators = `/\;%?#`
	// maxDecodings is more layers of escapes than any chain of servers takes off.
	maxDecodings = 3
	anySegment   = "*"
)

// pathPattern is a path's decoded segments, of which "*" stands for any one.
type pathPattern struct {
	segments []string
	// open matches whatever lies below as well.
	open bool
}

func parsePath(text string) (pathPattern, error) {
	text = strings.TrimSpace(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return pathPattern{}, errors.New(`a path begins with "/"`)
	case strings.ContainsAny(text, "?#"):
		return pathPattern{}, errors.New("a path has no query or fragment; rules do not look at them")
	}
	if before, found := strings.CutSuffix(text, "/**"); found {
		text = before + "/*"
	}
	segments, unambiguous := splitPath(text)
	if !unambiguous || slices.Contains(segments, "") {
		return pathPattern{}, errors.New(`a path may not have ".", "..", an empty segment, a control character or a broken escape`)
	}
	if slices.ContainsFunc(segments, func(s string) bool { return s != anySegment && strings.Contains(s, "*") }) || strings.Contains(strings.ToLower(text), "%2a") {
		return pathPattern{}, errors.New(`"*" stands for a whole segment, or at the end for all that follows, as in "/repos/*/issues/*"`)
	}
	pattern := pathPattern{segments: segments}
	if n := len(segments); n > 0 && segments[n-1] == anySegment {
		pattern = pathPattern{segments: segments[:n-1], open: true}
	}
	if len(pattern.String()) > maxPathBytes {
		return pathPattern{}, fmt.Errorf("a path has at most %d characters", maxPathBytes)
	}
	return pattern, nil
}

func (p pathPattern) String() string {
	var segments []string
	for _, segment := range p.segments {
		if segment != anySegment {
			segment = url.PathEscape(segment)
		}
		segments = append(segments, segment)
	}
	if p.open {
		segments = append(segments, anySegment)
	}
	return "/" + strings.Join(segments, "/")
}

var escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// splitPath decodes the segments of an escaped path, ignoring a final slash. A path is not unambiguous if any server might
// take it to climb out of a folder.
func splitPath(escaped string) (segments []string, unambiguous bool) {
	rest, rooted := strings.CutPrefix(escaped, "/")
	if !rooted {
		return nil, false
	}
	for segment := range strings.SplitSeq(rest, "/") {
		decoded, err := url.PathUnescape(segment)
		if err != nil {
			return nil, false
		}
		segments = append(segments, decoded)
	}
	if segments[len(segments)-1] == "" {
		segments = segments[:len(segments)-1]
	}
	for range maxDecodings {
		rest = escape.ReplaceAllStringFunc(rest, func(one string) string {
			decoded, _ := url.PathUnescape(one) // The expression admits only what decodes.
			return decoded
		})
	}
	if escape.MatchString(rest) || !utf8.ValidString(rest) || strings.ContainsFunc(rest, unicode.IsControl) {
		return nil, false
	}
	for part := range strings.FieldsFuncSeq(rest, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if part = strings.TrimSpace(part); part == "." || part == ".." {
			return nil, false
		}
	}
	return segments, true
}

// surelyMatches reports whether every server would read the segments as matching.
func (p pathPattern) surelyMatches(segments []string) bool {
	if len(segments) < len(p.segments) || len(segments) > len(p.segments) && !p.open {
		return false
	}
	for i, want := range p.segments {
		if got := segments[i]; got != want && (want != anySegment || !plain(got)) {
			return false
		}
	}
	return true
}

func plain(segment string) bool { return segment != "" && !strings.ContainsAny(segment, separators) }

// mayMatch reports whether any server might read the segments as matching, one that ignores case included.
func (p pathPattern) mayMatch(segments []string) bool {
	for i, got := range segments {
		if i == len(p.segments) {
			return p.open || fold(head(got)) == ""
		}
		switch want := p.segments[i]; {
		case !plain(got):
			// From here on, servers do not agree on where the segments end.
			return want == anySegment || strings.HasPrefix(fold(want), fold(head(got)))
		case !plain(want):
			return fold(head(want)) == "" || fold(head(want)) == fold(got)
		case want != anySegment && fold(want) != fold(got):
			return false
		}
	}
	return len(segments) == len(p.segments)
}

// head returns what precedes the first separator.
func head(segment string) string {
	if end := strings.IndexAny(segment, separators); end >= 0 {
		return segment[:end]
	}
	return segment
}

func fold(segment string) string { return strings.ToLower(strings.TrimRight(segment, ". ")) }

// covers treats other's "*" as a plain segment that only "*" matches.
func (p pathPattern) covers(other pathPattern) bool {
	return (p.open || !other.open) && p.surelyMatches(other.segments)
}
