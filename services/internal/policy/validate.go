package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// maxDocumentBytes, with the limits of profiles and grants, bounds an effective policy.
	maxDocumentBytes = 64 << 10
	// The API cannot bound these lists, since an effective policy shows longer ones.
	maxRules    = 256
	maxWritable = 64
	maxIncludes = 16
)

var (
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	kernelFolders   = []string{"/dev", "/proc", "/sys"}
)

// Canonical returns the document with each rule in its one form, or refuses the first bad rule with its position.
func (d Document) Canonical() (Document, error) {
	var networkErr, monitorErr, filesystemErr error
	d.Network, networkErr = d.Network.canonical("network")
	d.Monitor.Network, monitorErr = d.Monitor.Network.canonical("monitor.network")
	d.Filesystem, filesystemErr = d.Filesystem.canonical()
	if err := cmp.Or(networkErr, checkSecrets(d.Secrets), filesystemErr, d.Commands.Validate("commands"),
		monitorErr, d.Monitor.Commands.Validate("monitor.commands"), checkCount("filesystem.writable", len(d.Filesystem.Writable), maxWritable),
		checkCount("profiles", len(d.Profiles), maxIncludes), checkCount("monitor.profiles", len(d.Monitor.Profiles), maxIncludes)); err != nil {
		return Document{}, err
	}
	if d.MinIsolation != "" && !slices.Contains(isolations, d.MinIsolation) {
		return Document{}, invalid("min_isolation is %.40q; give one of %q", d.MinIsolation, isolations)
	}
	if d.Monitor.Network.ResetBlocked {
		return Document{}, invalid("monitor.network has reset_blocked, but a monitor blocks nothing; leave it out")
	}
	if len(d.Monitor.Network.Headers) > 0 {
		return Document{}, errHeadersElsewhere
	}
	if d.Monitor.Network.MaxConnections != 0 || d.Monitor.Network.MaxBytesPerSecond != 0 {
		return Document{}, invalid("monitor.network has a limit, but only rules can be monitored; leave it out")
	}
	encoded, err := json.Marshal(d)
	switch {
	case err != nil:
		return Document{}, err
	case len(encoded) > maxDocumentBytes:
		return Document{}, invalid("the policy has %d bytes as JSON, and the most is %d; use wildcards, or split it into profiles",
			len(encoded), maxDocumentBytes)
	}
	return d, nil
}

func (n Network) canonical(position string) (Network, error) {
	var allowErr, denyErr, askErr, headersErr error
	n.Allow, allowErr = canonicalRules(position+".allow", n.Allow)
	n.Deny, denyErr = canonicalRules(position+".deny", n.Deny)
	n.Ask, askErr = canonicalRules(position+".ask", n.Ask)
	n.Headers, headersErr = canonicalHeaders(position+".headers", n.Headers)
	return n, cmp.Or(allowErr, denyErr, askErr, headersErr)
}

func canonicalRules(position string, rules []Rule) ([]Rule, error) {
	if err := checkCount(position, len(rules), maxRules); err != nil {
		return nil, err
	}
	rules = slices.Clone(rules)
	for i, rule := range rules {
		var err error
		if rules[i], err = rule.Canonical(fmt.Sprintf("%s[%d]", position, i)); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// Canonical returns the rule in its one form, or refuses it, calling it by position.
func (r Rule) Canonical(position string) (Rule, error) {
	// An empty list would match everything, which is the opposite of what it seems to say.
	for field, list := range map[string][]string{"methods": r.Methods, "paths": r.Paths} {
		if list != nil && len(list) == 0 {
			return Rule{}, invalid("%s.%s is empty; leave it out to match all", position, field)
		}
	}
	parsed, err := netrules.Parse(r.Host, r.Methods, r.Paths)
	if fault, bad := errors.AsType[*netrules.Error](err); bad {
		if fault.Field == "host" {
			return Rule{}, invalid("%s (%.80q) is not valid: %s", position, r.Host, fault.Reason)
		}
		return Rule{}, invalid("%s.%s is not valid: %s", position, fault.Field, fault.Reason)
	}
	return RuleOf(parsed), err
}

func checkCount(position string, count, most int) error {
	if count > most {
		return invalid("%s has %d entries; give at most %d", position, count, most)
	}
	return nil
}

func checkSecrets(uses []SecretUse) error {
	for i, use := range uses {
		if !variablePattern.MatchString(use.Name) || !variablePattern.MatchString(use.Variable()) {
			return invalid("secrets[%d] is not valid: a name and a variable have letters, digits and _, and begin with no digit", i)
		}
		if first := slices.IndexFunc(uses, func(u SecretUse) bool { return u.Variable() == use.Variable() }); first < i {
			return invalid("secrets[%d] has the variable %s, as secrets[%d] does; give it another env", i, use.Variable(), first)
		}
	}
	return nil
}

func (f Filesystem) canonical() (Filesystem, error) {
	f.Writable = slices.Clone(f.Writable)
	for i, given := range f.Writable {
		folder := path.Clean(given)
		var reason string
		switch {
		case !path.IsAbs(folder) || strings.ContainsRune(folder, 0) || slices.Contains(strings.Split(given, "/"), ".."):
			reason = `write an absolute path with no "..", such as "/home/user"`
		case folder == "/":
			reason = "to keep the whole root writable, leave read_only_root out"
		case within(kernelFolders, folder):
			reason = "it is the kernel's, and no part of the root"
		default:
			f.Writable[i] = folder
			continue
		}
		return f, invalid("filesystem.writable[%d] (%.80q) is not valid: %s", i, given, reason)
	}
	return f, nil
}

// within reports whether folder is, or lies below, one of folders.
func within(folders []string, folder string) bool {
	return slices.ContainsFunc(folders, func(parent string) bool { return strings.HasPrefix(folder+"/", parent+"/") })
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

func denied(format string, args ...any) error {
	return problem.New(problem.PolicyDenied, format, args...)
}
