package e2b

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/policy"
)

const (
	allTraffic   = "0.0.0.0/0"
	portVariable = "${PORT}"
	// maxEntries is the native API's bound on a list of rules.
	maxEntries = 256
)

type network struct {
	egress
	exposure
	AllowPublicTraffic *bool `json:"allowPublicTraffic,omitempty"`
}

// egress says what may leave a sandbox.
type egress struct {
	AllowOut    []string               `json:"allowOut,omitzero"`
	DenyOut     []string               `json:"denyOut,omitzero"`
	Rules       map[string][]transform `json:"rules,omitzero"`
	DNSServers  []string               `json:"dnsServers,omitzero"`
	EgressProxy map[string]any         `json:"egressProxy,omitzero"`
}

type transform struct {
	Transform *struct {
		Headers map[string]string `json:"headers,omitzero"`
	} `json:"transform,omitempty"`
}

// exposure says how a sandbox's ports are reached. It never changes.
type exposure struct {
	MaskRequestHost      string `json:"maskRequestHost,omitempty"`
	HTTPSPorts           []int  `json:"httpsPorts,omitempty"`
	ExposeLocalhostPorts *bool  `json:"exposeLocalhostPorts,omitempty"`
}

func (e exposure) check() error {
	switch {
	case isFalse(e.ExposeLocalhostPorts):
		return unsupported("exposeLocalhostPorts: false")
	case len(e.MaskRequestHost) > 253 || !httpguts.ValidHostHeader(strings.ReplaceAll(e.MaskRequestHost, portVariable, "1")):
		return invalid("maskRequestHost must be a host, such as localhost:%s", portVariable)
	case len(e.HTTPSPorts) > maxEntries,
		slices.ContainsFunc(e.HTTPSPorts, func(port int) bool { return port < 1 || port > 65535 || port == edge.DaemonPort }):
		return invalid("httpsPorts takes up to %d ports from 1 to 65535, other than %d", maxEntries, edge.DaemonPort)
	}
	return nil
}

// translateEgress returns the native rules. There a rule that denies wins, and in E2B one that allows.
func (c *call) translateEgress(asked egress, internet *bool) (rules policy.Network, err error) {
	switch {
	case asked.EgressProxy != nil:
		return rules, unsupported("egressProxy")
	case len(asked.DNSServers) > 0:
		return rules, unsupported("dnsServers, since the host answers all of a sandbox's DNS")
	case max(len(asked.AllowOut), len(asked.DenyOut), len(asked.Rules)) > maxEntries:
		return rules, invalid("allowOut, denyOut and rules take up to %d entries each", maxEntries)
	}
	// A program that closes the network expects connections to fail. One that only meets the ceiling is told why.
	rules.ResetBlocked = isFalse(internet) || len(asked.AllowOut)+len(asked.DenyOut) > 0
	var denied []netip.Prefix
	for _, entry := range asked.DenyOut {
		block, isBlock := parseBlock(entry)
		if !isBlock {
			return rules, invalid("denyOut has %.80q, but takes only addresses and CIDR blocks", entry)
		}
		denied = append(denied, block)
	}
	everything := netip.MustParsePrefix(allTraffic)
	open := !isFalse(internet) && !slices.Contains(denied, everything) && (len(denied) > 0 || len(asked.AllowOut) == 0)
	if !open {
		denied = nil
	}
	for _, entry := range asked.AllowOut {
		block, isBlock := parseBlock(entry)
		if isBlock {
			denied = without(denied, block)
		}
		if block == everything {
			open = true
		} else {
			rules.Allow = append(rules.Allow, policy.Rule{Host: entry})
		}
	}
	if open {
		widest, err := c.Ops.WidestRules(c.ctx(), c.Who)
		if err != nil {
			return rules, err
		}
		rules.Allow = append(rules.Allow, widest...)
	} else if len(rules.Allow) == 0 {
		rules.Deny = []policy.Rule{{Host: "*"}} // The default profile may allow something.
	}
	for _, block := range denied {
		rules.Deny = append(rules.Deny, policy.Rule{Host: block.String()})
	}
	if rules.Headers, err = c.translateRules(asked.Rules); err != nil {
		return rules, err
	}
	canonical, err := policy.Document{Network: rules}.Canonical()
	return canonical.Network, err
}

func parseBlock(text string) (netip.Prefix, bool) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	block, err := netip.ParsePrefix(text)
	return block.Masked(), err == nil
}

// without returns blocks that hold the same addresses, but for those in hole.
func without(blocks []netip.Prefix, hole netip.Prefix) (rest []netip.Prefix) {
	for _, block := range blocks {
		if !block.Overlaps(hole) {
			rest = append(rest, block)
			continue
		}
		// On the way from the block down to the hole, each other half stays.
		for bit := block.Bits(); bit < hole.Bits(); bit++ {
			bytes := hole.Addr().AsSlice()
			bytes[bit/8] ^= 0x80 >> (bit % 8)
			sibling, _ := netip.AddrFromSlice(bytes)
			rest = append(rest, netip.PrefixFrom(sibling, bit+1).Masked())
		}
	}
	return rest
}

// translateRules puts exact names first, and then the longer wildcards, since the first that matches applies.
func (c *call) translateRules(asked map[string][]transform) (rules []policy.HeaderRule, err error) {
	hosts := slices.SortedFunc(maps.Keys(asked), func(a, b string) int {
		return cmp.Or(strings.Count(a, "*")-strings.Count(b, "*"), len(b)-len(a), strings.Compare(a, b))
	})
	for _, host := range hosts {
		set := map[string]string{}
		for _, step := range asked[host] {
			if step.Transform == nil {
				continue
			}
			for name, value := range step.Transform.Headers {
				if set[http.CanonicalHeaderKey(name)], err = c.translatePlaceholders(value); err != nil {
					return nil, err
				}
			}
		}
		rules = append(rules, policy.HeaderRule{Host: host, Set: set})
	}
	return rules, nil
}

func (c *call) updateNetwork() (any, error) {
	var asked struct {
		egress
		Internet *bool `json:"allow_internet_access"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, kept, err := c.recordedSandbox()
	if err != nil {
		return nil, err
	}
	rules, err := c.translateEgress(asked.egress, asked.Internet)
	if err != nil {
		return nil, err
	}
	// What E2B's clients cannot say stays as it is.
	before := row.Policy.Network
	rules.Ask, rules.MaxConnections, rules.MaxBytesPerSecond = before.Ask, before.MaxConnections, before.MaxBytesPerSecond
	if err := c.change(http.MethodPatch, "", object{"network": rules}); err != nil {
		return nil, err
	}
	kept.Native = kept.Native || kept.Version == 0
	kept.Egress, kept.InternetAsked, kept.Applied = asked.egress, asked.Internet, rules
	return nil, c.queries.SetE2BSettings(c.ctx(), db.SetE2BSettingsParams{SandboxID: row.ID, Settings: kept.encode()})
}

// egressOf returns the rules as the client gave them, or else the nearest to what the native API has set.
func (r record) egressOf(row db.Sandbox) (shown egress, internet *bool) {
	applied, _ := json.Marshal(r.Applied) // Nothing in either can fail to be encoded.
	actual, _ := json.Marshal(row.Policy.Network)
	if r.Version != 0 && string(applied) == string(actual) {
		return r.Egress, r.InternetAsked
	}
	for _, rule := range row.Policy.Network.Allow {
		if rule.Host == "*" {
			rule.Host = allTraffic
		}
		shown.AllowOut = append(shown.AllowOut, rule.Host)
	}
	shown.DenyOut = []string{allTraffic}
	return shown, nil
}

func (c *call) isPublic() (bool, error) {
	ports, err := c.Ops.ListPorts(c.ctx(), c.Who, c.SandboxID)
	return len(ports) > 0 && ports[0].Port == ops.EveryPort && ports[0].Public, err
}
