package netrules

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

func rule(t testing.TB, host string, methodsAndPaths ...string) Rule {
	t.Helper()
	var methods, paths []string
	for _, text := range methodsAndPaths {
		if strings.HasPrefix(text, "/") {
			paths = append(paths, text)
		} else if text != "" {
			methods = append(methods, text)
		}
	}
	parsed, err := Parse(host, methods, paths)
	require.NoError(t, err)
	return parsed
}

var canonicalHosts = map[string]string{
	"\ufeff API.Example.COM.\r\n": "api.example.com", "*.Example.com:08443": "*.example.com:8443", "example.com:*": "example.com",
	"bücher.example": "xn--bcher-kva.example", "ｅxample。com": "example.com", "_a.r3---b.example.com": "_a.r3---b.example.com",
	"*": "*", "*:443": "*:443", "192.0.2.1/32": "192.0.2.1", "192.0.2.0/24:22": "192.0.2.0/24:22", "::ffff:192.0.2.1": "192.0.2.1",
	"[2001:DB8::1]": "2001:db8::1", "[2001:db8::/32]:443": "[2001:db8::/32]:443",
}

func TestHostsBecomeCanonical(t *testing.T) {
	for text, want := range canonicalHosts {
		require.Equal(t, want, rule(t, text).Host.String())
	}
	require.Equal(t, "GET,PUT example.com / /a%20b/* /c", rule(t, "example.com", "put", "GET", "get", "/c/", "/a b/**", "/%63", "/").String())
}

func TestAnInvalidRuleSaysWhereAndWhy(t *testing.T) {
	for host, want := range map[string]string{
		"": "empty", "https://example.com": "not a URL", "example.com/a": `put that in "paths"`, "a.*.example.com": "whole first label",
		"*example.com": "whole first label", "a..example.com": "empty label", "example.com:0": "1 to 65535", "example.com:http": "1 to 65535",
		"user@example.com": `may not contain "@"`, "192.0.2.1/24": `write "192.0.2.0/24"`, "192.0.2.0/33": "0 to 32", "192.0.2": "ends in a number",
		"0x7f.0x1": "ends in a number", "[example.com]:1": "brackets", "fe80::1%eth0": "zone", "xn--0.example": "international",
		strings.Repeat("a", 64) + ".example": "longer than 63",
	} {
		_, err := Parse(host, nil, nil)
		require.ErrorContains(t, err, want, host)
		require.ErrorContains(t, err, "host: ")
	}
	for _, text := range []string{"a", "/a?b", "/a/../b", "/a/%2e%2e/b", "/a//b", "/a*", "/**/a", "/%zz", "/a%00", "/%2a"} {
		_, err := Parse("example.com", nil, []string{"/", text})
		require.ErrorContains(t, err, "paths[1]: ", text)
	}
	for _, text := range []string{"", "*", "GET POST", "connect"} {
		_, err := Parse("example.com", []string{text}, nil)
		require.ErrorContains(t, err, "methods[0]: ", text)
	}
	for _, text := range []string{"*", "192.0.2.1"} {
		_, err := ParseNames(text)
		require.ErrorContains(t, err, "write a name")
	}
}

var targets = []Target{
	{Name: "example.com", Port: 443}, {Name: "a.example.com", Port: 443}, {Name: "b.a.example.com", Port: 22},
	{Name: "notexample.com", Address: netip.MustParseAddr("192.0.2.1"), Port: 443},
	{Address: netip.MustParseAddr("192.0.2.1"), Port: 22}, {Address: netip.MustParseAddr("::ffff:192.0.2.200"), Port: 443},
}

// hostMatches has a mark for each of the targets.
var hostMatches = map[string]string{
	"example.com": "x-----", "*.example.com": "-xx---", "*.example.com:22": "--x---", "*.a.example.com": "--x---", "a.example.com:443": "-x----",
	"192.0.2.0/24": "----xx", "192.0.2.1": "----x-", "::/0": "------", "*:443": "xx-x-x", "*": "xxxxxx",
}

func TestWhatHostsMatch(t *testing.T) {
	for host, marks := range hostMatches {
		for i, target := range targets {
			require.Equal(t, marks[i] == 'x', rule(t, host).Host.Matches(target), "%s, %s", host, target)
		}
	}
}

func TestAPathThatServersReadDifferentlyPassesNoRule(t *testing.T) {
	const neither, deniedOnly, both = 0, 1, 2
	for pattern, paths := range map[string]map[string]int{
		"/a/*": {
			"/a": both, "/a/": both, "/%61/b/c": both, "/a/b%2fc": both, "/a//b": both, "/a/b..c": both, "/a/100%25": both,
			"/ab": neither, "/b/a": neither, "/": neither, "/@b%2fa": neither,
			"/A/b": deniedOnly, "//a": deniedOnly, "/a%2fb": deniedOnly, "/a;x/b": deniedOnly, "/a./b": deniedOnly, "/%2561": deniedOnly,
			"/a/../b": deniedOnly, "/b/../a": deniedOnly, "/a/%2e%2e/b": deniedOnly, "/a/..%2fb": deniedOnly, `/a/..%5cb`: deniedOnly,
			"/a/..;/b": deniedOnly, "/a/%252e%252e/b": deniedOnly, "/./a": deniedOnly, "/a/%c0%ae": deniedOnly, "/a/%00": deniedOnly, "*": deniedOnly,
		},
		"/a/*/c": {"/a/b/c": both, "/a/b/c/": both, "/a/c": neither, "/a/b/c/d": neither, "/a//c": deniedOnly, "/a/b%2fd/c": deniedOnly, "/a/b/c//": deniedOnly},
		"/a%2Fb": {"/a%2fb": both, "/a/b": deniedOnly, "/c": neither},
	} {
		for text, want := range paths {
			r, request := rule(t, "*", pattern), NewRequest("GET", text)
			require.Equal(t, want == both, r.Allows(targets[0], request), "allow %s, %s", pattern, text)
			require.Equal(t, want != neither, r.Denies(targets[0], request), "deny %s, %s", pattern, text)
		}
	}
}

func TestASetDeniesThenAllowsThenAsks(t *testing.T) {
	set := Set{
		Deny:  []Rule{rule(t, "a.example.com", "DELETE"), rule(t, "*:22")},
		Allow: []Rule{rule(t, "*.example.com"), rule(t, "example.com", "GET")},
		Ask:   []Rule{rule(t, "example.com")},
	}
	for i, want := range []string{"?+?r", "-+-r", "--- ", "--- "} {
		got := ""
		for _, request := range []*Request{nil, NewRequest("GET", "/"), NewRequest("DELETE", "/")} {
			verdict, _ := set.Decide(targets[i], request)
			got += map[Verdict]string{Deny: "-", Allow: "+", Ask: "?"}[verdict]
		}
		require.Equal(t, want, got+map[bool]string{true: "r", false: " "}[set.ByRequest(targets[i])], targets[i])
	}
}

func TestRulesAgreeWithEachOtherAndWithServers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	anyPath := func(segments ...string) (text string) {
		for range 1 + random.IntN(3) {
			text += "/" + pick(segments...)
		}
		return text
	}
	anyRule := func() Rule {
		return rule(t, pick("*", "*", "*:443", "*.example.com", "a.example.com", "192.0.2.0/24", "192.0.2.1:22"), pick("", "GET"), pick("", anyPath("a", "b", "*")))
	}
	covered := 0
	for range 10000 {
		wide, narrow, target := anyRule(), anyRule(), targets[random.IntN(len(targets))]
		request := NewRequest(pick("GET", "PUT"), anyPath("a", "a", "b", "%61", "..", "%2e", "", "a%2fb", "a%2f..", "c"))
		require.True(t, Covers(wide, wide))
		if wide.Host.Matches(target) && narrow.Host.Matches(target) {
			require.True(t, wide.Host.Overlaps(narrow.Host))
		}
		if Covers(wide, narrow) && narrow.Allows(target, request) {
			covered++
			require.True(t, wide.Allows(target, request), "%s covers %s, but not %s", wide, narrow, request.Path())
		}
		// As a server reads it that decodes first and then tidies.
		decoded, _ := url.PathUnescape(request.Path())
		tidied := wide.Allows(target, NewRequest(request.Method(), path.Clean(decoded)))
		require.True(t, tidied || !wide.Allows(target, request), "%s allows %s", wide, request.Path())
		require.True(t, !tidied || wide.Denies(target, request), "%s does not deny %s", wide, request.Path())

		narrowest, err := Narrowest(target, request)
		require.NoError(t, err)
		require.True(t, narrowest.Allows(target, request), "%s", narrowest)
	}
	require.Greater(t, covered, 100)
}

func FuzzParse(f *testing.F) {
	var seeds []string
	for _, host := range slices.Sorted(maps.Keys(canonicalHosts)) {
		seeds = append(seeds, host+"|get|/a/*/b%2Fc/*|/a/%2e/b", host+"|POST|/a/*|/a/b")
	}
	fuzzseed.Add(f, seeds...)
	f.Fuzz(func(t *testing.T, input string) {
		fields := strings.Split(input+"|||", "|")
		host, method, pattern, requested := fields[0], fields[1], fields[2], fields[3]
		parsed, err := Parse(host, []string{method}, []string{pattern})
		if err != nil {
			return
		}
		again, err := Parse(parsed.Host.String(), parsed.Methods(), parsed.Paths())
		require.NoError(t, err)
		require.Equal(t, parsed.Host, again.Host)
		require.Equal(t, parsed.String(), again.String())
		require.True(t, Covers(parsed, again))
		if request := NewRequest(parsed.methods[0], requested); parsed.Allows(targets[0], request) {
			require.True(t, parsed.Denies(targets[0], request))
		}
	})
}
