package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/glovebox/glovebox/services/internal/commandrules"
)

// widening says how after may allow more than before, or returns "" if it surely does not. Both are a sandbox's.
//
// It also keeps a sandbox from slipping out of later changes to its profiles, by leaving one or by copying its rules.
func (l *Library) widening(before, after Document) string {
	if !slices.Equal(slices.Sorted(slices.Values(before.Profiles)), slices.Sorted(slices.Values(after.Profiles))) {
		return "profiles changes"
	}
	was, is := l.compose(before), l.compose(after)
	return cmp.Or(
		l.gainedRule(before.Network.Allow, after.Network.Allow),
		uncovered("network.ask gains", is.Network.Ask, was.Network.Ask, was.Network.Allow),
		uncovered("network.deny loses", was.Network.Deny, is.Network.Deny),
		// A header may restrict as well as grant, so its loss counts too.
		when(!slices.EqualFunc(was.Network.Headers, is.Network.Headers, HeaderRule.equal), "network.headers changes"),
		raised("network.max_connections", was.Network.MaxConnections, is.Network.MaxConnections),
		raised("network.max_bytes_per_second", was.Network.MaxBytesPerSecond, is.Network.MaxBytesPerSecond),
		after.Filesystem.looserThan(before.Filesystem),
		looserCommands(was.Commands, is.Commands, before.Commands, after.Commands),
		when(!is.MinIsolation.Meets(was.MinIsolation), "min_isolation falls"),
		when(!reflect.ValueOf(was.Monitor).IsZero() && !reflect.DeepEqual(was.Monitor, is.Monitor), "monitor changes"),
	)
}

// gainedRule takes a broad rule that the ceiling has voided to cover only others that it voids.
func (l *Library) gainedRule(before, after []Rule) string {
	const what = "network.allow gains"
	if reason := uncovered(what, after, before); reason != "" || l.Ceiling.Network.Allow != nil {
		return reason
	}
	return uncovered(what, slices.DeleteFunc(slices.Clone(after), Rule.broad), slices.DeleteFunc(slices.Clone(before), Rule.broad))
}

func when(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

func uncovered(what string, rules []Rule, by ...[]Rule) string {
	if len(rules) == 0 {
		return ""
	}
	list := listOf(by...)
	if i := slices.IndexFunc(rules, func(rule Rule) bool { return !list.covers(rule) }); i >= 0 {
		return fmt.Sprintf("%s %.200s", what, rules[i])
	}
	return ""
}

func raised[T uint32 | uint64](field string, before, after T) string {
	return when(tighter(before, after) != after, field+" rises")
}

// Equal reports whether both allow the same.
func (f Filesystem) Equal(other Filesystem) bool {
	return f.looserThan(other)+other.looserThan(f) == ""
}

// looserThan says what f allows that other does not, or returns "".
func (f Filesystem) looserThan(other Filesystem) string {
	switch {
	case other.NoRoot && !f.NoRoot:
		return "filesystem.no_root is off"
	case !other.ReadOnlyRoot:
		return ""
	case !f.ReadOnlyRoot:
		return "filesystem.read_only_root is off"
	}
	if i := slices.IndexFunc(f.Writable, func(folder string) bool { return !within(other.Writable, folder) }); i >= 0 {
		return fmt.Sprintf("filesystem.writable has %.200q", f.Writable[i])
	}
	return ""
}

// looserCommands compares rules by their text, and so takes a reworded rule for a lost one. The own rules are those of
// before and after that come from no profile.
func looserCommands(before, after, ownBefore, ownAfter commandrules.Rules) string {
	absent := func(what string, rules []string, from ...[]string) string {
		all := slices.Concat(from...)
		if i := slices.IndexFunc(rules, func(rule string) bool { return !slices.Contains(all, rule) }); i >= 0 {
			return fmt.Sprintf("%s %.200q", what, rules[i])
		}
		return ""
	}
	was, is := cmp.Or(before.Default, commandrules.Allow), cmp.Or(after.Default, commandrules.Allow)
	// A rule that allows, or one that asks, matters only where the default is stricter than it.
	return cmp.Or(
		absent("commands.deny loses", before.Deny, after.Deny),
		absent("commands.ask loses", before.Ask, after.Ask, after.Deny),
		when(commandrules.Merge(commandrules.Rules{Default: was}, commandrules.Rules{Default: is}).Default != is, "commands.default is looser"),
		when(was != commandrules.Allow, absent("commands.allow gains", ownAfter.Allow, ownBefore.Allow)),
		when(was == commandrules.Deny, absent("commands.ask gains", ownAfter.Ask, ownBefore.Ask, before.Allow)),
	)
}
