package policy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/glovebox/glovebox/services/internal/netrules"
)

// Ceiling is the most that any of a tenant's sandboxes may do. Its zero value is a new tenant's.
type Ceiling struct {
	// With a nil list to allow, a sandbox may be allowed any particular hosts, but no broad rule.
	Network      Network    `json:"network,omitzero"`
	Filesystem   Filesystem `json:"filesystem,omitzero"`
	Commands     Commands   `json:"commands,omitzero"`
	MinIsolation Isolation  `json:"min_isolation,omitempty"`
	// PublicPorts is true unless set. The SQL function public_ports_allowed reads it.
	PublicPorts *bool `json:"public_ports,omitempty"`
}

func (c Ceiling) canonical() (Ceiling, error) {
	switch {
	case len(c.Network.Ask) > 0:
		return c, invalid("a ceiling has no network.ask, since no approval passes it; use allow or deny")
	case c.Network.ResetBlocked:
		return c, invalid("a ceiling has no network.reset_blocked; put it in a profile")
	case len(c.Network.Headers) > 0:
		return c, errHeadersElsewhere
	case len(c.Filesystem.Writable) > 0 && !c.Filesystem.ReadOnlyRoot:
		return c, errNeedlessWritable
	}
	d, err := Document{Network: c.Network, Filesystem: c.Filesystem, Commands: c.Commands, MinIsolation: c.MinIsolation}.Canonical()
	c.Network, c.Filesystem = d.Network, d.Filesystem
	return c, err
}

// SetCeiling replaces a tenant's ceiling, and returns its canonical form.
func SetCeiling(ctx context.Context, db Querier, tenantID string, ceiling Ceiling) (Ceiling, error) {
	ceiling, err := ceiling.canonical()
	if err != nil {
		return Ceiling{}, err
	}
	err = db.QueryRow(ctx, `UPDATE tenant_policies SET ceiling = $2, revision = revision + 1 WHERE tenant_id = $1 RETURNING revision`,
		tenantID, ceiling).Scan(new(int64))
	if err != nil {
		return Ceiling{}, fmt.Errorf("set the ceiling: %w", err)
	}
	return ceiling, nil
}

var errNeedlessWritable = invalid("filesystem.writable applies only to a read-only root; set read_only_root, or leave it out")

// The widest ranges that still count as particular hosts.
const (
	widestIPv4 = 16
	widestIPv6 = 32
)

// broad reports whether a rule opens a part of the internet, as opposed to someone's hosts.
func (r Rule) broad() bool {
	host := r.Host
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	if parent, wild := strings.CutPrefix(host, "*."); wild {
		suffix, official := publicsuffix.PublicSuffix(parent)
		return official && suffix == parent
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		return prefix.Bits() < widestIPv4 || prefix.Addr().Is6() && prefix.Bits() < widestIPv6
	}
	return host == "*"
}

// ruleList answers whether any of many rules covers another. Most of those asked about are among them.
type ruleList struct {
	exact  map[string]bool
	parsed []netrules.Rule
}

func listOf(lists ...[]Rule) ruleList {
	list := ruleList{exact: map[string]bool{}}
	for _, rule := range slices.Concat(lists...) {
		list.exact[rule.String()] = true
		list.parsed = append(list.parsed, rule.parsed())
	}
	return list
}

func (l ruleList) covers(rule Rule) bool {
	if l.exact[rule.String()] {
		return true
	}
	narrower := rule.parsed()
	return slices.ContainsFunc(l.parsed, func(wider netrules.Rule) bool { return netrules.Covers(wider, narrower) })
}

// networkCeiling is a ceiling's rules, ready for many questions.
type networkCeiling struct {
	allow, deny ruleList
	// listed is false if the ceiling has no list to allow, and so admits every rule that is not broad.
	listed bool
}

func (l *Library) networkCeiling() networkCeiling {
	n := l.Ceiling.Network
	return networkCeiling{allow: listOf(n.Allow), deny: listOf(n.Deny), listed: n.Allow != nil}
}

// check refuses a rule that goes past the ceiling. One of which only a part is denied passes, since hosts enforce the
// ceiling as well.
func (c networkCeiling) check(position string, rule Rule) error {
	switch {
	case c.deny.covers(rule):
		return denied("%s (%.200s) is denied by the tenant's ceiling; see GET /v1/ceiling, or ask a platform admin", position, rule)
	case c.listed && !c.allow.covers(rule):
		return denied("%s (%.200s) is outside the tenant's ceiling; see GET /v1/ceiling, or ask a platform admin", position, rule)
	case !c.listed && rule.broad():
		return denied("%s (%.200s) opens a whole part of the internet, which the tenant's ceiling does not allow; "+
			"name the hosts, or ask a platform admin", position, rule)
	}
	return nil
}

// WidestRules returns the rules that open all that the ceiling lists.
func (l *Library) WidestRules() []Rule {
	return slices.DeleteFunc(slices.Clone(l.Ceiling.Network.Allow), l.networkCeiling().deny.covers)
}

// checkCeiling refuses what parts ask for beyond the ceiling. What before had already stays, cut down by the ceiling, so
// that a tighter ceiling never stands in the way of a fork or of another change.
func (l *Library) checkCeiling(parts []part, before Document) error {
	ceiling, had, limits := l.networkCeiling(), listOf(before.Network.Allow), l.Ceiling.Network
	for _, p := range parts {
		for i, rule := range p.Network.Allow {
			if had.covers(rule) {
				continue
			}
			if err := ceiling.check(p.at("network.allow[%d]", i), rule); err != nil {
				return err
			}
		}
	}
	asked, old := parts[len(parts)-1].Network, before.Network
	return cmp.Or(
		checkLimit("max_connections", asked.MaxConnections, old.MaxConnections, limits.MaxConnections),
		checkLimit("max_bytes_per_second", asked.MaxBytesPerSecond, old.MaxBytesPerSecond, limits.MaxBytesPerSecond))
}

func checkLimit[T uint32 | uint64](field string, asked, before, ceiling T) error {
	if ceiling != 0 && asked > ceiling && asked > before {
		return denied("network.%s is %d, but the tenant's ceiling is %d; ask for less", field, asked, ceiling)
	}
	return nil
}

// fixFilesystem returns the filesystem policy of a sandbox that is about to boot.
func (l *Library) fixFilesystem(d Document) (Filesystem, error) {
	fixed, ceiling := l.compose(d).Filesystem, l.Ceiling.Filesystem
	if ceiling.ReadOnlyRoot && !fixed.ReadOnlyRoot && len(fixed.Writable) == 0 {
		fixed.Writable = ceiling.Writable
	}
	fixed.ReadOnlyRoot, fixed.NoRoot = fixed.ReadOnlyRoot || ceiling.ReadOnlyRoot, fixed.NoRoot || ceiling.NoRoot
	if !fixed.ReadOnlyRoot {
		if len(d.Filesystem.Writable) > 0 {
			return fixed, errNeedlessWritable
		}
		fixed.Writable = nil
	}
	if len(fixed.Writable) > maxWritable {
		return fixed, invalid("filesystem.writable has %d folders with those of the profiles; the most is %d", len(fixed.Writable), maxWritable)
	}
	if excess := fixed.looserThan(ceiling); excess != "" {
		return fixed, denied("%s, which the tenant's ceiling does not allow; see GET /v1/ceiling", excess)
	}
	return fixed, nil
}

// MinIsolation returns the weakest isolation in which a sandbox may start.
func (l *Library) MinIsolation(d Document) Isolation {
	return stronger(l.compose(d).MinIsolation, l.Ceiling.MinIsolation)
}

// CheckStart refuses to resume or copy a machine that falls short of what is now demanded, and cannot be changed.
func (l *Library) CheckStart(d Document, isolation Isolation) error {
	if minimum := l.MinIsolation(d); !isolation.Meets(minimum) {
		return denied("the sandbox's isolation is %s, but its policy or the tenant's ceiling has min_isolation %s; "+
			"create a new sandbox, or have that lowered", isolation, minimum)
	}
	return l.checkFixedFilesystem(d)
}

func (l *Library) checkFixedFilesystem(d Document) error {
	if excess := d.Filesystem.looserThan(l.Ceiling.Filesystem); excess != "" {
		return denied("%s, which the tenant's ceiling no longer allows; "+
			"create a sandbox from a snapshot, with memory: false and a stricter filesystem", excess)
	}
	return nil
}
