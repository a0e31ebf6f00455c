package netrules

import (
	"slices"
	"strings"
)

// Request is what rules see of an HTTP request. A nil *Request stands for a connection whose content is not read.
type Request struct {
	method, path string
	segments     []string
	unambiguous  bool
}

// NewRequest takes the path as it is sent: escaped, and without the query.
func NewRequest(method, path string) *Request {
	segments, unambiguous := splitPath(path)
	return &Request{method: method, path: path, segments: segments, unambiguous: unambiguous}
}

// Method returns the request's method.
func (r *Request) Method() string { return r.method }

// Path returns the request's path, still escaped.
func (r *Request) Path() string { return r.path }

// Allows reports whether r, as a rule that allows, matches.
func (r Rule) Allows(target Target, request *Request) bool {
	if !r.Host.Matches(target) || request == nil {
		return r.Host.Matches(target) && !r.HTTP()
	}
	return anyOrNone(r.methods, func(method string) bool { return method == request.method }) &&
		anyOrNone(r.paths, func(path pathPattern) bool { return request.unambiguous && path.surelyMatches(request.segments) })
}

// Denies reports whether r, as a rule that denies, matches. A connection that is not read could carry any request.
func (r Rule) Denies(target Target, request *Request) bool {
	if !r.Host.Matches(target) || request == nil {
		return r.Host.Matches(target)
	}
	return anyOrNone(r.methods, func(method string) bool { return strings.EqualFold(method, request.method) }) &&
		anyOrNone(r.paths, func(path pathPattern) bool { return !request.unambiguous || path.mayMatch(request.segments) })
}

func anyOrNone[T any](list []T, matches func(T) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, matches)
}

// Verdict is what rules say of a connection or a request.
type Verdict int

// The verdicts.
const (
	Deny Verdict = iota
	Allow
	Ask
)

// Set decides in the order of its fields, and denies what no rule matches.
type Set struct {
	Deny, Allow, Ask []Rule
}

// Decide returns the verdict, and the index of the rule that gave it in that verdict's list, or -1 if none matched.
func (s Set) Decide(target Target, request *Request) (verdict Verdict, index int) {
	if i := slices.IndexFunc(s.Deny, func(r Rule) bool { return r.Denies(target, request) }); i >= 0 {
		return Deny, i
	}
	allows := func(r Rule) bool { return r.Allows(target, request) }
	if i := slices.IndexFunc(s.Allow, allows); i >= 0 {
		return Allow, i
	}
	if i := slices.IndexFunc(s.Ask, allows); i >= 0 {
		return Ask, i
	}
	return Deny, -1
}

// ByRequest reports whether the verdict for a target depends on the HTTP request.
func (s Set) ByRequest(target Target) bool {
	has := func(rules []Rule, http bool) bool {
		return slices.ContainsFunc(rules, func(r Rule) bool { return r.HTTP() == http && r.Host.Matches(target) })
	}
	switch {
	case has(s.Deny, false):
		return false
	case has(s.Allow, false):
		return has(s.Deny, true)
	case has(s.Ask, false):
		return has(s.Deny, true) || has(s.Allow, true)
	}
	return has(s.Allow, true) || has(s.Ask, true)
}
