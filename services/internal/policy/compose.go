package policy

import (
	"fmt"
	"slices"

	"github.com/glovebox/glovebox/services/internal/commandrules"
)

// Library is all of a tenant's that its sandboxes' policies rest on, at one revision. It is never changed once read.
type Library struct {
	Revision int64   `json:"-"`
	Ceiling  Ceiling `json:"ceiling"`
	// Own profiles hide Shared ones of the same name, except from shared profiles.
	Own     map[string]Document `json:"own"`
	Shared  map[string]Document `json:"shared"`
	Secrets map[string]Secret   `json:"secrets"`
	// Authority is the tenant's CA certificate. It is empty until a scheduler has made one.
	Authority string `json:"authority"`
	TenantID  string `json:"-"`
}

// Secret is what a policy knows of a secret.
type Secret struct {
	ID      string   `json:"id"`
	Version uint64   `json:"version"`
	Hosts   []string `json:"hosts"`
}

// source names a profile. Its zero value stands for the document at hand.
type source struct {
	name   string
	shared bool
}

// part is one of the documents that make up a policy.
type part struct {
	source
	Document
}

// at names a position in the part.
func (s source) at(format string, args ...any) string {
	if s.name == "" {
		return fmt.Sprintf(format, args...)
	}
	return fmt.Sprintf("%s of the profile %q", fmt.Sprintf(format, args...), s.name)
}

func (l *Library) find(name string, from source) (part, bool) {
	if own, found := l.Own[name]; found && !from.shared {
		return part{source{name, false}, own}, true
	}
	shared, found := l.Shared[name]
	return part{source{name, true}, shared}, found
}

// parts returns each profile that root includes, after those that it includes in turn, and root last. missing is the
// name of one that does not exist.
func (l *Library) parts(root part) (parts []part, missing string) {
	seen := map[source]bool{root.source: true}
	var visit func(part)
	visit = func(p part) {
		for _, name := range p.Profiles {
			if next, found := l.find(name, p.source); !found {
				missing = name
			} else if !seen[next.source] {
				seen[next.source] = true
				visit(next)
			}
		}
		parts = append(parts, p)
	}
	visit(root)
	return parts, missing
}

// compose flattens a document and its profiles into one, whose Profiles lists all that went into it.
func (l *Library) compose(d Document) Document {
	parts, missing := l.parts(part{Document: d})
	whole := merge(parts)
	if missing != "" {
		// Its deletion raced with its first use. What it restricted is unknown, so nothing is allowed.
		whole.Network.Allow, whole.Network.Ask, whole.Secrets = nil, nil, nil
		whole.Commands.Allow, whole.Commands.Ask, whole.Commands.Default = nil, nil, commandrules.Deny
	}
	var trials []part
	watchesNetwork, tried := false, map[source]bool{}
	for _, p := range parts {
		m := p.Monitor
		trial, _ := l.parts(part{source{shared: p.shared}, Document{Profiles: m.Profiles, Network: m.Network, Commands: m.Commands}})
		for _, t := range trial {
			if t.name == "" || !tried[t.source] {
				tried[t.source], trials = true, append(trials, t)
			}
		}
		watchesNetwork = watchesNetwork || m.Network.Allow != nil || len(m.Profiles)+len(m.Network.Deny)+len(m.Network.Ask) > 0
	}
	trial := merge(trials)
	whole.Monitor = Monitor{Profiles: trial.Profiles, Commands: trial.Commands}
	if watchesNetwork {
		whole.Monitor.Network = Network{Allow: append([]Rule{}, trial.Network.Allow...), Deny: trial.Network.Deny, Ask: trial.Network.Ask}
	}
	return whole
}

// merge joins all lists and keeps the strictest of every setting. Of two secrets for one variable, the later wins.
func merge(parts []part) (whole Document) {
	network, filesystem := &whole.Network, &whole.Filesystem
	commands := make([]commandrules.Rules, len(parts))
	for i, p := range parts {
		if p.name != "" {
			whole.Profiles = append(whole.Profiles, p.name)
		}
		network.Allow = append(network.Allow, p.Network.Allow...)
		network.Deny = append(network.Deny, p.Network.Deny...)
		network.Ask = append(network.Ask, p.Network.Ask...)
		network.Headers = append(network.Headers, p.Network.Headers...)
		network.ResetBlocked = network.ResetBlocked || p.Network.ResetBlocked
		network.MaxConnections = tighter(network.MaxConnections, p.Network.MaxConnections)
		network.MaxBytesPerSecond = tighter(network.MaxBytesPerSecond, p.Network.MaxBytesPerSecond)
		for _, use := range p.Secrets {
			whole.Secrets = append(slices.DeleteFunc(whole.Secrets, func(u SecretUse) bool { return u.Variable() == use.Variable() }), use)
		}
		filesystem.ReadOnlyRoot = filesystem.ReadOnlyRoot || p.Filesystem.ReadOnlyRoot
		filesystem.NoRoot = filesystem.NoRoot || p.Filesystem.NoRoot
		filesystem.Writable = append(filesystem.Writable, p.Filesystem.Writable...)
		whole.MinIsolation = stronger(whole.MinIsolation, p.MinIsolation)
		commands[i] = p.Commands
	}
	network.Allow, network.Deny, network.Ask = distinct(network.Allow), distinct(network.Deny), distinct(network.Ask)
	filesystem.Writable = slices.Compact(slices.Sorted(slices.Values(filesystem.Writable)))
	whole.Commands = commandrules.Merge(commands...)
	return whole
}

// tighter takes zero for no limit.
func tighter[T uint32 | uint64](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func distinct(rules []Rule) []Rule {
	if len(rules) < 2 {
		return rules
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(rules, func(rule Rule) bool {
		key := rule.String()
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// checkNames refuses a profile or secret that does not exist. The secrets that before named may have been deleted.
func (l *Library) checkNames(p part, before Document) error {
	for _, list := range []struct {
		position string
		names    []string
	}{{"profiles", p.Profiles}, {"monitor.profiles", p.Monitor.Profiles}} {
		for i, name := range list.names {
			if _, found := l.find(name, p.source); !found {
				return invalid("%s[%d] is %.80q, but there is no such profile; create it, or give %[1]s without it", list.position, i, name)
			}
		}
	}
	for i, use := range p.Secrets {
		if _, found := l.Secrets[use.Name]; !found && !namesSecret(before.Secrets, use.Name) {
			return invalid("secrets[%d] is %q, but there is no such secret; create it first", i, use.Name)
		}
	}
	return l.checkHeaderSecrets(before, p.Document)
}

func namesSecret(uses []SecretUse, name string) bool {
	return slices.ContainsFunc(uses, func(u SecretUse) bool { return u.Name == name })
}
