package e2b

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	// defaultTag is E2B's name for latestTag.
	defaultTag = "default"
	latestTag  = "latest"

	codeTemplate = "code"
	codeAlias    = "code-interpreter-v1"

	maxTags = 16
)

// These are the native API's.
var (
	templatePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)
	tagPattern      = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,62}$`)
)

// reference names a template or a snapshot, as "name" or "name:tag".
type reference struct {
	name string
	// tag is empty if none was given.
	tag string
}

func parseReference(text string) reference {
	name, tag, _ := strings.Cut(text, ":")
	return reference{name, tag}
}

func (r reference) String() string { return strings.TrimSuffix(r.name+":"+r.tag, ":") }

// templateName returns the native name.
func (r reference) templateName() string {
	if name := strings.ToLower(r.name); name != codeAlias {
		return name
	}
	return codeTemplate
}

// template returns the native reference.
func (r reference) template() string {
	if tag := swapTag(cmp.Or(r.tag, defaultTag)); tag != latestTag {
		return r.templateName() + ":" + tag
	}
	return r.templateName()
}

// snapshotName returns the name of the native snapshot.
func (r reference) snapshotName() string {
	if r.tag == "" || r.tag == defaultTag {
		return r.name
	}
	return r.name + ":" + r.tag
}

func aliasOf(template string) string {
	if template == codeTemplate {
		return codeAlias
	}
	return template
}

// swapTag translates a tag in either direction.
func swapTag(tag string) string {
	return cmp.Or(map[string]string{defaultTag: latestTag, latestTag: defaultTag}[tag], tag)
}

func swapTags(tags []string) []string {
	swapped := make([]string, len(tags))
	for i, tag := range tags {
		swapped[i] = swapTag(tag)
	}
	return swapped
}
