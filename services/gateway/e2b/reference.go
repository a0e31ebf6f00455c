package e2b

import "strings"

const (
	// defaultTag is E2B's name for latestTag.
	defaultTag = "default"
	latestTag  = "latest"

	codeTemplate = "code"
	codeAlias    = "code-interpreter-v1"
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

// templateName returns the native name.
func (r reference) templateName() string {
	if name := strings.ToLower(r.name); name != codeAlias {
		return name
	}
	return codeTemplate
}

// template returns the native reference.
func (r reference) template() string {
	if tag := nativeTag(r.tag); tag != latestTag {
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

func nativeTag(tag string) string {
	if tag == "" || tag == defaultTag {
		return latestTag
	}
	return tag
}
