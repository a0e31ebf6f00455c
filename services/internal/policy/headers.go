package policy

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

var (
	secretReference = regexp.MustCompile(`\$\{secrets\.([^}]*)\}`)
	// transportHeaders say where a request goes or where it ends.
	transportHeaders = []string{"Host", "Connection", "Content-Length", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

	errHeadersElsewhere = invalid("only a sandbox's own policy has network.headers; leave it out")
)

// HeaderRule sets headers on the HTTPS requests to a host. Only the first rule that matches applies.
type HeaderRule struct {
	Host string `json:"host"`
	// Set's values may hold ${secrets.NAME}.
	Set map[string]string `json:"set"`
}

// SecretReference returns what stands for a secret in a header's value.
func SecretReference(name string) string { return "${secrets." + name + "}" }

// Secrets returns the names of those that the rule sends.
func (h HeaderRule) Secrets() (names []string) {
	for _, value := range h.Set {
		names = append(names, secretsIn(value)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func secretsIn(value string) (names []string) {
	for _, match := range secretReference.FindAllStringSubmatch(value, -1) {
		names = append(names, match[1])
	}
	return names
}

func (h HeaderRule) equal(other HeaderRule) bool {
	return h.Host == other.Host && maps.Equal(h.Set, other.Set)
}

// canonicalHeaders never quotes a value, which may be a credential.
func canonicalHeaders(position string, rules []HeaderRule) (canonical []HeaderRule, err error) {
	for i, rule := range rules {
		at := fmt.Sprintf("%s[%d]", position, i)
		host, err := netrules.ParseNames(rule.Host)
		if err != nil {
			return nil, invalid("%s (%.80q) is not valid: %s", at, rule.Host, err)
		}
		set := map[string]string{}
		for given, value := range rule.Set {
			name := http.CanonicalHeaderKey(given)
			switch _, repeated := set[name]; {
			case !httpguts.ValidHeaderFieldName(name) || slices.Contains(transportHeaders, name) || strings.HasPrefix(name, "Proxy-"):
				return nil, invalid("%s sets %.80q, which is no header that a rule can set", at, given)
			case repeated:
				return nil, invalid("%s sets %.80q twice; give it once", at, name)
			case !httpguts.ValidHeaderFieldValue(value):
				return nil, invalid("%s gives %.80q a line break or another control character, which no header can carry", at, name)
			}
			set[name] = value
		}
		canonical = append(canonical, HeaderRule{Host: host.String(), Set: set})
	}
	return canonical, checkCount(position, len(rules), maxRules)
}

// newHeaderRules returns those of after that before lacks.
func newHeaderRules(before, after Document) []HeaderRule {
	return slices.DeleteFunc(slices.Clone(after.Network.Headers), func(rule HeaderRule) bool {
		return slices.ContainsFunc(before.Network.Headers, rule.equal)
	})
}

// checkHeaderSecrets refuses a new rule whose secret could not be sent.
func (l *Library) checkHeaderSecrets(before, after Document) error {
	for _, rule := range newHeaderRules(before, after) {
		for _, name := range rule.Secrets() {
			secret, found := l.Secrets[name]
			covers := func(host string) bool {
				return netrules.Covers(Rule{Host: host}.parsed(), Rule{Host: rule.Host}.parsed())
			}
			if !found {
				return invalid("the headers for %s name the secret %.130q, but there is no such secret; create it first", rule.Host, name)
			} else if len(secret.Hosts) > 0 && !slices.ContainsFunc(secret.Hosts, covers) {
				return invalid("the headers for %s name the secret %s, which is bound to %s; use one of those hosts",
					rule.Host, name, strings.Join(secret.Hosts, ", "))
			}
		}
	}
	return nil
}

// bindHeaderSecrets gives the host the secrets of the header rules. One with no hosts of its own gets those rules'.
func (e *Effective) bindHeaderSecrets(l *Library) {
	hosts := map[string][]string{}
	for _, rule := range e.Network.Headers {
		for _, name := range rule.Secrets() {
			hosts[name] = append(hosts[name], rule.Host)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if secret, found := l.Secrets[name]; found {
			if len(secret.Hosts) == 0 {
				secret.Hosts = hosts[name]
			}
			e.headerBindings = append(e.headerBindings, Binding{SecretUse{Name: name}, secret, Placeholder(l.TenantID, name), nil})
		}
	}
}

// addHeaders leaves out a header whose secret has been deleted.
func (e Effective) addHeaders(wire *agentv1.Policy) {
	var pairs, bound []string
	for _, b := range e.headerBindings {
		pairs, bound = append(pairs, SecretReference(b.Name), b.Placeholder), append(bound, b.Name)
		wire.Secrets = append(wire.Secrets, &agentv1.SecretBinding{
			SecretId: b.ID, Name: b.Name, Version: b.Version, Placeholder: b.Placeholder, Hosts: b.Hosts,
		})
	}
	placeholders := strings.NewReplacer(pairs...)
	for _, rule := range e.Network.Headers {
		set := map[string]string{}
		for name, value := range rule.Set {
			if !slices.ContainsFunc(secretsIn(value), func(secret string) bool { return !slices.Contains(bound, secret) }) {
				set[name] = placeholders.Replace(value)
			}
		}
		wire.Headers = append(wire.Headers, &agentv1.HeaderRule{Host: rule.Host, Set: set})
	}
}
