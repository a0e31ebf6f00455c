package policy

import (
	"flag"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func check(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

var (
	someRules = rapid.SliceOfN(rapid.SampledFrom([]Rule{
		{Host: "a.example.com"}, {Host: "b.example.com:443"}, {Host: "*.example.com"}, {Host: "example.org"}, {Host: "*"},
		{Host: "a.example.com", Methods: []string{"GET"}}, {Host: "*.example.com", Paths: []string{"/open/*"}},
	}), 0, 2)
	commandTexts = []string{"ls", "rm", "git", "git push"}
	profileNames = []string{"p", "q", "r"}
)

// attempt is one request out of a sandbox.
type attempt struct {
	target  netrules.Target
	request *netrules.Request
}

var attempts = func() (all []attempt) {
	for _, name := range []string{"a.example.com", "b.example.com", "example.org", "example.net"} {
		for _, port := range []uint16{80, 443} {
			for _, request := range []*netrules.Request{nil, netrules.NewRequest("GET", "/"), netrules.NewRequest("POST", "/open/a")} {
				all = append(all, attempt{netrules.Target{Name: name, Port: port}, request})
			}
		}
	}
	return all
}()

func (a attempt) allowedBy(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.parsed().Allows(a.target, a.request) })
}

func (a attempt) deniedBy(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.parsed().Denies(a.target, a.request) })
}

// leaves decides as the contract with hosts says.
func (a attempt) leaves(wire *agentv1.Policy) bool {
	passes := func(rules *agentv1.NetworkRules) bool {
		parse := func(list []*agentv1.NetworkRule) (parsed []netrules.Rule) {
			for _, r := range list {
				parsed = append(parsed, Rule{r.GetHost(), r.GetMethods(), r.GetPaths()}.parsed())
			}
			return parsed
		}
		verdict, _ := netrules.Set{Deny: parse(rules.GetDeny()), Allow: parse(rules.GetAllow())}.Decide(a.target, a.request)
		return verdict == netrules.Allow
	}
	return passes(wire.GetNetwork()) && (wire.GetCeiling() == nil || passes(wire.GetCeiling()))
}

func drawNetwork(t *rapid.T) Network {
	n := Network{Allow: someRules.Draw(t, "allow"), MaxConnections: rapid.Uint32Range(0, 3).Draw(t, "connections")}
	if rapid.IntRange(0, 2).Draw(t, "denies") == 0 {
		n.Deny = someRules.Draw(t, "deny")
	}
	return n
}

func drawCommands(t *rapid.T) Commands {
	some := rapid.SliceOfN(rapid.SampledFrom(commandTexts), 0, 1)
	return Commands{
		Allow: some.Draw(t, "allowed commands"), Ask: some.Draw(t, "asked commands"), Deny: some.Draw(t, "denied commands"),
		Default: rapid.SampledFrom([]commandrules.Action{"", commandrules.Ask, commandrules.Deny}).Draw(t, "default"),
	}
}

// drawLibrary may have cycles, which composing must survive although no write makes one.
func drawLibrary(t *rapid.T) *Library {
	library := &Library{Own: map[string]Document{}, Ceiling: Ceiling{Network: drawNetwork(t)}}
	switch rapid.IntRange(0, 2).Draw(t, "ceiling") {
	case 0:
		library.Ceiling.Network.Allow = nil
	case 1:
		library.Ceiling.Network = Network{Allow: []Rule{{Host: "*"}}}
	}
	for _, name := range profileNames {
		library.Own[name] = drawDocument(t)
	}
	return library
}

func drawDocument(t *rapid.T) Document {
	return Document{Profiles: rapid.SliceOfN(rapid.SampledFrom(profileNames), 0, 2).Draw(t, "profiles"), Network: drawNetwork(t)}
}

func TestWhatLeavesIsAllowedBySomePartDeniedByNoneAndWithinTheCeiling(t *testing.T) {
	left := 0
	check(t, func(t *rapid.T) {
		library, own := drawLibrary(t), drawDocument(t)
		reached := map[string]Document{"": own}
		for range profileNames {
			for _, d := range slices.Collect(maps.Values(reached)) {
				for _, name := range d.Profiles {
					reached[name] = library.Own[name]
				}
			}
		}
		ceiling := library.Ceiling.Network
		granted := someRules.Draw(t, "granted")
		allow, deny, limit := slices.Clone(granted), slices.Clone(ceiling.Deny), ceiling.MaxConnections
		for _, d := range reached {
			allow, deny = append(allow, d.Network.Allow...), append(deny, d.Network.Deny...)
			if n := d.Network.MaxConnections; n != 0 && (limit == 0 || n < limit) {
				limit = n
			}
		}
		if ceiling.Allow == nil {
			allow = slices.DeleteFunc(allow, func(r Rule) bool { return r.Host == "*" })
		}
		box := Sandbox{Document: own}
		for _, rule := range granted {
			box.Grants = append(box.Grants, Grant{Rule: &rule})
		}

		wire := library.Resolve(box, time.Now()).ForHost()
		require.Equal(t, limit, wire.GetMaxConnections())
		for _, a := range attempts {
			want := a.allowedBy(allow) && !a.deniedBy(deny) && (ceiling.Allow == nil || a.allowedBy(ceiling.Allow))
			require.Equal(t, want, a.leaves(wire), "%v %v", a.target, a.request)
			if want {
				left++
			}
		}
	})
	require.Greater(t, left, 100, "too little left for the property to mean much")
}

func TestNoChangeWidensWithoutTheRight(t *testing.T) {
	strictness := func(t *rapid.T, rules Commands, command string) int {
		set, err := commandrules.Compile(rules)
		require.NoError(t, err)
		return slices.Index([]commandrules.Action{commandrules.Allow, commandrules.Ask, commandrules.Deny}, set.Decide(commandrules.Read(commandrules.Command{Shell: command})).Action)
	}
	accepted := 0
	check(t, func(t *rapid.T) {
		library, before := drawLibrary(t), drawDocument(t)
		before.Commands = drawCommands(t)
		for range 20 {
			var change Change
			switch rapid.IntRange(0, 4).Draw(t, "part") {
			case 0:
				change.Profiles = drawDocument(t).Profiles
			case 1, 2:
				change.Network = new(drawNetwork(t))
			default:
				change.Commands = new(drawCommands(t))
			}
			after, err := library.Update(before, "microvm", change, Rights{})
			inherited, inheritErr := library.Inherit(before, change, Rights{}, false)
			require.Equal(t, err, inheritErr)
			if err != nil {
				require.True(t, problem.Is(err, problem.Forbidden) || problem.Is(err, problem.PolicyDenied), err)
				continue
			}
			require.Equal(t, after, inherited)
			if !reflect.DeepEqual(before, after) {
				accepted++
			}
			was, is := library.Resolve(Sandbox{Document: before}, time.Now()), library.Resolve(Sandbox{Document: after}, time.Now())
			for _, a := range attempts {
				require.False(t, a.leaves(is.ForHost()) && !a.leaves(was.ForHost()), "%v %v now leaves", a.target, a.request)
			}
			for _, command := range append([]string{"cat", "git status"}, commandTexts...) {
				require.GreaterOrEqual(t, strictness(t, is.Commands, command), strictness(t, was.Commands, command), command)
			}
			if limit := was.Network.MaxConnections; limit != 0 {
				require.True(t, is.Network.MaxConnections != 0 && is.Network.MaxConnections <= limit)
			}
			before = after
		}
	})
	require.Greater(t, accepted, 50, "too few changes were accepted for the property to mean much")
}
