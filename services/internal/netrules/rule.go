// Package netrules reads network rules and decides by them. It sends nothing and resolves nothing.
//
// Servers differ in how they read a request. So a rule that allows matches only what every server would read as
// matching, and a rule that denies matches whatever any might.
package netrules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits of one rule.
const (
	MaxMethods = 16
	MaxPaths   = 64

	maxMethodBytes = 32
)

// Rule is a pattern of targets, perhaps narrowed to some HTTP requests.
type Rule struct {
	Host    Host
	methods []string
	paths   []pathPattern
}

// Error says which part of a rule is wrong, and why.
type Error struct {
	// Field is "host", "methods", "paths", or one entry such as "paths[2]".
	Field  string
	Reason string
}

func (e *Error) Error() string { return e.Field + ": " + e.Reason }

// Parse returns a rule in canonical form, or an *Error. No methods means all of them, and likewise no paths.
func Parse(host string, methods, paths []string) (Rule, error) {
	switch {
	case len(methods) > MaxMethods:
		return Rule{}, &Error{"methods", fmt.Sprintf("a rule has at most %d methods", MaxMethods)}
	case len(paths) > MaxPaths:
		return Rule{}, &Error{"paths", fmt.Sprintf("a rule has at most %d paths", MaxPaths)}
	}
	pattern, err := ParseHost(host)
	if err != nil {
		return Rule{}, &Error{"host", err.Error()}
	}
	rule := Rule{Host: pattern}
	for i, text := range methods {
		method, err := parseMethod(text)
		if err != nil {
			return Rule{}, &Error{fmt.Sprintf("methods[%d]", i), err.Error()}
		}
		rule.methods = append(rule.methods, method)
	}
	for i, text := range paths {
		path, err := parsePath(text)
		if err != nil {
			return Rule{}, &Error{fmt.Sprintf("paths[%d]", i), err.Error()}
		}
		rule.paths = append(rule.paths, path)
	}
	slices.Sort(rule.methods)
	rule.methods = slices.Compact(rule.methods)
	slices.SortFunc(rule.paths, func(a, b pathPattern) int { return strings.Compare(a.String(), b.String()) })
	rule.paths = slices.CompactFunc(rule.paths, func(a, b pathPattern) bool { return a.String() == b.String() })
	return rule, nil
}

func parseMethod(text string) (string, error) {
	switch method := strings.ToUpper(strings.TrimSpace(text)); {
	case method == "" || len(method) > maxMethodBytes || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != "":
		return "", errors.New(`a method is a word such as "GET"; leave "methods" out to match all`)
	case method == "CONNECT":
		return "", errors.New("CONNECT is never let through")
	default:
		return method, nil
	}
}

// Narrowest returns the rule that matches a request and as little else as a rule can. If request is nil, or its path
// cannot be written as a pattern, that part is left open.
func Narrowest(target Target, request *Request) (Rule, error) {
	if request == nil {
		return Parse(target.String(), nil, nil)
	}
	paths := []string{request.path}
	if _, err := parsePath(request.path); err != nil || strings.Contains(request.path, "*") {
		paths = nil
	}
	return Parse(target.String(), []string{request.method}, paths)
}

// Methods returns the methods in upper case and in order.
func (r Rule) Methods() []string { return slices.Clone(r.methods) }

// Paths returns the paths in canonical form and in order.
func (r Rule) Paths() (paths []string) {
	for _, path := range r.paths {
		paths = append(paths, path.String())
	}
	return paths
}

// HTTP reports whether the rule is narrowed to some HTTP requests.
func (r Rule) HTTP() bool { return len(r.methods) > 0 || len(r.paths) > 0 }

// String is for people, and is the same for equal rules.
func (r Rule) String() string {
	return strings.Join(strings.Fields(strings.Join(r.methods, ",")+" "+r.Host.String()+" "+strings.Join(r.Paths(), " ")), " ")
}

// Covers reports whether wider allows all that narrower does.
func Covers(wider, narrower Rule) bool {
	return wider.Host.Covers(narrower.Host) &&
		coversAll(wider.methods, narrower.methods, func(a, b string) bool { return a == b }) &&
		coversAll(wider.paths, narrower.paths, pathPattern.covers)
}

// coversAll takes an empty list to mean everything.
func coversAll[T any](wider, narrower []T, covers func(wide, narrow T) bool) bool {
	for _, narrow := range narrower {
		if len(wider) > 0 && !slices.ContainsFunc(wider, func(wide T) bool { return covers(wide, narrow) }) {
			return false
		}
	}
	return len(wider) == 0 || len(narrower) > 0
}
