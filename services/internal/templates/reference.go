package templates

import (
	"strconv"
	"strings"
)

// Named returns the name and tag in the template of a sandbox's or a snapshot's row.
func Named(stored string) string {
	named, _, _ := strings.Cut(stored, "@")
	return named
}

// VersionOf returns the version in it, or 0 for an image that a build has not yet published.
func VersionOf(stored string) int {
	_, text, _ := strings.Cut(stored, "@")
	number, _ := strconv.Atoi(text)
	return number
}
